import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rntn.evaluation.significance import holm, mcnemar, summarise, welch, wilcoxon


def test_summary_is_students_interval():
    values = [44.1, 45.3, 45.0, 46.2]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert summarise(values) == pytest.approx((45.15, stats.tstd(values), *interval))
    assert summarise([3.0]) == (3.0, None, None, None)


def test_mcnemar_is_exact_for_one_answer_a_sentence():
    # 1 against 9 discordant pairs: 2 * (1 + 10) / 2**10.
    assert mcnemar(np.array([1.0] * 9 + [-1] + [0] * 50)) == pytest.approx(22 / 1024)
    assert mcnemar(np.zeros(5)) == 1


def test_mcnemar_keeps_its_level_when_the_phrases_of_a_sentence_agree():
    rng = np.random.default_rng(0)
    nulls = rng.choice([-1, 0, 1], (1000, 200)) * rng.integers(1, 30, (1000, 200))
    assert 0.03 < np.mean([mcnemar(each) < 0.05 for each in nulls]) < 0.07


def test_wilcoxon_cannot_reach_significance_with_five_pairs():
    assert wilcoxon([2, 4, 6, 8, 10], [1, 2, 3, 4, 5]) == pytest.approx(2 / 2**5)
    assert wilcoxon([0.1 + 0.2, 1], [0.3, 1]) == 1


def test_welch_agrees_with_scipy_and_takes_a_lone_score_as_exact():
    a, b = [45.1, 44.2, 46.0], [43.0, 43.9, 42.5, 44.4]
    assert welch(a, b) == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert welch([41.0], a) == pytest.approx(stats.ttest_1samp(a, 41).pvalue)
    assert welch([1.0], [2.0]) is None
    assert welch([1.0, 1.0], [1.0, 1.0]) == 1


def test_holm_by_hand():
    assert holm([0.04, None, 0.01, 0.03]) == pytest.approx([0.06, None, 0.03, 0.06])


@given(st.lists(st.floats(0, 1), max_size=8))
def test_holm_lies_between_no_correction_and_bonferroni(p_values):
    for p, corrected in zip(p_values, holm(p_values), strict=True):
        assert p <= corrected <= min(1, p * len(p_values))
