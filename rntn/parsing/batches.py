"""Sentences of about the same length, padded to one of a few shapes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from rntn.trees.trees import ranges

# Each width is compiled once, when first met.
WIDTHS = (12, 20, 28, 40, 64, 128)
LONGEST = WIDTHS[-1]

Spans = Int[np.ndarray, "spans 2"]
"""Each row is a phrase's first word, counted through all the sentences, and its length."""


class SentenceBatch(NamedTuple):
    sentences: Int[np.ndarray, " filled"]
    """Which sentence each column holds. Columns after those are one-word padding."""
    features: Int[np.ndarray, "word batch feature"]
    lengths: Int[np.ndarray, " batch"]
    marked: Bool[np.ndarray, "length start batch"]
    """A chart that is true at the given spans."""


def batches(
    features: Int[np.ndarray, "words feature"],
    lengths: Int[np.ndarray, " sentences"],
    longest_first: Int[np.ndarray, " chosen"],
    spans: Spans,
    batch_words: int,
) -> Iterator[SentenceBatch]:
    """Cut sentences, whose features lie end to end, into batches of about `batch_words` places."""
    bounds = np.concatenate([[0], np.cumsum(lengths)])
    spans = spans[spans[:, 1] <= LONGEST]
    spans = spans[np.argsort(spans[:, 0])]
    span_bounds = np.searchsorted(spans[:, 0], bounds)
    while len(longest_first):
        width = next(width for width in WIDTHS if width >= lengths[longest_first[0]])
        columns = max(batch_words // width, 1)
        chosen, longest_first = longest_first[:columns], longest_first[columns:]
        padding = (0, columns - len(chosen))
        sizes = np.pad(lengths[chosen], padding, constant_values=1).astype(np.int32)
        words = np.pad(bounds[chosen], padding) + np.minimum(np.arange(width)[:, None], sizes - 1)

        counts = span_bounds[chosen + 1] - span_bounds[chosen]
        start, length = spans[ranges(span_bounds[chosen], counts)].T
        column = np.repeat(np.arange(len(chosen)), counts)
        marked = np.zeros((LONGEST, width, columns), bool)
        marked[length - 1, start - bounds[chosen[column]], column] = True
        yield SentenceBatch(chosen, features[words], sizes, marked[:width].copy())
