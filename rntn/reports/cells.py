"""How metrics, scores and tests are worded."""

import math
from collections.abc import Iterable

from rntn.evaluation.significance import Summary
from rntn.reports.answers import ACCURACIES
from rntn.reports.comparisons import ONE_SEED, Comparison
from rntn.reports.systems import SPLITS, System

_PERCENTAGES = (*ACCURACIES, "macro_f1", "majority")
_TITLES = {"x_but_y": "X but Y", "macro_f1": "macro-F1"}


def title(metric: str) -> str:
    return _TITLES.get(metric, metric.replace("_", " "))


def is_percentage(metric: str, systems: Iterable[System]) -> bool:
    if metric == "mean":
        return all(set(system.metrics) & set(ACCURACIES) for system in systems)
    return metric in _PERCENTAGES


def decimals(metric: str, systems: Iterable[System]) -> int:
    """One for a percentage. Otherwise about four digits, as in a correlation of 0.8676."""
    if is_percentage(metric, systems := list(systems)):
        return 1
    sizes = [
        abs(x) for each in systems for split in SPLITS for x in each.scores(split, metric) if x
    ]
    if metric in ("pearson", "spearman") or not sizes or 0.01 <= min(sizes) < 1:
        return 4
    return min(max(3 - math.floor(math.log10(min(sizes))), 0), 10)


def score_text(summary: Summary | None, places: int) -> str:
    if summary is None:
        return ""
    return f"{summary.mean:.{places}f}" + (
        "" if summary.sd is None else f" ± {summary.sd:.{places}f}"
    )


def interval_text(summary: Summary | None, places: int) -> str:
    if summary is None or summary.sd is None:
        return ""
    return f"[{summary.low:.{places}f}, {summary.high:.{places}f}]"


def p_text(p: float | None) -> str:
    return "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def evidence_text(comparison: Comparison) -> str:
    """The p-value, or why there is none."""
    if comparison.p is None:
        return ONE_SEED if comparison.one_seed else "no test applies"
    return f"p {p_text(comparison.p)}" + ", over runs alone" * comparison.runs_alone
