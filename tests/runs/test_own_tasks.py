"""Tasks with targets of their own, and the slips that are easily made in writing a part."""

from dataclasses import replace
from pathlib import Path

import flax.linen as nn
import numpy as np
import pytest
from support import QUICK

import rntn
from rntn import InputError

TINY = *QUICK, "model.dim=4", "train.epochs=1"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def choice(group, part):
    return f"++{group}._target_={__name__}.{part.__name__}"


class LogLength(rntn.Task):
    select = "error"
    lower_is_better = "error"  # The comma of a tuple is easily forgotten.

    def targets(self, trees):
        return np.log(trees.lengths)

    def loss(self, outputs, targets):
        return (outputs[:, 0] - targets) ** 2

    def metrics(self, predictions, gold):
        return {"error": np.abs(predictions[:, 0] - gold.targets).mean()}


class Unnamed(rntn.Classify):
    def targets(self, trees):
        return (trees.lengths > 8).astype(int)


class Long(Unnamed):
    class_names: tuple[str, ...] = ("short", "long")


def test_real_targets_of_ones_own_give_one_score_even_on_data_with_classes():
    run = rntn.train(*TINY, "train.epochs=3", choice("task", LogLength))
    trees = rntn.load_dataset("data=sample").test
    scores = run.model.predict(trees)
    assert scores.shape[1] == 1 and not run.model.class_names
    found = rntn.evaluate(run).metrics
    assert found["error"] == pytest.approx(np.abs(scores[:, 0] - np.log(trees.lengths)).mean())
    assert "fine_root" not in found
    assert run.score == min(line["dev"]["error"] for line in run.history)


def test_a_report_never_tests_ones_own_classes_against_the_labels_of_the_data():
    runs = rntn.sweep(*TINY, choice("task", Long), "seed=0,1", "optimizer.lr=0.001,0.3", "out=s")
    assert runs[0].model.class_names == ["short", "long"]
    trees = rntn.load_dataset("data=sample").test
    is_long = trees.lengths[trees.roots] > 8
    right = runs[0].model.predict(trees, trees.roots).argmax(1) == is_long
    assert runs[0].metrics["test"]["binary_root"] == pytest.approx(100 * right.mean())
    report = rntn.report("s", ensembles=True)
    [comparison] = report.comparisons
    assert comparison["mcnemar"] is None and comparison["welch"] is not None
    assert [row["runs"] for row in report.rows] == [2, 2]


class Counts(rntn.Classify):
    def targets(self, trees):
        return trees.lengths


class ByTree(LogLength):
    def targets(self, trees):
        return super().targets(trees)[trees.roots]


class Broadcasts(LogLength):
    def loss(self, outputs, targets):
        return (outputs - targets) ** 2


class Averages(LogLength):
    def loss(self, outputs, targets):
        return super().loss(outputs, targets).mean()


class Misspelt(LogLength):
    select = "eror"


class Normalised(rntn.Head):
    @nn.compact
    def __call__(self, vectors):
        return nn.Dense(self.outputs)(nn.BatchNorm(use_running_average=False)(vectors))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ([choice("task", Unnamed)], "class_names"),
        ([choice("task", Counts)], "floats"),
        ([choice("task", ByTree)], "each node"),
        ([choice("task", Broadcasts)], "one loss for each node"),
        ([choice("task", Averages)], "one loss for each node"),
        ([choice("task", Misspelt)], "eror"),
        ([choice("head", Normalised)], "batch_stats"),
        (["head=pair"], "single texts"),
        (["task=regress", "train.label_smoothing=0.1"], "needs a task with classes"),
        (["train.class_weights=[0,0,0,0,0]"], "above 0"),
    ],
)
def test_a_part_that_would_learn_nonsense_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        rntn.train(*TINY, *overrides)


class Keeps(rntn.Classify):
    share: float = 0.0
    costs: dict[str, float] | None = None

    def fitted(self, train, class_names):
        return replace(super().fitted(train, class_names), share=np.float32(0.25))


class Signs(rntn.Callback):
    def __init__(self, name="nobody"):
        self.name = name

    def end(self, metrics):
        raise OSError(f"{self.name} cannot upload")


def test_a_run_keeps_its_results_whatever_its_tasks_fields_and_its_callbacks_end():
    task = choice("task", Keeps), "+task.costs={miss:2.0}"
    run = rntn.train(*TINY, *task, choice("logger", Signs), "++logger.name=Ada")
    assert run.metrics["status"] == "finished" and "test" in run.metrics
    assert (run.model.task.share, run.model.task.costs["miss"]) == (0.25, 2.0)
    assert "Ada cannot upload" in Path(run.path, "train.log").read_text()


class Shape(rntn.Task):
    outputs = 2

    def targets(self, trees):
        return np.stack([np.log(trees.lengths), trees.depths], 1)

    def loss(self, outputs, targets):
        return ((outputs - targets) ** 2).sum(1)


def test_several_scores_for_a_node_are_not_evaluated_as_one():
    run = rntn.train(*TINY, choice("task", Shape))
    trees = rntn.load_dataset("data=sample").test
    errors = run.model.predict(trees) - Shape().targets(trees)
    assert run.metrics["test"]["loss"] == pytest.approx((errors**2).sum(1).mean(), rel=1e-4)
    with pytest.raises(InputError, match="2 scores"):
        rntn.evaluate(run)
