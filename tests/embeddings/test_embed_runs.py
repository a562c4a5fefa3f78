"""`rntn embed`, and the vectors that tree models start from."""

import json
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from support import as_accelerator

import rntn
from rntn import Corpus, InputError, WordVectors
from rntn.embeddings import sparse_adagrad, training
from rntn.errors import DivergedError
from rntn.runs import embedding as cached
from rntn.runs.claiming import STATE
from rntn.runs.embedding import embedding_identity, pretrained_vectors

pytestmark = pytest.mark.slow


def purity(vectors):
    """The share of words whose nearest neighbours are all of their own topic."""
    return np.mean([all(n[0] == w[0] for n, _ in vectors.neighbors(w, 5)) for w in vectors.words])


def history(folder):
    return [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]


@pytest.fixture
def overrides(topics, tmp_path):
    corpus = [f"embedding.corpus={topics}", "embedding.dim=10", "embedding.subsample=0"]
    return [*corpus, "embedding.epochs=3", f"out={tmp_path / 'run'}"]


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        *(
            (name, {"objective": objective})
            for name in ("sgns", "cbow")
            for objective in ("negative", "hierarchical", "nce", "softmax")
        ),
        ("glove", {}),
        ("lsa", {}),
        ("lsa", {"weighting": "pmi", "reducer": "pca"}),
        ("lsa", {"context": "documents", "weighting": "tfidf"}),
        ("lsa", {"weighting": "counts", "reducer": "nmf"}),
        ("lsa", {"weighting": "counts", "reducer": "lda"}),
    ],
    ids=str,
)
def test_every_method_finds_the_topics(topics, embedding, tmp_path, name, changes):
    settings = embedding(name, dim=10, **changes)
    vectors = training.train_vectors(rntn.read_corpus(topics), settings, tmp_path)
    assert vectors.matrix.shape == (96, 10)
    assert vectors.matrix.dtype == np.float32
    assert purity(vectors) > 0.95
    if name != "lsa":
        assert history(tmp_path)[-1]["loss"] < history(tmp_path)[0]["loss"]


@pytest.mark.parametrize("name", ["sgns", "cbow", "glove"])
@pytest.mark.slow
def test_an_accelerators_large_steps_find_the_topics(topics, embedding, monkeypatch, name):
    monkeypatch.setattr("rntn.embeddings.word2vec.MIN_LARGE_STEPS", 50)
    monkeypatch.setattr("rntn.embeddings.glove.LARGE_MATRIX", 0)
    corpus, settings = rntn.read_corpus(topics), embedding(name, dim=10, epochs=15)
    with (
        as_accelerator(),
        mock.patch.object(sparse_adagrad, "_pull", wraps=sparse_adagrad._pull) as pull,
    ):
        assert purity(training.train_vectors(corpus, settings)) > 0.95
    assert pull.called


def test_another_process_makes_the_same_vectors_and_another_seed_does_not(overrides, tmp_path):
    vectors = rntn.embed(*overrides)
    command = [sys.executable, "-m", "rntn", "embed", *overrides[:-1], f"out={tmp_path / 'again'}"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == str(tmp_path / "again")
    np.testing.assert_array_equal(
        rntn.read_vectors(tmp_path / "again/vectors.txt").matrix, vectors.matrix
    )
    assert (tmp_path / "again/config.yaml").exists()
    with pytest.raises(InputError, match=r"differs in embedding\.seed"):
        rntn.embed(*overrides, "embedding.seed=1")
    other = rntn.embed(*overrides, "embedding.seed=1", "overwrite=true")
    assert not np.allclose(other.matrix, vectors.matrix)


@pytest.mark.parametrize(
    ("name", "fault", "epochs_left"),
    [("sgns", "stop", 1), ("glove", "stop", 1), ("sgns", "nan", 1), ("sgns", "damage", 3)],
)
def test_a_broken_run_resumes_to_the_same_vectors(
    overrides, tmp_path, monkeypatch, name, fault, epochs_left
):
    overrides, folder = [f"embedding={name}", *overrides], tmp_path / "run"
    whole = rntn.embed(*overrides[:-1], f"out={tmp_path / 'whole'}")
    run_epoch, calls = sparse_adagrad.run_epoch, []

    def failing(*arguments):
        calls.append(None)
        tables, loss = run_epoch(*arguments)
        if len(calls) == 3 and fault != "nan":
            raise KeyboardInterrupt
        return tables, np.nan if len(calls) == 3 else loss

    monkeypatch.setattr(sparse_adagrad, "run_epoch", failing)
    with pytest.raises(DivergedError if fault == "nan" else KeyboardInterrupt):
        rntn.embed(*overrides)
    assert not (folder / "vectors.txt").exists()
    assert len(history(folder)) == 2
    if fault == "damage":
        (folder / STATE).write_bytes((folder / STATE).read_bytes()[:-4] + b"oops")
    for _ in range(2):  # The second time there is nothing to do.
        np.testing.assert_array_equal(rntn.embed(*overrides).matrix, whole.matrix)
    assert len(calls) == 3 + epochs_left
    assert [line["epoch"] for line in history(folder)] == [1, 2, 3]


def test_a_huge_loss_is_divergence(overrides, monkeypatch):
    monkeypatch.setattr(sparse_adagrad, "run_epoch", lambda _, tables, *rest: (tables, 1e20))
    with pytest.raises(DivergedError, match=r"1e\+20"):
        rntn.embed(*overrides)


def test_the_state_of_another_run_is_not_resumed(topics, embedding, tmp_path):
    corpus, settings = rntn.read_corpus(topics), embedding("sgns", dim=10, epochs=1)
    training.train_vectors(corpus, embedding("sgns", dim=10, epochs=1, seed=1), tmp_path)
    np.testing.assert_array_equal(
        training.train_vectors(corpus, settings, tmp_path).matrix,
        training.train_vectors(corpus, settings).matrix,
    )


def test_overwriting_keeps_the_old_result_until_the_new_is_made(overrides, tmp_path, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in (tmp_path / "run").glob("[!.]*")}

    rntn.embed(*overrides)
    before, run_epoch, calls = files(), sparse_adagrad.run_epoch, []
    with pytest.raises(InputError, match="min_count"):
        rntn.embed(*overrides, "embedding.min_count=100000", "overwrite=true")

    def stopping(*arguments):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return run_epoch(*arguments)

    monkeypatch.setattr(sparse_adagrad, "run_epoch", stopping)
    with pytest.raises(KeyboardInterrupt):
        rntn.embed(*overrides, "embedding.seed=1", "overwrite=true")
    assert files() == before
    new = rntn.embed(*overrides, "embedding.seed=1", "overwrite=true")
    np.testing.assert_array_equal(rntn.embed(*overrides, "embedding.seed=1").matrix, new.matrix)
    assert len(calls) == 4  # The replacement resumed, and then counted as finished.
    assert files().keys() == before.keys()
    assert files()["vectors.txt"] != before["vectors.txt"]


@pytest.mark.parametrize("damage", ["cut", "swapped", "cut with no record"])
def test_damaged_vectors_do_not_pass_as_finished(overrides, tmp_path, damage):
    whole, path = rntn.embed("embedding=lsa", *overrides), tmp_path / "run/vectors.txt"
    if damage == "swapped":
        rntn.write_vectors(WordVectors(whole.words, -whole.matrix), path)
    else:
        path.write_bytes(path.read_bytes()[:-4])  # Within the last number.
    if damage == "cut with no record":
        path.with_name("result.json").unlink()
    else:
        with pytest.raises(InputError, match="not the file that this run wrote"):
            cached.named_vectors(str(path.parent))
    np.testing.assert_array_equal(rntn.embed("embedding=lsa", *overrides).matrix, whole.matrix)


def test_a_bad_byte_in_a_corpus_names_its_line_and_the_setting(overrides, topics, tmp_path):
    (tmp_path / "corpus").write_bytes(topics.read_bytes() + b"\nba caf\xe9" * 5)
    overrides = ["embedding=lsa", *overrides, f"embedding.corpus={tmp_path / 'corpus'}"]
    with pytest.raises(InputError, match=r"corpus:2001: .*embedding\.encoding"):
        rntn.embed(*overrides)
    assert "café" in rntn.embed(*overrides, "embedding.encoding=cp1252")


def test_a_rate_that_overflows_fails_the_run(overrides):
    with pytest.raises(DivergedError, match=r"lower embedding\.lr"):
        rntn.embed(*overrides, "embedding.lr=1e30")


@pytest.mark.parametrize("name", ["sgns", "glove"])
def test_training_can_start_from_existing_vectors(overrides, tmp_path, name):
    start = WordVectors(["Ba", "elsewhere"], np.arange(20, dtype=np.float32).reshape(2, 10) / 9)
    rntn.write_vectors(start, tmp_path / "start.bin")
    overrides = [f"embedding={name}", *overrides, f"embedding.init={tmp_path / 'start.bin'}"]
    vectors = rntn.embed(*overrides, "embedding.lr=1e-9")
    np.testing.assert_allclose(vectors["ba"], start["Ba"], atol=1e-5)
    with pytest.raises(InputError, match=r"set embedding\.dim=10"):
        rntn.embed(*overrides, "embedding.dim=5", "overwrite=true")


@pytest.mark.parametrize(
    ("lines", "name", "changes", "message"),
    [
        ([["a"], ["b"]], "sgns", {}, "no line of the corpus has two words"),
        ([["a", "b"]], "lsa", {}, "must be less than"),
        ([["a", "b"]], "lsa", {"dim": 1, "shift": 100}, "every cell is zero"),
        ([["a", "b"]], "lsa", {"weighting": "pmi", "reducer": "nmf"}, "negative values"),
        ([["a", "b"]], "file", {}, "needs embedding.path"),
        ([map(str, range(20_001))], "cbow", {"objective": "softmax"}, "full softmax takes up to"),
        ([map(str, range(2**18 + 1))], "glove", {"dim": 4096}, "over the limit"),
    ],
)
def test_refusals(embedding, lines, name, changes, message):
    with pytest.raises(InputError, match=message):
        training.train_vectors(
            Corpus.from_sentences(lines), embedding(name, min_count=1, **changes)
        )


def test_a_run_keeps_clear_of_its_inputs(overrides, tmp_path):
    folder = tmp_path / "run"
    rntn.write_vectors(WordVectors(["ba"], np.ones((1, 10))), folder / "vectors.txt")
    with pytest.raises(InputError, match=r"would replace embedding\.init"):
        rntn.embed(*overrides, f"embedding.init={folder}", "overwrite=true")
    with pytest.raises(InputError, match="part of the corpus"):
        rntn.embed(*overrides, f"embedding.corpus={tmp_path}", "overwrite=true")
    assert rntn.read_vectors(folder / "vectors.txt").words == ["ba"]


def test_the_default_corpus_is_the_training_split_alone(tmp_path):
    for split in ("train", "dev", "test"):
        (tmp_path / split).write_text(f"(1 (1 {split}) (2 (2 -LRB-) (3 Film)))\n" * 5)
    files = [f"data.{split}={tmp_path / split}" for split in ("train", "dev", "test")]
    vectors = rntn.embed(
        "embedding=lsa", "embedding.dim=2", "data=files", *files, f"out={tmp_path}"
    )
    assert vectors.words == ["train", "(", "film"]


def test_phrases_and_retrofitting_are_options_of_a_run(topics, overrides, tmp_path):
    (tmp_path / "corpus").write_text(topics.read_text() + "\nba las vegas bb" * 10)
    (tmp_path / "lexicon").write_text("ba ca\nca ba\n")
    options = [
        f"embedding.corpus={tmp_path / 'corpus'}",
        f"embedding.retrofit={tmp_path / 'lexicon'}",
    ]
    vectors = rntn.embed("embedding=lsa", *overrides, *options, "embedding.phrases=true")
    assert "las_vegas" in vectors
    assert "las" not in vectors
    assert vectors.unit[vectors.row("ba")] @ vectors.unit[vectors.row("ca")] > 0.7


def test_a_tree_model_gets_the_wanted_words_and_the_first_rows(embedding, tmp_path, caplog):
    caplog.set_level("INFO")
    path = tmp_path / "v.txt"
    path.write_text("The 1 1\nof 2 2\nrare 3 3\n-LRB- 4 4\nthe 5 5\nFilm 6 6\n")
    settings, wanted = embedding("file", path=str(path), keep=2), {"the", "(", "film", "absent"}
    vectors, identity = pretrained_vectors(settings, [], wanted), embedding_identity(settings)
    assert dict(zip(vectors.words, vectors.matrix[:, 0], strict=True)) == {
        "the": 5,
        "of": 2,
        "(": 4,
        "film": 6,
    }
    assert "cover 3 of 4 words" in caplog.text
    path.write_text(path.read_text().replace("6", "7"))
    assert pretrained_vectors(settings, [], wanted)["film"][0] == 7
    assert embedding_identity(settings) != identity
    assert pretrained_vectors(embedding("random"), [], wanted) is None


def test_an_identity_holds_content_and_the_settings_in_use(embedding, topics, tmp_path):
    (tmp_path / "copy").write_bytes(topics.read_bytes())
    identity = embedding_identity(embedding("sgns", corpus=str(topics)))
    assert identity == embedding_identity(embedding("sgns", corpus=str(tmp_path / "copy"), x_max=3))
    assert identity != embedding_identity(embedding("sgns", corpus=str(topics), negatives=3))


def test_a_sweep_tokenises_once_and_trains_once(embedding, topics, tmp_path, monkeypatch):
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path))
    calls = []
    for name in ("read_corpus", "train_vectors"):
        real = getattr(cached, name)
        monkeypatch.setattr(
            cached, name, lambda *a, real=real: calls.append(real.__name__) or real(*a)
        )

    def vectors(wanted, **changes):
        settings = embedding("lsa", corpus=str(topics), **{"dim": 4} | changes)
        return pretrained_vectors(settings, [], {wanted}).matrix

    first = vectors("ba")
    vectors("bb", freeze=False, keep=0)
    vectors("ba", dim=5)
    assert calls == ["read_corpus", "train_vectors", "train_vectors"]
    for file in [*tmp_path.rglob("*.safetensors"), *tmp_path.rglob("*.bin")]:
        file.write_bytes(file.read_bytes()[:-400] + bytes(400))
    np.testing.assert_array_equal(vectors("ba"), first)
    assert calls[3:] == ["read_corpus", "train_vectors"]
    monkeypatch.setenv("RNTN_CACHE", str(topics / "cannot-be-made"))
    np.testing.assert_array_equal(vectors("ba"), first)
