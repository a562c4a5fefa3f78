"""The paper's analyses of what a model composes: contrast, negation and extreme phrases."""

import numpy as np
from jaxtyping import Bool, Float, Int

from rntn.errors import InputError
from rntn.tasks.accuracy import Outcome
from rntn.text.normal import normalise
from rntn.trees.trees import UNLABELLED, Trees

PROBES = ("x_but_y", "negated_positive", "negated_negative")
NEGATORS = frozenset({"not", "n't", "no", "never", "hardly"})

_NEUTRAL = 2
Probabilities = Float[np.ndarray, "nodes 5"]


def probe_outcomes(trees: Trees, probabilities: Probabilities) -> dict[str, Outcome]:
    """For each probe: which nodes are cases of it, and which of them the model got right."""
    if probabilities.shape[1] != 5:
        raise InputError("the probes need five classes, from very negative to very positive")
    found = x_but_y(trees, probabilities), *negation(trees, probabilities)
    return dict(zip(PROBES, found, strict=True))


def x_but_y(trees: Trees, probabilities: Probabilities) -> Outcome:
    """Nodes `((X but) Y)` that are not neutral, where X and Y differ in polarity.

    A polarity is negative, neutral or positive. A case is right when X, Y and the whole all are.
    """
    left, y = trees.children
    x, but = trees.children[:, left]
    shaped = ~trees.is_leaf & ~trees.is_leaf[left] & trees.is_leaf[but]
    shaped &= _ends_in(trees, frozenset({"but"}))[but]
    gold, labelled = _polarity(trees.labels), trees.labels != UNLABELLED
    cases = shaped & labelled & labelled[x] & labelled[y] & (gold != 0) & (gold[x] != gold[y])
    right = _polarity(probabilities.argmax(1)) == gold
    return cases, right & right[x] & right[y]


def negation(trees: Trees, probabilities: Probabilities) -> tuple[Outcome, Outcome]:
    """Nodes `(N X)` where N is one or two words that end in a negator, such as `is n't`.

    A negated positive has a positive X in a negative whole, and is right when both are predicted
    so. A negated negative has a negative X in a whole that is labelled higher, and is right when
    the whole gets less probability of being negative than X does.
    """
    negator, x = trees.children
    labelled = trees.labels != UNLABELLED
    negated = ~trees.is_leaf & labelled & labelled[x]
    negated &= (trees.lengths[negator] <= 2) & _ends_in(trees, NEGATORS)[negator]
    gold, predicted = _polarity(trees.labels), _polarity(probabilities.argmax(1))
    negativity = probabilities[:, :_NEUTRAL].sum(1)
    return (
        (negated & (gold[x] > 0) & (gold < 0), (predicted[x] > 0) & (predicted < 0)),
        (negated & (gold[x] < 0) & (trees.labels > trees.labels[x]), negativity < negativity[x]),
    )


def extreme_phrases(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"], length: int, count: int = 5
) -> tuple[list[str], list[str]]:
    """The distinct phrases of `length` words with the highest, and the lowest, expected class."""
    nodes = np.flatnonzero(trees.lengths == length)
    expected = probabilities[nodes] @ np.arange(probabilities.shape[1])
    ascending = nodes[np.argsort(expected, kind="stable")].tolist()
    phrases = list(dict.fromkeys(" ".join(map(normalise, trees.phrase(n))) for n in ascending))
    return phrases[::-1][:count], phrases[:count]


def _polarity(labels: Int[np.ndarray, " nodes"]) -> Int[np.ndarray, " nodes"]:
    return np.sign(labels - _NEUTRAL)


def _ends_in(trees: Trees, words: frozenset[str]) -> Bool[np.ndarray, " nodes"]:
    spellings = {word for word in set(trees.words) if normalise(word) in words}
    matches = np.array([word in spellings for word in trees.words])
    return matches[trees.starts + trees.lengths - 1]
