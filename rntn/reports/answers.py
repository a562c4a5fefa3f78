"""A run's predictions as evidence about examples: what it got right, or its resampled metric."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from rntn.evaluation.probes import PROBES, probe_outcomes
from rntn.storage import digest
from rntn.tasks import metrics
from rntn.tasks.accuracy import FIGURES, accuracies, outcomes
from rntn.trees.trees import UNLABELLED, Trees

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


class _Measure(NamedTuple):
    function: Callable[[Any, Any], float]
    nodes: Int[np.ndarray, " n"]
    gold: np.ndarray
    predicted: np.ndarray

    def __call__(self, drawn: Any = slice(None)) -> float:
        return self.function(self.gold[drawn], self.predicted[drawn])


def recomputed(trees: Trees, rows: Rows, scale: bool) -> dict[str, float]:
    """The built-in metrics that follow from predictions alone."""
    found = accuracies(trees, rows, scale) if rows.shape[1] > 1 else {}
    return found | {name: measure() for name, measure in _measures(trees, rows).items()}


def agrees(computed: float, stored: float | None) -> bool:
    """Whether a run's task meant the built-in metric, and not another of the same name."""
    return stored is not None and math.isclose(computed, stored, rel_tol=5e-3, abs_tol=1e-4)


def answers(trees: Trees, rows: Rows, metric: str, score: float | None) -> Answers | None:
    """None for a metric whose stored `score` cannot be computed again from the predictions."""
    if metric in ACCURACIES:
        if (found := _counted(trees, rows, metric)) is None or metric in PROBES:
            return found
        # A task with targets of its own was not scored against the labels of the trees.
        return found if agrees(100 * found.values.sum() / found.cases, score) else None
    measure = _measures(trees, rows).get(metric)
    return _resampled(trees, measure) if measure and agrees(measure(), score) else None


def _measures(trees: Trees, rows: Rows) -> dict[str, _Measure]:
    """The metrics other than accuracies, on the nodes that the built-in tasks use for them."""
    gold = trees.labels[trees.scored]
    known = gold != UNLABELLED
    if (is_score := rows.shape[1] == 1) and trees.targets is not None and trees.targets.ndim == 1:
        gold = trees.targets[trees.scored]
        known = ~np.isnan(gold)
    if not known.any() or (not is_score and gold.max() >= rows.shape[1]):
        return {}
    roots = known & (trees.depths[trees.scored] == 0)
    roots = roots if roots.any() else known

    def measure(function: Any, chosen: np.ndarray, predicted: np.ndarray) -> _Measure:
        return _Measure(function, trees.scored[chosen], gold[chosen], predicted[chosen])

    if is_score:
        scopes = {"": roots} | ({} if (roots == known).all() else {"_all": known})
        return {
            function.__name__ + suffix: measure(function, chosen, rows[:, 0].astype(float))
            for suffix, chosen in scopes.items()
            for function in (metrics.pearson, metrics.spearman, metrics.mse)
        }
    losses = -np.log(np.maximum(rows[np.arange(len(rows)), gold].astype(float), 1e-30))
    return {
        "loss": measure(lambda _, losses: float(losses.mean()), known, losses),
        "macro_f1": measure(metrics.macro_f1, roots, rows.argmax(1)),
        "majority": measure(lambda gold, _: metrics.majority(gold), roots, gold),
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


def _resampled(trees: Trees, measure: _Measure) -> Answers:
    """Whole sentences are drawn, and the draws are the same for every run on these questions."""
    key, cases = digest(measure.gold.tolist()), len(measure.nodes)
    asked, counts = np.unique(np.searchsorted(trees.roots, measure.nodes), return_counts=True)
    rng, values = np.random.default_rng(int(key, 16)), []
    for _ in range(RESAMPLES):
        times = np.bincount(rng.integers(len(asked), size=len(asked)), minlength=len(asked))
        values.append(measure(np.repeat(np.arange(cases), np.repeat(times, counts))))
    return Answers(key, _texts(trees)[asked], np.array(values), cases)


def _texts(trees: Trees) -> Int[np.ndarray, " trees"]:
    return np.add.reduceat(np.fromiter(map(hash, trees.words), np.int64), trees.starts[trees.roots])
