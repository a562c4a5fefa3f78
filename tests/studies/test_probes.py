import numpy as np
import pytest

from rntn import InputError, parse_trees, read_sst
from rntn.evaluation.probes import extreme_phrases, probe_outcomes
from rntn.models.ensemble import Ensemble

BUT = "(3 (1 (1 dull) (2 But)) (4 superb))"
NOT_GOOD = "(1 (2 (2 is) (2 n’t)) (3 good))"
NOT_BAD = "(2 (2 not) (1 bad))"


def marks(gold, predicted=None):
    """For each probe, whether each of its cases is right."""
    trees = parse_trees(gold)
    probabilities = np.eye(5)[parse_trees(predicted or gold).labels]
    found = probe_outcomes(trees, probabilities)
    return {name: right[cases].tolist() for name, (cases, right) in found.items() if cases.any()}


def test_each_rule_finds_its_case():
    assert marks("\n".join([BUT, NOT_GOOD, NOT_BAD])) == {
        "x_but_y": [True],
        "negated_positive": [True],
        "negated_negative": [True],
    }


@pytest.mark.parametrize(
    "tree",
    [
        "(3 (3 (3 good) (2 but)) (4 superb))",
        "(2 (1 (1 dull) (2 but)) (4 superb))",
        "(3 (1 (1 dull) (2 and)) (4 superb))",
        "(3 (1 (-1 dull) (2 but)) (4 superb))",
        "(3 (1 (1 dull) (2 (2 all) (2 but))) (4 superb))",
        "(3 (2 not) (3 good))",
        "(0 (2 not) (1 bad))",
        "(-1 (2 not) (3 good))",
        "(1 (2 (2 it) (2 (2 is) (2 not))) (3 good))",
        "(2 but)",
    ],
)
def test_near_misses_are_no_cases(tree):
    assert marks(tree) == {}


@pytest.mark.parametrize(
    ("gold", "predicted", "right"),
    [
        (BUT, "(4 (2 (0 dull) (2 but)) (3 superb))", True),
        (BUT, "(3 (1 (2 dull) (2 but)) (4 superb))", False),
        (BUT, "(1 (1 (1 dull) (2 but)) (4 superb))", False),
        (NOT_GOOD, "(1 (1 (1 is) (1 n't)) (1 good))", False),
        (NOT_BAD, "(1 (2 not) (1 bad))", False),
    ],
)
def test_a_case_needs_its_parts_right(gold, predicted, right):
    assert list(marks(gold, predicted).values()) == [[right]]


def test_probes_refuse_other_classes():
    with pytest.raises(InputError, match="five classes"):
        probe_outcomes(parse_trees("(1 a)"), np.ones((1, 2)))


def test_sst_has_the_papers_131_contrasts(real_data):
    real_data("trainDevTestTrees_PTB.zip")
    test = read_sst()["test"]
    cases, _ = probe_outcomes(test, np.eye(5)[test.labels])["x_but_y"]
    assert cases.sum() == 131


def test_extreme_phrases_are_distinct_and_ordered():
    trees = parse_trees("(2 (4 Superb) (2 (4 superb) (2 (3 good) (0 awful))))")
    assert extreme_phrases(trees, np.eye(5)[trees.labels], 1, count=2) == (
        ["superb", "good"],
        ["awful", "good"],
    )


class Constant:
    def __init__(self, *row):
        self.row, self.class_names = row, [str(at) for at in range(len(row))]

    def probabilities(self, trees):
        return np.tile(self.row, (len(trees.labels), 1))


def test_an_ensemble_averages_models_of_the_same_classes():
    ensemble = Ensemble([Constant(0.9, 0.1), Constant(0.3, 0.7)])
    np.testing.assert_allclose(ensemble.probabilities(parse_trees("(1 a)")), [[0.6, 0.4]])
    for members in ([], [Constant(0.5, 0.5), Constant(0.2, 0.3, 0.5)]):
        with pytest.raises(InputError, match="same classes"):
            Ensemble(members)
