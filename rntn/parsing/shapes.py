"""Trees from the parser's choices of split, and larger trees from smaller ones."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from rntn.errors import InputError
from rntn.trees.trees import Trees


def follow_splits(
    best: Float[np.ndarray, "length start batch"],
    sentences: Int[np.ndarray, "4 filled"],
    out: Int[np.ndarray, " nodes"],
) -> None:
    """Write the `Trees.lengths` of a batch's best trees into `out`, from the roots downwards.

    `best` is the score of each span's best tree. `sentences` has each one's length, start and
    column, and its root's place in `out`.
    """
    (_, starts, columns), cells, spans = best.shape, best.ravel(), sentences
    while True:
        out[spans[3]] = spans[0]
        length, start, column, node = spans[:, spans[0] > 1]
        if not len(length):
            return
        # A short span repeats its last split, and `argmax` takes the first of equals.
        cuts = np.minimum(np.arange(1, length.max())[:, None], length - 1)
        first = (start - starts) * columns + column
        lefts = cells[first + cuts * (starts * columns)]
        rights = cells[first + length * (starts * columns) + cuts * ((1 - starts) * columns)]
        left = (lefts + rights).argmax(axis=0) + 1
        right = length - left
        spans = np.concatenate(
            [[left, start, column, node - 2 * right], [right, start + left, column, node - 1]],
            axis=1,
        )


def join(parts: Trees, counts: Int[np.ndarray, " groups"] | Sequence[int]) -> Trees:
    """One tree for each run of `counts[i]` trees: a balanced tree with those as its leaves."""
    if len(counts) == len(parts):
        return parts
    if parts.has_pairs:
        raise InputError("pairs of sentences cannot be joined into larger trees")
    words = np.concatenate([[0], np.cumsum(parts.lengths[parts.roots])]).tolist()
    places, lengths = [], []

    def add_joints(first: int, stop: int) -> None:
        if stop - first > 1:
            middle = (first + stop + 1) // 2
            add_joints(first, middle)
            add_joints(middle, stop)
            places.append(parts.offsets[stop])
            lengths.append(words[stop] - words[first])

    stops = np.cumsum(counts)
    for count, stop in zip(counts, stops.tolist(), strict=True):
        add_joints(stop - count, stop)
    return parts.with_nodes(np.array(places), np.array(lengths))
