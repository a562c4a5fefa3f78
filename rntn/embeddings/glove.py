"""GloVe (Pennington et al. 2014): minimise ½ Σ f(x_ij) (w_i·c_j + b_i + b'_j - log x_ij)².

The frequent words' corner of the matrix is full enough to run as dense tiles. The rest runs as
strips: one word against a few of its more frequent partners. The counts are symmetric, so one
triangle is kept, and each of its cells is fitted both ways round.
"""

import logging
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple
import os
K=lambda k,d: type(d)(os.environ.get(k,d))

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.sparse import csr_array

from rntn.embeddings.counts import unordered_pairs
from rntn.embeddings.descent import Block, Plan, Tables, compiled, descend, products, table
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import InputError
from rntn.text.corpus import Corpus, blocks

log = logging.getLogger(__name__)

POWER = 0.75
STRIP = 16
MAX_CORNER = 2**15


class Patches(NamedTuple):
    """Rectangles of the matrix, all of one shape. An empty cell has the count 0."""

    rows: Int[Array, "patches height"]
    columns: Int[Array, "patches width"]
    counts: Float[Array, "patches height width"]


def plan(corpus: Corpus, settings: EmbeddingSettings, start: np.ndarray) -> Plan:
    rng = np.random.default_rng([settings.seed, 1])
    lower = unordered_pairs(corpus, settings.window, harmonic=True)
    cells = 2 * lower.nnz - np.count_nonzero(lower.diagonal())
    log.info("%s cells of co-occurrence counts", f"{cells:,}")
    kinds = [jax.device_put(kind) for kind in patches(lower, rng) if len(kind.rows)]

    def block(kind: Patches, steps: int, chosen: np.ndarray, tables: Tables, done: float):
        order = np.full((steps, _a_step(kind)), -1, np.int32)
        order.flat[: len(chosen)] = chosen
        used = -(-len(chosen) // order.shape[1])
        rate = settings.lr * (1 - done*K('DEC',0.))
        tables, loss = _compiled_steps()(tables, kind, order, used, rate, settings.x_max)
        return tables, loss, cells * len(chosen) / sum(len(kind.rows) for kind in kinds)

    def epoch(rng: np.random.Generator) -> Sequence[Block]:
        work = []
        for kind in kinds:
            steps = min(32, -(-len(kind.rows) // _a_step(kind) // K('NB',128)))
            parts = -(-len(kind.rows) // (steps * _a_step(kind)))
            shares = np.array_split(rng.permutation(len(kind.rows)), parts)
            work += [((at + 0.5) / parts, partial(block, kind, steps, s)) for at, s in enumerate(shares)]
        return [block for _, block in sorted(work, key=lambda timed: timed[0])]

    def with_bias(vectors):
        return table(np.pad(vectors, ((0, 0), (0, 1))), K('A0',0.1))

    contexts = (rng.random(start.shape, np.float32) - 0.5) / settings.dim
    tables = with_bias(start), with_bias(contexts)
    return Plan(tables, epoch, max(1, len(start) // K('RND',2000)), lambda t: (np.asarray(t[0].rows) + np.asarray(t[1].rows))[:, :-1])


def weight(counts: Array, x_max: float | Array) -> Array:
    """f(x) = min(1, (x / x_max)^¾)."""
    root = jnp.sqrt(jnp.minimum(counts / x_max, 1))
    return root * jnp.sqrt(root)


def cost(
    patches: Patches,
    x_max: float | Array,
    words: Float[Array, "patches height+width dim+1"],
    contexts: Float[Array, "patches height+width dim+1"],
) -> Float[Array, ""]:
    """The cost of the patches and their mirror images. A row ends in its bias."""
    rows, columns, counts = patches
    # A word beside itself is its own mirror image: one cell, with both counts.
    own = rows[:, :, None] == columns[:, None]
    counts = jnp.where(own, 2 * counts, counts)
    weights = weight(counts, x_max) * jnp.where(own, 0.5, 1)
    target = jnp.log(jnp.where(counts > 0, counts, 1))

    def one_way(a: Array, b: Array) -> Array:
        a, b = a[:, : rows.shape[1]], b[:, rows.shape[1] :]
        fit = products(a[..., :-1], b[..., :-1]) + a[..., -1:] + b[:, None, :, -1]
        return jnp.sum(weights * (fit - target) ** 2) / 2

    return one_way(words, contexts) + one_way(contexts, words)


def _steps(tables: Tables, kind: Patches, order: Array, steps: int, rate: Array, x_max: Array):
    def step(at: Array, state: tuple[Tables, Array]) -> tuple[Tables, Array]:
        chosen = order[at]
        rows, columns, counts = (field[chosen] for field in kind)
        batch = Patches(rows, columns, counts * (chosen >= 0)[:, None, None])
        ids = jnp.concatenate([rows, columns], 1)
        tables, loss = descend(state[0], (ids, ids), partial(cost, batch, x_max), rate)
        return tables, state[1] + loss

    return jax.lax.fori_loop(0, steps, step, (tables, jnp.zeros(())))


@cache
def _compiled_steps():
    return compiled(_steps)


def _a_step(kind: Patches) -> int:
    return 1 if kind.rows.shape[1] > 1 else max(1, min(K('B',32), len(kind.rows) // 500))


def patches(lower: csr_array, rng: np.random.Generator) -> tuple[Patches, Patches]:
    """Tiles and strips that between them hold each cell of a lower triangle once."""
    edges = np.arange(0, min(lower.shape[0], MAX_CORNER) + 1, 256)
    density = np.diff(lower.indptr[edges]) / np.diff(edges**2 / 2)
    corner = int(edges[np.append(density >= K('DEN',0.05), False).argmin()])
    corner *= corner >= 1024
    return _tiles(lower, corner, rng), _strips(lower, corner)


def _tiles(lower: csr_array, corner: int, rng: np.random.Generator) -> Patches:
    side = K('T',256) if corner >= 8192 else 128 if corner >= 4096 else 64
    # Shuffled, every tile is a fair sample of the corner.
    words = rng.permutation(corner).astype(np.int32)
    band, place = np.divmod(np.argsort(words), side)
    above, beside = np.tril_indices(corner // side)
    counts = np.zeros((len(above), side, side), np.float32)
    for row in range(corner):
        cells = slice(lower.indptr[row], lower.indptr[row + 1])
        i, j, others = band[row], band[lower.indices[cells]], place[lower.indices[cells]]
        at = np.where(
            i >= j,
            ((i * (i + 1) // 2 + j) * side + place[row]) * side + others,
            ((j * (j + 1) // 2 + i) * side + others) * side + place[row],
        )
        counts.put(at, lower.data[cells])
    return Patches(words.reshape(-1, side)[above], words.reshape(-1, side)[beside], counts)


def _strips(lower: csr_array, corner: int) -> Patches:
    bounds = lower.indptr[corner:]
    strips = -(-np.diff(bounds) // STRIP)
    rows = np.arange(corner, lower.shape[0], dtype=np.int32).repeat(strips)
    # Dealt out in turn, so that each strip has both frequent and rare partners.
    first = (bounds[:-1] - (strips.cumsum() - strips)).repeat(strips) + np.arange(len(rows))
    columns, counts = np.zeros((len(rows), STRIP), np.int32), np.zeros((len(rows), 1, STRIP), np.float32)
    stride, stop = strips.repeat(strips), bounds[1:].repeat(strips)
    for slot in range(STRIP):
        cells = first + slot * stride
        columns[:, slot] = lower.indices.take(cells, mode="clip")
        counts[:, 0, slot] = lower.data.take(cells, mode="clip") * (cells < stop)
    return Patches(rows[:, None], columns, counts)
