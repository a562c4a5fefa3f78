"""A small synthetic treebank, made by a seeded grammar, in which word order decides the label.

Intensifiers strengthen a phrase, negation turns it round, and in "X but Y" the second clause wins.
No person labelled it, and it says nothing about real language.
"""

import random
from typing import NamedTuple

import numpy as np

from rntn.trees.pairs import paired
from rntn.trees.ptb import parse_trees
from rntn.trees.trees import Trees

SIZES = {"train": 1200, "dev": 200, "test": 300}

_ADJECTIVES = {
    -2: ["awful", "dreadful", "terrible", "unbearable"],
    -1: ["bad", "dull", "weak", "clumsy", "slow", "bland"],
    0: ["long", "recent", "french", "familiar"],
    1: ["good", "funny", "witty", "warm", "clever", "charming"],
    2: ["superb", "brilliant", "wonderful", "stunning"],
}
_NOUNS = ["movie", "plot", "cast", "script", "ending", "music", "acting", "story"]


class _Phrase(NamedTuple):
    text: str
    sentiment: int


def sample_treebank() -> dict[str, Trees]:
    """`train`, `dev` and `test` trees in five classes; no sentence occurs twice."""
    rng = random.Random(2013)
    sentences: dict[str, None] = {}
    while len(sentences) < sum(SIZES.values()):
        sentences[_sentence(rng).text] = None
    lines = list(sentences)
    rng.shuffle(lines)
    return {
        split: parse_trees([lines.pop() for _ in range(size)], "sample")
        for split, size in SIZES.items()
    }


def sample_pairs() -> dict[str, Trees]:
    """Each sentence with the next. The score is 5, less the difference between their classes."""

    def pairs(first: Trees) -> Trees:
        second = first.select(np.roll(np.arange(len(first)), -1))
        gap = np.abs(first.labels[first.roots] - second.labels[second.roots])
        bare = (each.with_labels(np.full_like(each.labels, -1)) for each in (first, second))
        return paired(next(bare), next(bare), targets=5.0 - gap)

    return {split: pairs(trees) for split, trees in sample_treebank().items()}


def _sentence(rng: random.Random) -> _Phrase:
    body = _clause(rng)
    if rng.random() < 0.5:
        first = _join(body, _word("but"), body.sentiment)
        second = _clause(rng)
        body = _join(first, second, second.sentiment)
    return _join(body, _word("."), body.sentiment)


def _clause(rng: random.Random) -> _Phrase:
    subject = _join(_word(rng.choice(["the", "this"])), _word(rng.choice(_NOUNS)), 0)
    quality = _quality(rng)
    predicate = _join(_word(rng.choice(["is", "was", "seems"])), quality, quality.sentiment)
    return _join(subject, predicate, predicate.sentiment)


def _quality(rng: random.Random) -> _Phrase:
    [sentiment] = rng.choices(list(_ADJECTIVES), weights=[1, 3, 1, 3, 1])
    phrase = _word(rng.choice(_ADJECTIVES[sentiment]), sentiment)
    sign = (sentiment > 0) - (sentiment < 0)
    if rng.random() < 0.35:
        phrase = _join(_word(rng.choice(["very", "really", "extremely"])), phrase, 2 * sign)
    if rng.random() < 0.4:
        phrase = _join(_word(rng.choice(["not", "never", "hardly"])), phrase, -sign)
    return phrase


def _word(word: str, sentiment: int = 0) -> _Phrase:
    return _Phrase(f"({sentiment + 2} {word})", sentiment)


def _join(left: _Phrase, right: _Phrase, sentiment: int) -> _Phrase:
    return _Phrase(f"({sentiment + 2} {left.text} {right.text})", sentiment)
