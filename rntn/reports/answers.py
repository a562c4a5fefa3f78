"""A run's predictions as evidence about examples: what it got right, or its resampled metric."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rntn.evaluation.probes import PROBES, probe_outcomes
from rntn.storage import digest
from rntn.tasks import metrics
from rntn.tasks.accuracy import FIGURES, accuracies, outcomes
from rntn.trees.trees import Trees

ACCURACIES = (*FIGURES, *PROBES)
RESAMPLES = 200  # They estimate one standard error, so few are needed.

Rows = Float[np.ndarray, "scored outputs"]


class Answers(NamedTuple):
    """One run's answers under one metric."""

    gold: str
    """A digest of the right answers."""
    texts: Int[np.ndarray, " sentences"]
    """A hash of each sentence's words, in any order."""
    values: Float[np.ndarray, " sentences_or_resamples"]
    """For an accuracy, how many were right in each sentence. Else the metric in each resample."""
    cases: int

    def same_questions(self, other: "Answers") -> bool:
        # Two parsers may tokenise a few of the same sentences differently.
        return self.gold == other.gold and bool(np.mean(self.texts == other.texts) > 0.5)


def recomputed(trees: Trees, rows: Rows, scale: bool) -> dict[str, float]:
    """The built-in metrics that follow from predictions alone."""
    found = accuracies(trees, rows, scale) if rows.shape[1] > 1 else {}
    for nodes in _scopes(trees):
        for name, (function, gold, predicted) in _measures(trees, rows, nodes).items():
            found.setdefault(name, function(gold, predicted))
    return found


def answers(trees: Trees, rows: Rows, metric: str, score: float | None) -> Answers | None:
    """None for a metric whose stored `score` cannot be computed again from the predictions."""
    if metric in ACCURACIES:
        return _counted(trees, rows, metric)
    for nodes in _scopes(trees):
        if measure := _measures(trees, rows, nodes).get(metric):
            function, gold, predicted = measure
            # A user's task may give a built-in name to a metric of its own.
            if score is not None and np.isclose(function(gold, predicted), score, 2e-3, 1e-4):
                return _resampled(trees, trees.scored[nodes], function, gold, predicted)
    return None


def _scopes(trees: Trees) -> Iterator[Int[np.ndarray, " nodes"]]:
    """The rows of the labelled roots, and then those of all labelled nodes."""
    labelled, is_root = trees.is_labelled[trees.scored], trees.depths[trees.scored] == 0
    return (np.flatnonzero(each) for each in (labelled & is_root, labelled) if each.any())


def _measures(
    trees: Trees, rows: Rows, nodes: Int[np.ndarray, " nodes"]
) -> dict[str, tuple[Callable[..., float], Any, Any]]:
    """For each metric that applies: its function, the gold values and the predicted ones."""
    if rows.shape[1] == 1:
        pair = trees.feature("target")[trees.scored[nodes]], rows[nodes, 0].astype(float)
        return {f.__name__: (f, *pair) for f in (metrics.pearson, metrics.spearman, metrics.mse)}
    gold = trees.labels[trees.scored[nodes]]
    losses = -np.log(np.maximum(rows[nodes, gold].astype(float), 1e-30))
    return {
        "macro_f1": (metrics.macro_f1, gold, rows[nodes].argmax(1)),
        "loss": (lambda _, losses: float(losses.mean()), gold, losses),
        "majority": (lambda gold, _: metrics.majority(gold), gold, gold),
    }


def _counted(trees: Trees, rows: Rows, metric: str) -> Answers | None:
    if metric in PROBES:
        probabilities = np.zeros((len(trees.labels), rows.shape[1]), rows.dtype)
        probabilities[trees.scored] = rows
        found = probe_outcomes(trees, probabilities)
    else:
        found = outcomes(trees, rows)
    if metric not in found or not found[metric][0].any():
        return None
    counted, right = found[metric]
    counts, rights = (
        np.add.reduceat(nodes.astype(int), trees.offsets[:-1])
        for nodes in (counted, counted & right)
    )
    asked, gold, classes = np.flatnonzero(counts), trees.labels[counted], rows.shape[1]
    if metric.startswith("binary"):  # It is one question for models of two and of five classes.
        gold, classes = 2 * gold >= classes, 2
    key = digest([classes, counts[asked].tolist(), gold.tolist()])
    return Answers(key, _texts(trees)[asked], rights[asked], int(counts.sum()))


def _resampled(
    trees: Trees, nodes: Int[np.ndarray, " n"], function: Callable[..., float], *pair: Any
) -> Answers:
    """Whole sentences are drawn, and the draws are the same for every run on these questions."""
    key = digest(pair[0].tolist())
    asked, counts = np.unique(np.searchsorted(trees.roots, nodes), return_counts=True)
    rng, values = np.random.default_rng(int(key, 16)), []
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(len(asked), size=len(asked)), minlength=len(asked))
        drawn = np.repeat(np.arange(len(nodes)), np.repeat(times, counts))
        values.append(function(*(each[drawn] for each in pair)))
    return Answers(key, _texts(trees)[asked], np.array(values), len(nodes))


def _texts(trees: Trees) -> Int[np.ndarray, " trees"]:
    return np.add.reduceat(
        np.fromiter(map(hash, trees.words), np.int64),
        np.cumsum(sizes := trees.lengths[trees.roots]) - sizes,
    )
