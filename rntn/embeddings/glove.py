"""GloVe (Pennington et al. 2014): minimise ½ Σ f(x_ij) (w_i·c_j + b_i + b'_j - log x_ij)².

The counts are symmetric, so one triangle is kept, and each of its cells is fitted both ways round.
They are shuffled once, and read a block at a time. Each epoch takes the blocks in a new order, and
shuffles within each.
"""

import logging
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings.pairs import bands, unordered_pairs
from rntn.embeddings.patches import patches
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.sparse_adagrad import (
    Block,
    Parts,
    Steps,
    Tables,
    Trainer,
    adagrad_step,
    compiled,
    on_cpu,
    products,
    table,
)
from rntn.text.corpus import Corpus
from rntn.text.spill import loaded

log = logging.getLogger(__name__)

TILES_AND_STRIPS = 1, 32
"""The most of each in a step."""
LARGE_STEP = 8, 2048
"""The same for a large matrix on an accelerator."""
LARGE_MATRIX = 2**22


class Patches(NamedTuple):
    """Rectangles of the matrix, all of one shape. An empty cell has the count 0."""

    rows: Int[Array, "patches height"]
    columns: Int[Array, "patches width"]
    counts: Float[Array, "patches height width"]


def trainer(corpus: Corpus, settings: EmbeddingSettings, start: np.ndarray) -> Trainer:
    rng = np.random.default_rng([settings.seed, 1])
    lower = unordered_pairs(corpus, settings.window, harmonic=True)
    own = sum(np.count_nonzero(lower.rows(a, b).diagonal(a)) for a, b in bands(lower.bounds))
    cells = 2 * len(lower.cells) - own
    log.info(f"{cells:,} cells of co-occurrence counts")
    kinds = [kind for kind in patches(lower, rng) if len(kind)]
    cells_a_patch = cells / sum(map(len, kinds))  # Right for a whole epoch.
    large = not on_cpu() and int(cells) >= LARGE_MATRIX
    tiles, strips = LARGE_STEP if large else TILES_AND_STRIPS

    def run(
        batches: Patches, size: int, tables: Tables, rate: float
    ) -> tuple[Tables, float, float]:
        tables, loss = compiled(_steps, "damped")(tables, batches, rate, settings.x_max, large)
        return tables, float(loss), cells_a_patch * size

    def block(share: np.ndarray, shape: tuple[int, int], seed: int) -> Steps:
        padded = np.zeros(shape, share.dtype)
        order = np.random.default_rng(seed).permutation(len(share))
        padded.reshape(-1)[: len(share)] = loaded(share).take(order)
        batches = Patches(*jax.device_put([padded[name] for name in Patches._fields]))
        return partial(run, batches, len(share))

    def epoch(rng: np.random.Generator) -> Sequence[Block]:
        timed = []
        for kind in kinds:
            size, height = kind["rows"].shape
            a_step = int(np.clip(size // 500, 1, tiles if height > 1 else strips))
            steps = int(np.clip(size // a_step // 128, 8, 64))
            shares = np.array_split(kind, -(-size // (steps * a_step)))
            for share, turn in zip(shares, rng.permutation(len(shares)), strict=True):
                work = partial(block, share, (steps, a_step), int(rng.integers(2**63)))
                timed.append(((turn + 0.5) / len(shares), work))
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
    tables: Tables, batches: Patches, rate: Array, x_max: Array, damped: bool = False
) -> tuple[Tables, Array]:
    def step(tables: Tables, batch: Patches) -> tuple[Tables, Array]:
        ids = [batch.rows, batch.columns]
        return adagrad_step(tables, (ids, ids), partial(cost, batch, x_max), rate, damped)

    tables, losses = jax.lax.scan(step, tables, batches)
    return tables, losses.sum()
