"""Sentences laid out in the columns of a few fixed shapes, each of which is compiled once."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from rntn.trees.trees import ranges

LONGEST = 128
_TRAINING_WIDTHS = (12, 20, 28, 40, 64, LONGEST)
_PARSING_SHAPES = ((64, 32), (LONGEST, 8))

Spans = Int[np.ndarray, "spans 2"]
"""Each row is a phrase's first word, counted through all the sentences, and its length."""


class SentenceBatch(NamedTuple):
    sentences: Int[np.ndarray, " filled"]
    starts: Int[np.ndarray, " filled"]
    """Where in its column each of the sentences begins."""
    columns: Int[np.ndarray, " filled"]
    features: Int[np.ndarray, "word batch feature"]
    present: Bool[np.ndarray, "word batch"]
    marked: Bool[np.ndarray, "length start batch"]
    """A chart that is true at the given spans."""


class Sentences:
    """Sentences whose words' features lie end to end, and some of their spans."""

    def __init__(
        self,
        features: Int[np.ndarray, "words feature"],
        lengths: Int[np.ndarray, " sentences"],
        spans: Spans,
    ) -> None:
        self._features, self._lengths = features, lengths
        self._bounds = np.concatenate([[0], np.cumsum(lengths)])
        self._spans = spans[np.argsort(spans[:, 0])]
        self._span_bounds = np.searchsorted(self._spans[:, 0], self._bounds)

    def side_by_side(
        self, longest_first: Int[np.ndarray, " chosen"], batch_words: int
    ) -> Iterator[SentenceBatch]:
        """Batches of about `batch_words` places, with a column for each sentence."""
        while len(longest_first):
            width = next(w for w in _TRAINING_WIDTHS if w >= self._lengths[longest_first[0]])
            count = max(batch_words // width, 1)
            chosen, longest_first = longest_first[:count], longest_first[count:]
            columns = np.arange(len(chosen))
            yield self._batch(chosen, np.zeros_like(columns), columns, (width, count))

    def packed(self) -> Iterator[SentenceBatch]:
        """Batches whose columns hold several sentences, with an empty place between them.

        A sentence's own length decides the shape of its batch. So its arithmetic, with its
        rounding, is the same whichever sentences come with it.
        """
        kinds = np.searchsorted([width for width, _ in _PARSING_SHAPES], self._lengths)
        for kind, (width, count) in enumerate(_PARSING_SHAPES):
            places = np.array(list(_pack(self._lengths, np.flatnonzero(kinds == kind), width)))
            if len(places):
                firsts = np.flatnonzero(np.diff(places[:, 2] // count)) + 1
                for chosen, starts, columns in (part.T for part in np.split(places, firsts)):
                    yield self._batch(chosen, starts, columns % count, (width, count))

    def _batch(
        self, chosen: np.ndarray, starts: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
    ) -> SentenceBatch:
        lengths, firsts = self._lengths[chosen], self._bounds[chosen]
        places = ranges(starts, lengths), np.repeat(columns, lengths)
        features = np.zeros((*shape, self._features.shape[1]), np.int32)
        features[places] = self._features[ranges(firsts, lengths)]
        present = np.zeros(shape, bool)
        present[places] = True

        counts = self._span_bounds[chosen + 1] - self._span_bounds[chosen]
        first, length = self._spans[ranges(self._span_bounds[chosen], counts)].T
        owner = np.repeat(np.arange(len(chosen)), counts)
        start = first - firsts[owner]
        inside = start + length <= lengths[owner]
        owner, marked = owner[inside], np.zeros((shape[0], *shape), bool)
        marked[length[inside] - 1, start[inside] + starts[owner], columns[owner]] = True
        return SentenceBatch(chosen, starts, columns, features, present, marked)


def _pack(lengths: np.ndarray, chosen: np.ndarray, width: int) -> Iterator[tuple[int, int, int]]:
    """Each sentence with its start and column. A column takes the longest sentence that fits."""
    piles: dict[int, list[int]] = {}
    for sentence, length in zip(chosen.tolist(), lengths[chosen].tolist(), strict=True):
        piles.setdefault(length, []).append(sentence)
    left, start, column = sorted(piles), 0, 0
    while left:
        if fitting := bisect_right(left, width - start):
            length = left[fitting - 1]
            yield piles[length].pop(), start, column
            start += length + 1
            if not piles[length]:
                del left[fitting - 1]
        else:
            start, column = 0, column + 1
