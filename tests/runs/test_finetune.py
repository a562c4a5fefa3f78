"""`train.init`: the old classes' meaning, the old weights as a candidate, and no leak."""

import csv
from pathlib import Path

import numpy as np
import pytest
from support import QUICK

import rntn
from rntn.data.dataset import text_hashes

STILL = "optimizer.lr=0", "optimizer.word_lr=0", "train.epochs=1"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return rntn.train(*QUICK, "split.fraction=1", f"out={tmp_path_factory.mktemp('run')}")


def relabelled(split, classes):
    trees = getattr(rntn.load_dataset("data=sample"), split)
    Path("train.txt").write_text(
        "\n".join(rntn.format_trees(trees.with_labels(np.array(classes)[trees.labels])))
    )
    return trees, ("data=files", "data.train=train.txt", "split.fraction=1")


@pytest.mark.parametrize(
    ("classes", "names", "sums"),
    [
        ([0, 0, -1, 1, 1], "null", [[0, 1], [3, 4]]),
        ([1, 1, -1, 0, 0], "null", [[3, 4], [0, 1]]),
        ([1, 1, -1, 0, 0], "[pos,neg]", [[3, 4], [0, 1]]),
        ([0, 0, 1, 2, 2], "null", [[0, 1], [2], [3, 4]]),
    ],
)
def test_new_classes_start_as_the_sum_of_the_old_ones_that_they_mean(old, classes, names, sums):
    trees, data = relabelled("test", classes)
    run = rntn.train(*QUICK, *data, *STILL, f"data.class_names={names}", f"train.init={old.path}")
    before = old.model.probabilities(trees)
    expected = np.stack([before[:, each].sum(1) for each in sums], 1)
    np.testing.assert_allclose(
        run.model.probabilities(trees), expected / expected.sum(1)[:, None], atol=1e-4
    )


def test_the_starting_weights_win_if_no_epoch_beats_them(old):
    trees, data = relabelled("test", range(5))
    ruin = "optimizer.word_lr=1000", "regularise.word_dropout=0.9"
    run = rntn.train(*QUICK, *data, *ruin, f"train.init={old.path}")
    assert run.metrics["best_epoch"] == 0 and run.metrics["dev"] == run.metrics["start"]
    np.testing.assert_allclose(
        run.model.probabilities(trees), old.model.probabilities(trees), atol=1e-5
    )


def test_no_text_that_the_old_model_saw_enters_a_dev_set_that_we_cut(old):
    seen = text_hashes(rntn.load_dataset("data=sample").train)
    run = rntn.train(
        *QUICK, *STILL, "split=random", "split.fraction=0.01", f"train.init={old.path}"
    )
    assert not np.isin(text_hashes(run.scored("dev")[0]), seen).any()
    assert np.isin(seen, run.model.trained_on).all()
    dev = rntn.load_dataset("data=sample", "split=random", f"train.init={old.path}").dev
    assert dev.content_hash == run.metrics["data"]["dev"]
    with pytest.raises(rntn.InputError, match=r"give data\.dev"):
        rntn.train(*QUICK, *relabelled("train", range(5))[1], f"train.init={old.path}")


def tuned(rows):
    """The documented command."""
    with Path("mine.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("text", "label"), *rows])
    return rntn.train("data=files", "data.train=mine.csv", "train.init=bundled", "train.epochs=3")


@pytest.mark.parametrize(("split", "count"), [("dev", 30), ("train", 500)])
def test_the_documented_command_keeps_the_bundled_models_accuracy(real_data, split, count):
    from rntn.data.sst import to_binary

    real_data("trainDevTestTrees_PTB.zip")
    sst = rntn.read_sst()
    trees, test = to_binary(sst[split]), to_binary(sst["test"])
    trees = trees.select(np.random.default_rng(0).permutation(len(trees))[:count])
    labels = np.array(["negative", "positive"])[trees.labels[trees.roots]]
    run = tuned(zip(map(" ".join, trees.sentences()), labels, strict=True))
    start = rntn.Model.load("bundled").metrics(sst["test"])["binary_root"]
    assert run.model.metrics(test)["binary_root"] > start - 1
    assert (run.metrics["overlap"]["dev_init"] > 0) == (split == "train")


def test_the_documented_command_gains_on_tweets(real_data):
    with real_data("tweets-dev.tsv").open(encoding="utf-8") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file, delimiter="\t")]
    texts, gold = zip(*rows[1000:], strict=True)

    def accuracy(model, **options):
        results = rntn.predict(texts, model, whole_lines=True, **options)
        return np.mean(
            [result.label == int(label) for result, label in zip(results, gold, strict=True)]
        )

    assert accuracy(tuned(rows[:1000]).model) > accuracy("bundled", classes=3) + 0.02
