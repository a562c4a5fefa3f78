"""A triangle of counts, cut into small rectangles for GloVe and shuffled.

The frequent words' corner of the matrix is full enough to be dense tiles. The rest becomes strips:
one word against a few of its more frequent partners.
"""

from collections.abc import Iterator

import numpy as np

from rntn.embeddings.pairs import PairCounts, bands
from rntn.text.spill import collected, loaded, shuffled

STRIP = 16
MAX_CORNER = 2**15
DENSE = 0.05
"""The share of full cells at which a tile costs no more than strips."""


def patches(lower: PairCounts, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Tiles and strips that between them hold each cell of a lower triangle once.

    Each is a record of `rows`, `columns` and `counts`. An empty cell has the count 0.
    """
    edges = np.arange(0, min(lower.words, MAX_CORNER) + 1, 256)
    density = np.diff(lower.bounds[edges]) / np.diff(edges**2 / 2)
    corner = int(edges[np.append(density >= DENSE, False).argmin()])
    corner = corner if corner >= 1024 else 0  # With few tiles, a word would get few steps.
    side = 128 if corner >= 4096 else 64
    # With the words shuffled, every tile is a fair sample of the corner.
    groups = rng.permutation(corner).reshape(-1, side)
    strips = (_strips(lower, *band) for band in bands(lower.bounds, corner))
    return (
        collected(_tiles(lower, groups, rng), _patch(side, side)),
        shuffled(strips, _patch(1, STRIP), rng),
    )


def _patch(height: int, width: int) -> np.dtype:
    return np.dtype(
        [("rows", "i4", (height,)), ("columns", "i4", (width,)), ("counts", "f4", (height, width))]
    )


def _tiles(lower: PairCounts, groups: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """A tile for each pair of groups of words, in random order."""
    size, side = groups.shape
    group, place = np.divmod(np.argsort(groups.ravel()), side)

    def against_all(words: np.ndarray) -> np.ndarray:
        counts = np.zeros((size, side, side), np.float32)
        for at, word in enumerate(words):
            cells = loaded(lower.cells[lower.bounds[word] : lower.bounds[word + 1]])
            counts[group[cells["column"]], at, place[cells["column"]]] = cells["count"]
        return counts.ravel()

    # A pair's count is in the rarer word's row, and that word may be in either group.
    halves = collected(map(against_all, groups), np.float32).reshape(size, size, side, side)
    for i, j in rng.permutation(np.transpose(np.tril_indices(size))):
        counts = loaded(halves[i, j]) + (loaded(halves[j, i]).T if i != j else 0)
        yield np.array([(groups[i], groups[j], counts)], _patch(side, side))


def _strips(lower: PairCounts, start: int, stop: int) -> np.ndarray:
    band = lower.rows(start, stop)
    each = -(-np.diff(band.indptr) // STRIP)
    strips = np.empty(each.sum(), _patch(1, STRIP))
    strips["rows"][:, 0] = np.arange(start, stop).repeat(each)
    # A word's cells are dealt out in turn, so that each strip has frequent and rare partners.
    first = (band.indptr[:-1] - (each.cumsum() - each)).repeat(each) + np.arange(len(strips))
    cells = first[:, None] + np.arange(STRIP) * each.repeat(each)[:, None]
    filled = cells < band.indptr[1:].repeat(each)[:, None]
    strips["columns"] = band.indices.take(cells, mode="clip")
    strips["counts"][:, 0] = band.data.take(cells, mode="clip") * filled
    return strips
