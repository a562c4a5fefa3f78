"""Skip-gram and CBOW (Mikolov et al. 2013), as small matrix products.

The text is cut into chunks. A chunk's words are the targets, and they and `window` words on either
side are the inputs, so every pair falls in exactly one chunk. Each row is fetched once a chunk,
where the textbook fetches it once a pair.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple
import os
K=lambda k,d: type(d)(os.environ.get(k,d))

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings import objectives
from rntn.embeddings.descent import Block, Plan, Tables, compiled, descend, table
from rntn.embeddings.settings import EmbeddingSettings, Objective
from rntn.errors import InputError
from rntn.text.corpus import LINE_END, Corpus, filtered

MAX_SOFTMAX_WORDS = 20_000
STEPS_A_BLOCK = 64


class Method(NamedTuple):
    """What the compiled step depends on."""

    cbow: bool
    objective: Objective
    window: int
    negatives: int
    targets: int
    """Words in a chunk."""
    extra: int
    """Noise words for a chunk, or slots for its Huffman paths."""


class Batch(NamedTuple):
    ids: Int[Array, "chunks targets+2*window"]
    noise: Int[Array, "chunks extra"]
    chance: Float[Array, "chunks targets+1"]
    """Uniform numbers: one for each target's window, and one for the objective."""


def plan(corpus: Corpus, settings: EmbeddingSettings, start: np.ndarray) -> Plan:
    size = len(corpus.words)
    if settings.objective == "softmax" and size > MAX_SOFTMAX_WORDS:
        raise InputError(
            f"the full softmax takes up to {MAX_SOFTMAX_WORDS:,} words and the corpus has "
            f"{size:,}; raise embedding.min_count, or use embedding.objective=negative"
        )
    noise = corpus.counts**settings.smoothing
    noise /= noise.sum()
    cumulative = noise.cumsum()
    keep = keep_probabilities(corpus.counts, settings.subsample)
    method, chunks, constants = _prepare(corpus, settings, noise)
    constants = jax.device_put(constants)
    width = method.targets + 2 * method.window

    def block(
        text: np.ndarray, chosen: np.ndarray, rng: np.random.Generator, tables: Tables, done: float
    ) -> tuple[Tables, Array, float]:
        shape = (STEPS_A_BLOCK, chunks)
        ids = np.full((STEPS_A_BLOCK * chunks, width), LINE_END, np.int32)
        ids[: len(chosen)] = text[chosen]
        noisy = method.objective in ("negative", "nce")
        batches = (
            ids.reshape(*shape, width),
            draw(cumulative, (*shape, method.extra * noisy), rng),
            rng.random((*shape, method.targets * method.cbow + 1), np.float32),
        )
        steps, rate = -(-len(chosen) // chunks), settings.lr * (1 - done)
        tables, loss, count = _compiled_steps()(tables, batches, steps, rate, constants, method)
        return tables, loss, float(count)

    def blocks(rng: np.random.Generator) -> Sequence[Block]:
        kept = filtered(corpus.ids, lambda ids: rng.random(len(ids), np.float32) < keep.take(ids))
        text = chunked(kept, method)
        parts = -(-len(text) // (STEPS_A_BLOCK * chunks))
        shares = np.array_split(rng.permutation(len(text)), parts)
        return [partial(block, text, *each) for each in zip(shares, rng.spawn(parts), strict=True)]

    tables = (table(start, K('A0',100.)), table(np.zeros_like(start), K('A0',100.)))
    words_a_block = STEPS_A_BLOCK * chunks * method.targets
    return Plan(tables, blocks, -(-K('RND',5) * size // words_a_block), lambda t: np.asarray(t[0].rows))


def keep_probabilities(counts: np.ndarray, threshold: float) -> np.ndarray:
    """√(t/f) + t/f for each word, and then 1 for `LINE_END`."""
    ratio = threshold * counts.sum() / counts if threshold else np.ones(len(counts))
    return np.append(np.minimum(np.sqrt(ratio) + ratio, 1), 1).astype(np.float32)


def draw(cumulative: np.ndarray, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """A stratified sample, in random order: steadier than independent draws, and quicker."""
    size = int(np.prod(shape))
    points = (np.arange(size) + rng.random(size)) / max(size, 1)
    return rng.permutation(cumulative[:-1].searchsorted(points)).astype(np.int32).reshape(shape)


def chunked(ids: np.ndarray, method: Method) -> Int[np.ndarray, "chunks targets+2*window"]:
    window, targets = method.window, method.targets
    padded = np.pad(ids, (window, window + targets - len(ids) % targets), constant_values=LINE_END)
    return np.lib.stride_tricks.sliding_window_view(padded, targets + 2 * window)[::targets]


def problem(
    batch: Batch, constants: tuple[Array, ...], size: int, method: Method
) -> tuple[tuple[Array, Array], objectives.Loss, Float[Array, ""]]:
    """The rows that a batch needs, its loss as a function of them, and its count of predictions."""
    window = method.window
    is_word, lines = batch.ids != LINE_END, jnp.cumsum(batch.ids == LINE_END, 1)
    inputs, middle = jnp.maximum(batch.ids, 0), slice(window, -window)
    distance = abs(np.arange(inputs.shape[1])[:, None] - window - np.arange(method.targets))
    linked = jnp.where(is_word, lines, -1)[..., None] == jnp.where(is_word, lines, -2)[:, None, middle]
    # The chance that a radius drawn from 1..window reaches this far.
    reach = np.where(distance > 0, np.maximum(1 - (distance - 1) / window, 0), 0)
    if method.cbow:
        context = (linked & (batch.chance[:, None, :-1] < reach)).astype(float)
        sizes = context.sum(1)
        pairs = jnp.eye(method.targets) * (sizes > 0)[:, None]
    else:
        pairs = linked * reach
    targets = objectives.Targets(inputs[:, middle], pairs, method.cbow)

    if method.objective == "softmax":
        outputs, loss = objectives.softmax(targets, size)
    elif method.objective == "hierarchical":
        paths, depths = constants
        chance = batch.chance[:, -1:]
        outputs, loss = objectives.hierarchical(targets, paths, depths, method.extra, chance)
    else:
        offsets = constants[0] if method.objective == "nce" else None
        outputs, loss = objectives.contrastive(targets, batch.noise, method.negatives, offsets)

    def loss_of_rows(input_rows: Array, output_rows: Array) -> Array:
        return loss(_mean(context, sizes, input_rows) if method.cbow else input_rows, output_rows)

    return (inputs, outputs), loss_of_rows, pairs.sum()


@jax.custom_vjp
def _mean(context: Array, sizes: Array, rows: Array) -> Array:
    """The mean of each target's context. As in word2vec, each word gets the undivided error."""
    return (context / jnp.maximum(sizes, 1)[:, None]).mT @ rows


_mean.defvjp(lambda c, s, r: (_mean(c, s, r), c), lambda context, g: (None, None, context @ g))


def _steps(
    tables: Tables,
    batches: tuple[Array, Array, Array],
    steps: int,
    rate: Array,
    constants: tuple[Array, ...],
    method: Method,
) -> tuple[Tables, Array, Array]:
    def step(at: Array, state: tuple[Tables, Array, Array]) -> tuple[Tables, Array, Array]:
        tables, total, count = state
        batch = Batch(*(field[at] for field in batches))
        ids, loss, predictions = problem(batch, constants, len(tables[0].rows), method)
        tables, value = descend(tables, ids, loss, rate)
        return tables, total + value, count + predictions

    return jax.lax.fori_loop(0, steps, step, (tables, jnp.zeros(()), jnp.zeros(())))


@cache
def _compiled_steps():
    return compiled(_steps, static_argnums=5)


def _prepare(
    corpus: Corpus, settings: EmbeddingSettings, noise: np.ndarray
) -> tuple[Method, int, tuple[np.ndarray, ...]]:
    """The shape of a chunk, the chunks in a step, and the arrays that the objective looks up."""
    cbow, constants = settings.name == "cbow", ()
    targets, extra, words_a_step = K('C',22), K('N',10), K('B',1024)
    if settings.objective == "nce":
        constants = (np.log(len(noise) * settings.negatives * noise).astype(np.float32),)
    elif settings.objective == "hierarchical":
        constants = objectives.huffman(corpus.counts)
        kept = corpus.counts * keep_probabilities(corpus.counts, settings.subsample)[:-1]
        targets, words_a_step = K('C',8), K('B',256)
        extra = 16 * int(np.ceil(targets * np.average(constants[1], weights=kept) / 16))
    method = Method(cbow, settings.objective, settings.window, settings.negatives, targets, extra)
    return method, max(1, min(words_a_step, len(corpus.ids) // 1000) // targets), constants
