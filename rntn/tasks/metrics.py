"""Metrics of labelled nodes, in NumPy alone, so that reports can compute them again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

LOWER_IS_BETTER = ("loss", "mse", "mse_all")


class Gold(NamedTuple):
    """What is known of the nodes that a task is scored on. Unlabelled nodes are left out.

    Attributes:
        targets: Each node's class, score or distribution, as `Task.targets` gave it.
        is_root: Whether each node is a whole sentence, text or pair.
        lengths: How many words each node spans.
        class_names: The names of the classes; empty if the labels are real numbers.

    >>> gold = Gold(np.array([1, 0]), np.array([False, True]), np.array([1, 3]), ["no", "yes"])
    >>> gold.targets[gold.is_root]
    array([0])
    """

    targets: np.ndarray
    is_root: Bool[np.ndarray, " nodes"]
    lengths: Int[np.ndarray, " nodes"]
    class_names: Sequence[str]


def precision_recall_f1(
    gold: Int[np.ndarray, " n"], predicted: Int[np.ndarray, " n"], classes: int
) -> Float[np.ndarray, "3 classes"]:
    """Percentages for each class. Where a denominator is zero, so is the result."""
    right, given, true = (
        np.bincount(each, minlength=classes) for each in (gold[gold == predicted], predicted, gold)
    )
    return 100 * np.stack([right, right, 2 * right]) / np.maximum([given, true, given + true], 1)


def macro_f1(gold: Int[np.ndarray, " n"], predicted: Int[np.ndarray, " n"]) -> float:
    """The mean F1, in percent, of the classes that are gold or predicted at least once."""
    present = np.union1d(gold, predicted)
    return float(precision_recall_f1(gold, predicted, present[-1] + 1)[2, present].mean())


def majority(gold: Int[np.ndarray, " n"]) -> float:
    """The accuracy, in percent, of always predicting the most frequent gold class."""
    return float(100 * np.bincount(gold).max() / len(gold))


def pearson(gold: Float[np.ndarray, " n"], predicted: Float[np.ndarray, " n"]) -> float:
    """Pearson's correlation. It is taken to be 0 if either side is constant."""
    if np.ptp(gold) == 0 or np.ptp(predicted) == 0:
        return 0.0
    return float(np.corrcoef(gold, predicted)[0, 1])


def spearman(gold: Float[np.ndarray, " n"], predicted: Float[np.ndarray, " n"]) -> float:
    """Pearson's correlation of the ranks, with ties given their mean rank."""
    return pearson(_ranks(gold), _ranks(predicted))


def mse(gold: Float[np.ndarray, " n"], predicted: Float[np.ndarray, " n"]) -> float:
    """The mean squared error."""
    return float(np.mean(np.square(gold - predicted), dtype=float))


def _ranks(values: Float[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
    # scipy.stats.rankdata would add a second of imports to every run.
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[inverse]
