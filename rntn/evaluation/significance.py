"""Error bars, and tests of whether two systems differ. All p-values are two-sided."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import stats

ALPHA = 0.05


class Summary(NamedTuple):
    """A mean, the sample's standard deviation, and Student's 95% interval for the mean."""

    mean: float
    sd: float | None
    low: float | None
    high: float | None


def summarise(values: Sequence[float]) -> Summary:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Summary(mean, None, None, None)
    sd = float(np.std(values, ddof=1))
    half = float(stats.t.isf(ALPHA / 2, len(values) - 1) * sd / np.sqrt(len(values)))
    return Summary(mean, sd, mean - half, mean + half)


def mcnemar(differences: Float[np.ndarray, " sentences"]) -> float:
    """McNemar's test, from how many more answers one system got right in each sentence.

    With one answer a sentence this is the exact test. Several answers (its phrases, or several
    seeds) are not independent, so each sentence stays one observation: χ² = (Σd)² / Σd².
    """
    discordant = differences[~np.isclose(differences, 0)]
    if not len(discordant):
        return 1.0
    if np.allclose(np.abs(discordant), abs(discordant[0])):
        return float(stats.binomtest(int(np.sum(discordant > 0)), len(discordant)).pvalue)
    return float(stats.chi2.sf(discordant.sum() ** 2 / np.sum(discordant**2), 1))


def wilcoxon(first: Sequence[float], second: Sequence[float]) -> float:
    """The signed-rank test on scores that are paired by seed or fold."""
    # Rounded, so that equal differences tie whatever their last bits are.
    differences = np.round(np.subtract(first, second), 9)
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0


def welch(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Welch's test of two means. A lone score is taken as exact; two lone ones have no test."""
    if len(first) < 2:
        first, second = second, first
    if len(first) < 2:
        return None
    if np.ptp(first) == np.ptp(second) == 0:
        return float(first[0] == second[0])
    moments = [
        (np.mean(scores), np.std(scores, ddof=len(scores) > 1), max(len(scores), 2))
        for scores in (first, second)
    ]
    return float(stats.ttest_ind_from_stats(*moments[0], *moments[1], equal_var=False).pvalue)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction for multiple comparisons. None stands for a test that was not made."""
    made = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(made):
        highest = adjusted[index] = min(1.0, max(highest, p * (len(made) - rank)))
    return adjusted
