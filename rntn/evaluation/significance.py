"""Error bars, and tests of whether two systems differ. All p-values are two-sided."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import special, stats

ALPHA = 0.05


class Summary(NamedTuple):
    """A mean, the sample's standard deviation, and a 95% interval for the mean."""

    mean: float
    sd: float | None
    low: float | None
    high: float | None


def summarise(values: Sequence[float], held_out: float = 0.0) -> Summary:
    """Student's interval. For the scores of folds, `held_out` is as in `corrected_t`."""
    mean = float(np.mean(values))
    if len(values) < 2:
        return Summary(mean, None, None, None)
    half = float(special.stdtrit(len(values) - 1, 1 - ALPHA / 2)) * _error(values, held_out)
    return Summary(mean, float(np.std(values, ddof=1)), mean - half, mean + half)


def corrected_t(differences: Sequence[float], held_out: float) -> float:
    """A paired t-test over J folds, whose training sets overlap (Nadeau and Bengio 2003).

    The variance of the mean is taken to be (1 / J + `held_out`) s², where `held_out` is the
    number of held-out examples divided by the number of training examples.
    """
    error = _error(differences, held_out)
    return _t_test(float(np.mean(differences)), error, len(differences) - 1)


def bootstrap(difference: float, resampled: Float[np.ndarray, " samples"], examples: int) -> float:
    """A t-test whose standard error is the spread of the difference over resampled examples."""
    return _t_test(difference, float(np.std(resampled, ddof=1)), max(examples - 1, 1))


def _error(values: Sequence[float], held_out: float) -> float:
    return float(np.std(values, ddof=1) * np.sqrt(1 / len(values) + held_out))


def _t_test(difference: float, error: float, freedom: float) -> float:
    if error == 0:
        return float(difference == 0)
    return float(2 * special.stdtr(freedom, -abs(difference) / error))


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
    """Welch's test of two means. A lone score is taken as exact; two lone ones have no test.

    With two runs against many, Welch's test alone rejects too often. So the p-value is never
    let fall below that of Student's test, which is exact for identical systems.
    """
    if len(first) < 2:
        first, second = second, first
    if len(first) < 2:
        return None
    difference = float(np.mean(first) - np.mean(second))
    if len(second) < 2 or np.ptp(first) == np.ptp(second) == 0:
        return _t_test(difference, _error(first, 0), len(first) - 1)
    moments = [(np.mean(each), np.std(each, ddof=1), len(each)) for each in (first, second)]
    return max(
        float(stats.ttest_ind_from_stats(*moments[0], *moments[1], equal_var=pooled).pvalue)
        for pooled in (False, True)
    )


def holm(p_values: Sequence[float | None], unseen: int = 0) -> list[float | None]:
    """Holm's correction for multiple comparisons. None stands for a test that was not made.

    `unseen` counts further comparisons from which these were picked after seeing the scores.
    """
    made = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(made):
        highest = adjusted[index] = min(1.0, max(highest, p * (len(made) + unseen - rank)))
    return adjusted
