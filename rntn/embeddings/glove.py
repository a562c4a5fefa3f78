"""GloVe (Pennington et al. 2014): minimise ½ Σ f(x_ij) (w_i·c_j + b_i + b'_j - log x_ij)².

The frequent words' corner of the matrix is full enough to run as dense tiles. The rest runs as
strips: one word against a few of its more frequent partners. The counts are symmetric, so one
triangle is kept, and each of its cells is fitted both ways round.
"""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.sparse import csr_array

from rntn.embeddings.counts import unordered_pairs
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.sparse_adagrad import (
    Block,
    Parts,
    Tables,
    Trainer,
    adagrad_step,
    compiled,
    products,
    table,
)
from rntn.text.corpus import Corpus

log = logging.getLogger(__name__)

STRIP = 16
MAX_CORNER = 2**15
DENSE = 0.05
"""The share of full cells at which a tile costs no more than strips."""


class Patches(NamedTuple):
    """Rectangles of the matrix, all of one shape. An empty cell has the count 0."""

    rows: Int[Array, "patches height"]
    columns: Int[Array, "patches width"]
    counts: Float[Array, "patches height width"]


def trainer(corpus: Corpus, settings: EmbeddingSettings, start: np.ndarray) -> Trainer:
    rng = np.random.default_rng([settings.seed, 1])
    lower = unordered_pairs(corpus, settings.window, harmonic=True)
    cells = 2 * lower.nnz - np.count_nonzero(lower.diagonal())
    log.info(f"{cells:,} cells of co-occurrence counts")
    kinds = [kind for kind in patches(lower, rng) if len(kind.rows)]
    cells_a_patch = cells / sum(len(kind.rows) for kind in kinds)  # Right for a whole epoch.

    def block(
        kind: Patches, shape: tuple[int, int], chosen: np.ndarray, tables: Tables, rate: float
    ) -> tuple[Tables, float, float]:
        order = np.full(shape, -1, np.int32)
        order.flat[: len(chosen)] = chosen
        steps = -(-len(chosen) // shape[1])
        tables, loss = compiled(_steps)(tables, kind, order, steps, rate, settings.x_max)
        return tables, float(loss), cells_a_patch * len(chosen)

    def epoch(rng: np.random.Generator) -> Sequence[Block]:
        timed = []
        for kind in kinds:
            size, height = kind.rows.shape
            a_step = 1 if height > 1 else int(np.clip(size // 500, 1, 32))
            steps = int(np.clip(size // a_step // 128, 8, 64))
            shares = np.array_split(rng.permutation(size), -(-size // (steps * a_step)))
            timed += [
                ((at + 0.5) / len(shares), partial(block, kind, (steps, a_step), share))
                for at, share in enumerate(shares)
            ]
        return [block for _, block in sorted(timed, key=lambda pair: pair[0])]

    # The result is the sum of the two tables, so that is what equals `start`.
    apart = (rng.random(start.shape, np.float32) - 0.5) / settings.dim
    first, second = (
        table(np.pad(start / 2 + half, ((0, 0), (0, 2))), 0.2) for half in (apart, -apart)
    )
    return Trainer(
        start=(first, second),
        blocks=epoch,
        # AdaGrad's first steps are its longest, and the noise that they add is slow to fade.
        rate=lambda done: settings.lr * min(1, 0.05 + 10 * done) * (1 - 0.3 * done),
        blocks_a_round=max(1, len(start) // 3000),
        vectors=lambda tables: np.add(tables[0].rows, tables[1].rows)[:, :-2],
    )


def weight(counts: Array, x_max: float | Array) -> Array:
    """f(x) = min(1, (x / x_max)^¾)."""
    root = jnp.sqrt(jnp.minimum(counts / x_max, 1))
    return root * jnp.sqrt(root)


def cost(patches: Patches, x_max: float | Array, words: Parts, contexts: Parts) -> Float[Array, ""]:
    """The cost of the patches and their mirror images, from their rows' and columns' vectors."""
    # A word beside itself is its own mirror image: one cell, with both counts.
    own = patches.rows[:, :, None] == patches.columns[:, None]
    counts = jnp.where(own, 2 * patches.counts, patches.counts)
    weights = weight(counts, x_max) * jnp.where(own, 0.5, 1)
    target = jnp.log(jnp.where(counts > 0, counts, 1))
    # (w, b, 1) · (c, 1, b') adds the biases within the one product.
    from_end = np.arange(words[0].shape[-1])[::-1]
    w = [jnp.where(from_end == 0, 1, part) for part in words]
    c = [jnp.where(from_end == 1, 1, part) for part in contexts]
    errors = products(w[0], c[1]) - target, products(c[0], w[1]) - target
    return jnp.sum(weights * (errors[0] ** 2 + errors[1] ** 2)) / 2


def _steps(
    tables: Tables, kind: Patches, order: Array, steps: int, rate: Array, x_max: Array
) -> tuple[Tables, Array]:
    def step(at: Array, state: tuple[Tables, Array]) -> tuple[Tables, Array]:
        rows, columns, counts = (field[order[at]] for field in kind)
        batch = Patches(rows, columns, counts * (order[at] >= 0)[:, None, None])
        ids = [rows, columns]
        tables, loss = adagrad_step(state[0], (ids, ids), partial(cost, batch, x_max), rate)
        return tables, state[1] + loss

    return jax.lax.fori_loop(0, steps, step, (tables, jnp.zeros(())))


def patches(lower: csr_array, rng: np.random.Generator) -> tuple[Patches, Patches]:
    """Tiles and strips that between them hold each cell of a lower triangle once."""
    edges = np.arange(0, min(lower.shape[0], MAX_CORNER) + 1, 256)
    density = np.diff(lower.indptr[edges]) / np.diff(edges**2 / 2)
    corner = int(edges[np.append(density >= DENSE, False).argmin()])
    corner = corner if corner >= 1024 else 0  # With few tiles, a word would get few steps.
    return _tiles(lower, corner, rng), _strips(lower, corner)


def _tiles(lower: csr_array, corner: int, rng: np.random.Generator) -> Patches:
    side = 128 if corner >= 4096 else 64
    # With the words shuffled, every tile is a fair sample of the corner.
    words = rng.permutation(corner).astype(np.int32)
    band, place = np.divmod(np.argsort(words), side)
    row_bands, column_bands = np.tril_indices(corner // side)
    counts = np.zeros((len(row_bands), side, side), np.float32)
    for row in range(corner):
        cells = slice(lower.indptr[row], lower.indptr[row + 1])
        i, j, others = band[row], band[lower.indices[cells]], place[lower.indices[cells]]
        below = ((i * (i + 1) // 2 + j) * side + place[row]) * side + others
        mirrored = ((j * (j + 1) // 2 + i) * side + others) * side + place[row]
        counts.put(np.where(i >= j, below, mirrored), lower.data[cells])
    bands = words.reshape(-1, side)
    return Patches(*jax.device_put((bands[row_bands], bands[column_bands], counts)))


def _strips(lower: csr_array, corner: int) -> Patches:
    bounds = lower.indptr[corner:]
    strips = -(-np.diff(bounds) // STRIP)
    rows = np.arange(corner, lower.shape[0], dtype=np.int32).repeat(strips)
    columns = np.zeros((len(rows), STRIP), np.int32)
    counts = np.zeros((len(rows), 1, STRIP), np.float32)
    # A word's cells are dealt out in turn, so that each strip has frequent and rare partners.
    first = (bounds[:-1] - (strips.cumsum() - strips)).repeat(strips) + np.arange(len(rows))
    stride, stop = strips.repeat(strips), bounds[1:].repeat(strips)
    for slot in range(STRIP):
        cells = first + slot * stride
        columns[:, slot] = lower.indices.take(cells, mode="clip")
        counts[:, 0, slot] = lower.data.take(cells, mode="clip") * (cells < stop)
    return Patches(*jax.device_put((rows[:, None], columns, counts)))
