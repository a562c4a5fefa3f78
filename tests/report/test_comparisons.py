"""The tests between systems: their level and power, and agreement with SciPy and scikit-learn."""

import numpy as np
import pytest
from made_up import sentences, system, trial
from scipy import stats
from sklearn.metrics import f1_score, log_loss

from rntn import parse_trees
from rntn.data.sst import to_binary
from rntn.reports.comparisons import compare
from rntn.reports.systems import System
from rntn.reports.trials import Predicted

EXAMPLES = 400


def simulated(rng, runs, folds, split, gain=0.0):
    """Two systems, on examples of varied difficulty, whose runs vary by five points with the seed.

    Folds differ in difficulty. Their training sets overlap, so some of a system's luck is the
    same in all of them.
    """
    ease = rng.normal(size=(folds, EXAMPLES)) + rng.normal(0, 0.3, (folds, 1))
    ease[:] = ease[0] if split == "test" else ease
    pair = []
    for count, skill in zip(runs, (gain, 0), strict=True):
        skill += rng.normal(0, 0.15 / np.sqrt(count * (folds - 1))) if folds > 1 else 0
        trials = []
        for fold, seed in np.ndindex(folds, count):
            right = ease[fold] + skill + rng.normal(0, 0.15) + rng.normal(0, 0.5, EXAMPLES) > 0
            trees = sentences(EXAMPLES, EXAMPLES * fold * (split == "dev"))
            config = {"seed": seed, "split": {"name": "kfold", "k": max(folds, 2), "fold": fold}}
            predictions = {split: (trees, np.eye(5)[4 * right])}
            trials.append(
                Predicted(predictions, config, {split: {"fine_root": 100 * right.mean()}})
            )
        pair.append(System(str(len(pair)), trials))
    return compare([tuple(pair)], split, "fine_root")[0]


def share_significant(repeats, *design):
    rng = np.random.default_rng(0)
    return np.mean([simulated(rng, *design).significant for _ in range(repeats)])


IDENTICAL = [
    *((runs, 1, "test") for runs in [(1, 1), (1, 5), (2, 2), (2, 5), (3, 3), (5, 5)]),
    ((1, 1), 5, "dev"),
    ((2, 2), 3, "test"),
]


@pytest.mark.parametrize("design", IDENTICAL, ids=str)
def test_at_most_one_in_twenty_identical_systems_are_called_different(design):
    # The rate is nearest to its limit with several seeds in one fold, so those need most repeats.
    runs, folds, _ = design
    assert share_significant(500 if folds == 1 and 1 not in runs else 150, *design) <= 0.05


@pytest.mark.parametrize("design", [((3, 3), 1, "test"), ((1, 1), 5, "dev")], ids=str)
def test_a_gain_of_four_times_the_spread_of_seeds_is_mostly_found(design):
    assert share_significant(40, *design, 0.6) >= 0.7


def test_comparisons_agree_with_scipy_and_are_corrected():
    a, b = [71, 72, 73, 74, 75, 76], [50, 53, 52, 51, 49, 55]
    pair = system("a", *a), system("b", *b)
    [alone] = compare([pair], "test", "fine_root")
    assert alone.difference == pytest.approx(np.mean(a) - np.mean(b))
    assert alone.wilcoxon == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert alone.welch == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert alone.significant
    corrected, same = compare([pair, (pair[0], pair[0])], "test", "fine_root")
    assert corrected.mcnemar == pytest.approx(2 * alone.mcnemar)
    assert not same.significant


def test_a_difference_that_one_lucky_seed_made_is_not_significant():
    [found] = compare([(system("a", 50, 50, 99), system("b", 50, 51, 49))], "test", "fine_root")
    assert found.mcnemar < 0.001
    assert not found.significant


def test_one_run_decides_only_if_its_method_has_no_seed():
    def linear(right):
        return System("linear", [Predicted.of(trial(right).splits, {"classifier": "nb"})])

    many = system("many", 90, 91, 92)
    rivals = [linear(10), system("one", 10), system("ensemble", 10, 11).ensemble()]
    found = compare(
        [*((many, each) for each in rivals), (linear(90), linear(10))], "dev", "fine_root"
    )
    assert [each.significant for each in found] == [True, False, False, True]


def over_folds(name, rights):
    runs = [
        trial(right, sentences(first=100 * k), seed=seed, split__name="kfold", split__fold=k)
        for k, seeds in rights.items()
        for seed, right in enumerate(seeds)
    ]
    return System(name, runs)


def test_a_steady_gain_over_folds_shows_however_the_folds_differ():
    base, gains = [20, 80, 45, 60, 30], np.array([4, 5, 4, 6, 5])
    first = over_folds("a", {k: [base[k] + gains[k]] for k in range(5)} | {7: [99]})
    second = over_folds("b", {k: [base[k] - 1, base[k] + 1] for k in reversed(range(5))})
    [found] = compare([(first, second)], "dev", "fine_root")
    t = gains.mean() / np.sqrt((1 / 5 + 1 / 4) * gains.var(ddof=1))
    assert found.difference == pytest.approx(gains.mean())
    assert found.corrected_t == pytest.approx(2 * stats.t.sf(t, 4))
    assert found.significant


def test_more_seeds_in_each_fold_do_not_narrow_the_interval():
    means = [20, 80, 45, 60, 30]
    half = stats.t.isf(0.025, 4) * np.sqrt((1 / 5 + 1 / 4) * np.var(means, ddof=1))
    found = over_folds("a", {k: [x - 1, x, x + 1] for k, x in enumerate(means)})
    assert found.summary("dev", "fine_root")[2:] == pytest.approx((47 - half, 47 + half))


def test_two_class_and_five_class_models_meet_on_binary_roots():
    trees = parse_trees("(4 a)\n(2 b)\n(0 c)")
    five = Predicted.of({"test": (trees, np.eye(5)[[4, 0, 0]])}, {})
    two = Predicted.of({"test": (to_binary(trees), np.eye(2)[[1, 1]])}, {})
    pair = System("five", [five]), System("two", [two])
    assert compare([pair], "test", "binary_root")[0].difference == 50
    assert compare([pair], "test", "fine_root") == []


def test_systems_that_were_asked_other_questions_are_not_compared():
    for trees in (sentences(first=100), sentences().with_labels(np.arange(100) % 5)):
        other = System("b", [trial(trees=trees)])
        assert compare([(system("a", 50), other)], "test", "fine_root") == []


def test_an_ensemble_needs_the_same_trees():
    assert system("a", 10, 60, 90).ensemble().scores("test", "fine_root") == [60]
    assert system("a", 10).ensemble() is None
    assert System("a", [trial(), trial(trees=sentences(first=1))]).ensemble() is None


def regressor(gold, *predictions):
    trees = sentences(len(gold)).with_labels(np.full(len(gold), -1)).with_features(target=gold)
    seeds = [{"seed": seed} if predictions[1:] else {} for seed in range(len(predictions))]
    runs = [{"test": (trees, each[:, None])} for each in predictions]
    return System("regressor", list(map(Predicted.of, runs, seeds, strict=True)))


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("pearson", lambda a, b: stats.pearsonr(a, b).statistic),
        ("spearman", lambda a, b: stats.spearmanr(a, b).statistic),
        ("mse", lambda a, b: np.mean((a - b) ** 2)),
    ],
)
def test_real_valued_metrics_are_compared_and_ensembled(metric, reference):
    rng = np.random.default_rng(0)
    gold = rng.normal(size=500).astype(np.float32)
    good, poor = (gold + rng.normal(0, noise, (3, 500)) for noise in (0.5, 0.8))
    pair = regressor(gold, *good), regressor(gold, *poor)
    [found] = compare([pair], "test", metric)
    expected = np.mean(
        [reference(gold, a) - reference(gold, b) for a, b in zip(good, poor, strict=True)]
    )
    assert found.difference == pytest.approx(expected, abs=1e-6)
    assert found.ahead and found.significant and found.bootstrap < 0.001
    [ensembled] = pair[0].ensemble().scores("test", metric)
    assert ensembled == pytest.approx(reference(gold, good.mean(0)), abs=1e-6)


def test_the_bootstrap_of_a_mean_agrees_with_the_paired_t_test():
    rng = np.random.default_rng(1)
    gold = rng.normal(size=5000).astype(np.float32)
    shared = gold + rng.normal(size=5000)
    a, b = shared + rng.normal(0, 0.1, 5000), shared + rng.normal(0, 0.13, 5000)
    [found] = compare([(regressor(gold, a), regressor(gold, b))], "test", "mse")
    expected = stats.ttest_rel((a - gold) ** 2, (b - gold) ** 2).statistic
    assert stats.norm.isf(found.bootstrap / 2) == pytest.approx(abs(expected), rel=0.15)


def test_macro_f1_and_the_loss_are_tested_over_examples_unless_a_task_means_something_else():
    rng = np.random.default_rng(0)
    trees = sentences(300).with_labels(gold := rng.choice(3, 300, p=[0.7, 0.2, 0.1]))
    good, poor = (np.array([rng.dirichlet(1 + n * np.eye(3)[y]) for y in gold]) for n in (3, 1))
    runs = [Predicted.of({"test": (trees, each)}, {}) for each in (good, poor)]
    for metric, reference in {
        "macro_f1": lambda p: 100 * f1_score(gold, p.argmax(1), average="macro"),
        "loss": lambda p: log_loss(gold, p),
    }.items():
        [found] = compare([tuple(System("", [run]) for run in runs)], "test", metric)
        assert found.difference == pytest.approx(reference(good) - reference(poor))
        assert found.ahead and found.significant
    runs[0].metrics["test"]["macro_f1"] /= 100
    runs[1].metrics["test"]["macro_f1"] /= 100
    [found] = compare([tuple(System("", [run]) for run in runs)], "test", "macro_f1")
    assert found.verdict == "undecided: no test"
