import json
import shutil
from functools import partial

import jax
import numpy as np
import pytest

import rntn
from rntn.data.sample import sample_treebank
from rntn.errors import InputError
from rntn.parsing.brackets import unlabelled_f1
from rntn.parsing.texts import parse_text, read_treebank
from rntn.parsing.training import ParserTrainer
from rntn.storage import read_arrays, write_arrays
from rntn.trees.ptb import format_trees, parse_trees

TINY = ("network.hidden=24", "network.layers=1", "network.span_dim=16", "train.lr=0.02")


@pytest.fixture(scope="module")
def parser():
    return rntn.Parser.load()


@pytest.fixture(scope="module")
def overrides(tmp_path_factory):
    """A user's treebank of short sentences, so that one shape is compiled."""
    trees = sample_treebank()["train"]
    trees = trees.select(np.flatnonzero(trees.lengths[trees.roots] <= 12))
    path = tmp_path_factory.mktemp("treebank") / "train.txt"
    path.write_text("\n".join(format_trees(trees)).replace("(2 ", "(NP "))
    return (*TINY, f"treebank.train={path}", "train.epochs=4")


@pytest.fixture(scope="module")
def run(overrides, tmp_path_factory):
    return rntn.train_parser(*overrides, f"out={tmp_path_factory.mktemp('runs') / 'parser'}")


def spans(trees):
    return set(zip(trees.starts.tolist(), trees.lengths.tolist(), strict=True))


@pytest.mark.slow
def test_a_parser_learns_a_users_treebank(run):
    assert json.loads((run / "scores.json").read_text())["dev"]["f1"] > 95
    trees = rntn.Parser.load(run).parse([["the", "plot", "is", "not", "good", "."]])
    assert trees.lengths.tolist() == [1, 1, 2, 1, 1, 1, 2, 3, 5, 1, 6]


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_the_same_result(run, overrides, tmp_path, monkeypatch):
    epoch, started = ParserTrainer.epoch, []

    def interrupted_once(trainer, state, number):
        started.append(number)
        if len(started) == 3:
            raise KeyboardInterrupt
        return epoch(trainer, state, number)

    monkeypatch.setattr(ParserTrainer, "epoch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        rntn.train_parser(*overrides, f"out={tmp_path}/run")
    for _ in range(2):
        resumed = rntn.train_parser(*overrides, f"out={tmp_path}/run")
    assert started == [0, 1, 2, 2, 3]
    losses = [
        [json.loads(line)["loss"] for line in (each / "history.jsonl").read_text().splitlines()]
        for each in (run, resumed)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=1e-3)


@pytest.mark.slow
def test_a_swapped_parser_does_not_pass_as_finished(run, overrides, tmp_path):
    path = shutil.copytree(run, tmp_path / "run") / "parser.safetensors"
    arrays, header = read_arrays(path)
    write_arrays(path, arrays | {"Dense_0/kernel": 0 * arrays["Dense_0/kernel"]}, header)
    rntn.train_parser(*overrides, f"out={path.parent}")
    assert read_arrays(path)[0]["Dense_0/kernel"].any()


def test_a_mistyped_setting_is_refused():
    with pytest.raises(InputError, match=r"network\.dropout"):
        rntn.train_parser("network.dropout=1.5")


@pytest.mark.parametrize("damage", ["cut", "format", "missing", "shape", "nan", "layers"])
@pytest.mark.slow
def test_a_damaged_parser_gets_a_message(run, tmp_path, damage):
    path = tmp_path / "parser.safetensors"
    shutil.copy(run / path.name, path)
    arrays, header = read_arrays(path)
    match damage:
        case "format":
            header["format"] = "rntn parser 99"
        case "missing":
            del arrays["Dense_0/kernel"]
        case "shape":
            arrays["Dense_0/kernel"] = arrays["Dense_0/kernel"][1:]
        case "nan":
            arrays["Dense_0/kernel"] *= np.nan
        case "layers":
            header["architecture"]["layers"] = 10**9
    write_arrays(path, arrays, header)
    if damage == "cut":
        path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"parser\.safetensors"):
        rntn.Parser.load(tmp_path).parse([["a", "b", "c"]])


def test_penn_treebank_categories_and_traces_are_dropped(tmp_path):
    path = tmp_path / "wsj.mrg"
    path.write_text("( (S\n  (NP-SBJ (-NONE- *-1))\n  (VP (VB Go) (ADVP (RB now)))\n  (. !)))\n")
    assert format_trees(read_treebank(path)) == ["(-1 (-1 (-1 Go) (-1 now)) (-1 !))"]


def test_the_bundled_parser_reaches_79_f1(parser, real_data):
    real_data("trainDevTestTrees_PTB.zip")
    gold = rntn.read_sst()["test"]
    assert unlabelled_f1(gold, parser.parse(gold.sentences()))["f1"] >= 79


def test_a_parse_does_not_depend_on_its_neighbours(parser):
    # Words in a random order have many trees of nearly equal score.
    random, words = np.random.default_rng(0), parser.word_features.words[:500]
    sentences = [
        random.choice(words, n).tolist() for n in [1, 64, 65, *random.integers(2, 70, 150)]
    ]
    together = format_trees(parser.parse(sentences))
    assert together == format_trees(parser.parse(sentences[::-1]))[::-1]
    assert together[:12] == [format_trees(parser.parse([words]))[0] for words in sentences[:12]]


def test_packing_sentences_into_a_column_leaves_their_scores_as_they_are(parser):
    features = parser.word_features.of(
        ["It", "is", "n't", "very", "good", ".", "-", "A", "fine", "film"]
    )[:, None]
    present = np.arange(10)[:, None] != 6
    score = jax.jit(partial(parser.network.apply, {"params": parser.params}))
    both = score(features, present, parser.pretrained)
    for start, stop in (0, 6), (7, 10):
        alone = score(
            np.roll(features, -start, 0), np.arange(10)[:, None] < stop - start, parser.pretrained
        )
        for length in range(1, stop - start + 1):
            expected = alone[length - 1, : stop - start - length + 1]
            np.testing.assert_allclose(
                both[length - 1, start : stop - length + 1], expected, atol=1e-4
            )


def test_required_spans_become_nodes(parser):
    words = ["The", "film", "is", "very", "good", "."]
    assert (1, 3) not in spans(parser.parse([words]))
    assert (7, 3) in spans(parser.parse([words, words], np.array([[7, 3]])))


def test_a_sentence_of_2000_words_is_parsed_in_pieces(parser):
    words = ["it", "is", "good", "and"] * 500
    trees = parser.parse([["hi"], words, ["a", "b"]], np.array([[120, 20]]))
    back = parse_trees(format_trees(trees))
    assert back.sentences() == [["hi"], words, ["a", "b"]]
    assert back.lengths.tolist() == trees.lengths.tolist()
    assert (120, 20) in spans(trees)


def test_a_sentence_past_the_limit_is_refused_after_those_before_it(parser):
    blocks = parse_text(parser, ["Fine.", "word " * 20_001])
    assert next(blocks).texts == ["Fine."]
    with pytest.raises(InputError, match=r":2: 20,001 words .* 20,000"):
        next(blocks)


@pytest.mark.parametrize("sentences", [["a string"], [[]]])
def test_sentences_must_be_lists_of_words(parser, sentences):
    with pytest.raises(InputError, match="list of one word or more"):
        parser.parse(sentences)
