"""Counts of pairs of words, as a sparse matrix that spills to disk when it is large."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from functools import partial, reduce
from itertools import pairwise
from threading import Event
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped
from scipy.sparse import csr_array

from rntn.progress import progress
from rntn.text.corpus import LINE_END, Corpus
from rntn.text.spill import collected, loaded

CELL = np.dtype([("column", np.int32), ("count", np.float32)])

_PAIRS_A_BLOCK = 2**22
_CELLS_A_BAND = 2**20


class PairCounts(NamedTuple):
    """A square matrix in compressed sparse rows, which is read a band of rows at a time."""

    bounds: Int[np.ndarray, " words+1"]
    """Where each row's cells start."""
    cells: Shaped[np.ndarray, " cells"]
    """Of the type `CELL`."""

    @property
    def words(self) -> int:
        return len(self.bounds) - 1

    def rows(self, start: int, stop: int) -> csr_array:
        cells = loaded(self.cells[self.bounds[start] : self.bounds[stop]])
        bounds = self.bounds[start : stop + 1] - self.bounds[start]
        bounds = bounds.astype(np.int32 if len(cells) < 2**31 else np.int64)
        arrays = cells["count"].copy(), cells["column"].copy(), bounds
        return csr_array(arrays, (stop - start, self.words))

    def plus(self, other: "PairCounts") -> "PairCounts":
        bounds = np.zeros_like(self.bounds)

        def sums() -> Iterator[np.ndarray]:
            for start, stop in bands(self.bounds + other.bounds):
                band = self.rows(start, stop) + other.rows(start, stop)
                bounds[start : stop + 1] = bounds[start] + band.indptr
                yield cells_of(band.indices, band.data)

        return PairCounts(bounds, collected(sums(), CELL))


def cells_of(columns: Int[np.ndarray, " n"], counts: Float[np.ndarray, " n"]) -> np.ndarray:
    cells = np.empty(len(columns), CELL)
    cells["column"], cells["count"] = columns, counts
    return cells


def bands(bounds: Int[np.ndarray, " words+1"], first: int = 0) -> Iterator[tuple[int, int]]:
    """The rows from `first` on, as ranges whose cells fit in memory."""
    inner = bounds.searchsorted(np.arange(bounds[first], bounds[-1], _CELLS_A_BAND)[1:])
    return pairwise(sorted({first, *inner.tolist(), len(bounds) - 1}))


def unordered_pairs(corpus: Corpus, window: int, harmonic: bool) -> PairCounts:
    """Each pair within `window` on a line, counted once, in the rarer word's row."""
    weights = (1 / np.arange(1, window + 1) if harmonic else np.ones(window)).astype(np.float32)
    return count_pairs(
        corpus, weights, lambda left, right: (np.maximum(left, right), np.minimum(left, right))
    )


Place = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the left and right words of pairs to their rows and columns. A row of -1 drops the pair."""


def count_pairs(corpus: Corpus, weights: Float[np.ndarray, " window"], place: Place) -> PairCounts:
    """Add up `weights[k - 1]` for each pair of words that are k apart on a line.

    Blocks of the text are counted apart and added two by two, as in a merge sort. So few sums are
    held at a time, and the large ones are on disk.
    """
    size = _PAIRS_A_BLOCK // len(weights)
    starts = range(0, len(corpus.ids), size)
    count, stopped = partial(_count_block, corpus, weights, place, size), Event()

    with progress("counting pairs", len(starts)) as advance, ThreadPoolExecutor(2) as pool:

        def total(starts: range) -> PairCounts:
            if stopped.is_set():
                raise CancelledError
            if len(starts) > 1:
                return total(starts[: len(starts) // 2]).plus(total(starts[len(starts) // 2 :]))
            advance(1)
            return count(starts[0])

        shares = [share for share in (starts[::2], starts[1::2]) if share]
        try:
            # The sum of two is the same in either order, and an error in either shows at once.
            done = as_completed([pool.submit(total, share) for share in shares])
            return reduce(PairCounts.plus, (future.result() for future in done))
        finally:
            stopped.set()  # After an error or Ctrl-C, the threads must not count on to the end.


def _count_block(
    corpus: Corpus, weights: np.ndarray, place: Place, size: int, start: int
) -> PairCounts:
    """The pairs that begin in a block, found by sorting (row, column, distance) as one integer."""
    ids = loaded(corpus.ids[start : start + size + len(weights)])
    lines = np.cumsum(ids == LINE_END, dtype=np.int32)
    parts = []
    for distance in range(1, len(weights) + 1):
        right = ids[distance : distance + size]
        left = ids[: len(right)]
        linked = (lines[: len(right)] == lines[distance : distance + size]) & (left != LINE_END)
        rows, columns = place(left, right)
        key = rows.astype(np.int64) << 35
        key |= columns.astype(np.int64) << 7 | distance - 1
        parts.append(key[linked & (rows >= 0)])
    keys = np.concatenate(parts)
    parts.clear()
    keys.sort()
    values = weights.take(keys & 127)
    keys >>= 7
    new = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    keys = keys.compress(new)
    bounds = keys.searchsorted(np.arange(len(corpus.words) + 1) << 28)
    return PairCounts(bounds, cells_of(keys & 2**28 - 1, np.bincount(new.cumsum(), values)[1:]))
