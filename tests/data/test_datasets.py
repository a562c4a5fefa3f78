import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix as sklearn_confusion
from support import chain

from rntn import InputError, accuracies, format_trees, load_dataset, parse_trees
from rntn.downloads import Download, fetch
from rntn.tasks.accuracy import accuracy_by_length, confusion_matrix


def test_sst_has_its_published_sizes(real_data):
    real_data("trainDevTestTrees_PTB.zip")
    five, two = load_dataset("data=sst5"), load_dataset("data=sst2")
    sizes = [(len(each), len(each.words), len(each.labels)) for each in five.splits.values()]
    assert sizes == [(8544, 163563, 318582), (1101, 21274, 41447), (2210, 42405, 82600)]
    assert sum("\xa0" in word for word in five.train.words) == 3
    assert accuracies(five.test, np.ones((82600, 5)))["binary_all_count"] == 26052
    assert [len(each) for each in two.splits.values()] == [6920, 872, 1821]


def test_folds_partition_train_and_dev_and_leave_test_alone():
    standard = load_dataset("data=sample")
    pool = sorted(format_trees(standard.train) + format_trees(standard.dev))
    folds = [
        load_dataset("data=sample", "split=kfold", "split.k=3", f"split.fold={n}") for n in range(3)
    ]
    assert sorted(line for fold in folds for line in format_trees(fold.dev)) == pool
    for cut in [*folds, load_dataset("data=sample", "split=random")]:
        assert sorted(format_trees(cut.train) + format_trees(cut.dev)) == pool
        assert cut.test.content_hash == standard.test.content_hash


def test_fractions_nest_and_ignore_the_runs_seed():
    tenth = load_dataset("data=sample", "split.fraction=0.1", "seed=1")
    half = load_dataset("data=sample", "split.fraction=0.5", "seed=2")
    assert (len(tenth.train), len(tenth.dev), len(half.train)) == (120, 200, 600)
    assert set(format_trees(tenth.train)) < set(format_trees(half.train))


def test_root_supervision_hides_only_training_phrases():
    data = load_dataset("data=sample", "data.supervision=roots")
    assert np.flatnonzero(data.train.labels >= 0).tolist() == data.train.roots.tolist()
    assert (data.dev.labels >= 0).all()


@pytest.fixture
def files(tmp_path):
    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.txt").write_text(text)
        return ["data=files", *(f"data.{name}={tmp_path / name}.txt" for name in texts)]

    return write


def test_without_a_dev_file_a_part_is_held_out(files, caplog):
    caplog.set_level("INFO")
    data = load_dataset(*files(train="".join(f"({n % 25} w{n})\n" for n in range(50))))
    assert (len(data.train), len(data.dev), data.test, len(data.class_names)) == (45, 5, None, 25)
    assert "held out 5 of the 50" in caplog.text


def test_overlap_is_reported(files, caplog):
    load_dataset(*files(train="(0 a)\n(1 b)", dev="(1 b)\n(1 c)"))
    assert "1 of 2 dev sentences are also in train" in caplog.text


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"train": "(0 a)\n(4 b)\n(33 c)"}, r"train.txt:3: the label 33 .* data.classes=34"),
        ({"train": "(0 a)\n(1 b)", "dev": "(0 a)\n\n(2 b)"}, "dev.txt:3: the label 2"),
        ({"train": "(-1 a)", "dev": chain(2)}, "training trees have no labels"),
        ({"train": "(0 a)"}, "too few"),
        ({"dev": "(0 a)"}, "needs data.train"),
    ],
)
def test_bad_files_are_explained(files, texts, message):
    with pytest.raises(InputError, match=message):
        load_dataset(*files(**texts))


def test_accuracies_by_hand():
    trees = parse_trees("(4 (2 a) (3 b))\n(2 (-1 c) (0 d))")
    rows = [[0, 0, 1, 0, 0], [0.4, 0, 0, 0.3, 0.3], [0, 0, 0, 0, 1], *[[0, 1, 0, 0, 0]] * 3]
    p = np.array(rows)
    assert accuracies(trees, p) == {
        **{"fine_all": 40, "fine_all_count": 5, "fine_root": 50, "fine_root_count": 2},
        **{"binary_all": 100, "binary_all_count": 3, "binary_root": 100, "binary_root_count": 1},
    }
    assert "binary_all" not in accuracies(trees, p, scale=False)
    assert accuracy_by_length(trees, p) == {1: (pytest.approx(100 / 3), 3), 2: (50, 2)}
    expected = sklearn_confusion(trees.labels, p.argmax(1), labels=range(5))
    np.testing.assert_array_equal(confusion_matrix(trees, p), expected)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A file on a server of our own, and an empty cache."""
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("RNTN_DATA", raising=False)
    (tmp_path / "data.zip").write_bytes(b"trees")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/data.zip"
    yield Download(url, hashlib.sha256(b"trees").hexdigest(), "Use data=sample.")
    server.shutdown()
    server.server_close()


def test_a_download_happens_once(served, tmp_path):
    path = fetch(served)
    (tmp_path / "data.zip").unlink()
    assert fetch(served) == path and path.read_bytes() == b"trees"


@pytest.mark.parametrize("content", [None, b"<html>Please sign in</html>"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(served, tmp_path, content):
    (tmp_path / "data.zip").write_bytes(content) if content else (tmp_path / "data.zip").unlink()
    with pytest.raises(InputError) as raised:
        fetch(served)
    for needed in ("data.zip", served.url, str(tmp_path / "cache"), "data=sample"):
        assert needed in str(raised.value)
    assert {path.name for path in (tmp_path / "cache/downloads").iterdir()} <= {".lock"}


def test_the_data_folder_comes_first_and_is_checked(served, tmp_path, monkeypatch):
    monkeypatch.setenv("RNTN_DATA", str(tmp_path))
    assert fetch(served) == tmp_path / "data.zip"
    (tmp_path / "data.zip").write_bytes(b"other")
    with pytest.raises(InputError, match="SHA-256 differs"):
        fetch(served)
