"""Skip-gram and CBOW (Mikolov et al. 2013), as small matrix products.

The text is cut into chunks. A chunk's words are the targets, and they and `window` words on either
side are the inputs, so every pair falls in exactly one chunk. Each row is fetched once a chunk,
where the textbook fetches it once a pair.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings import objectives
from rntn.embeddings.settings import EmbeddingSettings, Objective
from rntn.embeddings.sparse_adagrad import (
    Block,
    Parts,
    Tables,
    Trainer,
    adagrad_step,
    compiled,
    table,
    transposed,
)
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


class Chunks(NamedTuple):
    words: Int[Array, "chunks targets+2*window"]
    lines: Int[Array, "chunks targets+2*window"]
    """Equal for words of one line. A line's end has a number to itself."""
    noise: Int[Array, "chunks extra"]
    chance: Float[Array, "chunks draws"]
    """Uniform numbers: in CBOW one for each target's window, and a last one for the objective."""


def trainer(corpus: Corpus, settings: EmbeddingSettings, start: np.ndarray) -> Trainer:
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
    method, chunks, lookup = _prepare(corpus, settings, noise)

    def block(
        text: np.ndarray, chosen: np.ndarray, rng: np.random.Generator, tables: Tables, rate: float
    ) -> tuple[Tables, float, float]:
        padded = np.full(STEPS_A_BLOCK * chunks, len(text) + method.window)  # Past the end.
        padded[: len(chosen)] = chosen
        ids = chunked(text, padded, method)
        batches = batch_of(ids.reshape(STEPS_A_BLOCK, chunks, -1), cumulative, method, rng)
        steps = -(-len(chosen) // chunks)
        run = compiled(_steps, "method")
        tables, loss, count = run(tables, batches, steps, rate, lookup, method)
        return tables, float(loss), float(count)

    def epoch(rng: np.random.Generator) -> Sequence[Block]:
        text = filtered(corpus.ids, lambda ids: rng.random(len(ids), np.float32) < keep.take(ids))
        text = text if len(text) else np.array([LINE_END], np.int32)
        order = rng.permutation(-(-len(text) // method.targets))
        parts = -(-len(order) // (STEPS_A_BLOCK * chunks))
        shares = np.array_split(order, parts)
        return [partial(block, text, *each) for each in zip(shares, rng.spawn(parts), strict=True)]

    # Starting AdaGrad's sums high makes a rare word's steps those of plain SGD.
    squares = 10.0 if method.cbow else 100.0
    return Trainer(
        start=(table(start, squares), table(np.zeros_like(start), squares)),
        blocks=epoch,
        rate=lambda done: settings.lr * (1 - done),
        blocks_a_round=-(-5 * size // (STEPS_A_BLOCK * chunks * method.targets)),
        vectors=lambda tables: np.array(tables[0].rows),
    )


def keep_probabilities(counts: np.ndarray, threshold: float) -> np.ndarray:
    """√(t/f) + t/f for each word, and then 1 for `LINE_END`."""
    ratio = threshold * counts.sum() / counts if threshold else np.ones(len(counts))
    return np.append(np.minimum(np.sqrt(ratio) + ratio, 1), 1).astype(np.float32)


def chunked(
    ids: np.ndarray, chosen: Int[np.ndarray, " chunks"], method: Method
) -> Int[np.ndarray, "chunks targets+2*window"]:
    """The chunks with these numbers. Off either end of the text is its last token, a line's end."""
    around = np.arange(-method.window, method.targets + method.window)
    return ids.take(np.clip(chosen[:, None] * method.targets + around, -1, len(ids) - 1))


def batch_of(
    ids: np.ndarray, cumulative: np.ndarray, method: Method, rng: np.random.Generator
) -> Chunks:
    """Chunks with their random draws. `cumulative` is the noise distribution's running sum."""
    ends, shape = ids == LINE_END, ids.shape[:-1]
    size = math.prod(shape) * method.extra * (method.objective in ("negative", "nce"))
    # A stratified sample is steadier than independent draws, and quicker.
    noise = cumulative[:-1].searchsorted((np.arange(size) + rng.random(size)) / max(size, 1))
    fields = (
        np.maximum(ids, 0),
        2 * ends.cumsum(-1, np.int32) - ends,
        rng.permutation(noise).astype(np.int32).reshape(*shape, size // math.prod(shape)),
        rng.random((*shape, method.targets * method.cbow + 1), np.float32),
    )
    return Chunks(*jax.device_put(fields))


def problem(
    batch: Chunks, lookup: Any, size: int, method: Method
) -> tuple[tuple[Parts, Parts], Callable[[Parts, Parts], Array], Float[Array, ""]]:
    """The rows that a batch needs, its loss as a function of them, and its count of predictions."""
    window, middle = method.window, slice(method.window, -method.window)
    offsets = np.arange(batch.lines.shape[1])[:, None] - window - np.arange(method.targets)
    # The chance that a radius drawn from 1..window takes in a neighbour this far away.
    reach = np.where(offsets == 0, 0, np.maximum(1 - (abs(offsets) - 1) / window, 0)).astype("f4")
    linked = batch.lines[..., None] == batch.lines[:, None, middle]
    if method.cbow:
        # A mean is not linear in the window, so here each target's radius is drawn.
        context = (linked & (batch.chance[:, None, :-1] < reach)) * 1.0
        weights = context.max(1)
    else:
        weights = linked * reach
    targets = objectives.Targets(batch.words[:, middle], weights)

    if method.objective == "softmax":
        outputs, loss = objectives.softmax(targets, size)
    elif method.objective == "hierarchical":
        outputs, loss = objectives.hierarchical(targets, lookup, method.extra, batch.chance[:, -1:])
    else:
        outputs, loss = objectives.contrastive(targets, batch.noise, method.negatives, lookup)

    def loss_of_rows(inputs: Parts, output_rows: Parts) -> Array:
        return loss(_mean(context, *inputs) if method.cbow else inputs[0], *output_rows)

    return ([batch.words], outputs), loss_of_rows, weights.sum()


@jax.custom_vjp
def _mean(
    context: Float[Array, "chunks inputs targets"], rows: Float[Array, "chunks inputs dim"]
) -> Float[Array, "chunks targets dim"]:
    return transposed(context / jnp.maximum(context.sum(1, keepdims=True), 1)) @ rows


# As in word2vec, each word of a context gets the whole error, not its share of it.
_mean.defvjp(
    lambda context, rows: (_mean(context, rows), context),
    lambda context, error: (None, context @ error),
)


def _steps(
    tables: Tables,
    batches: Chunks,
    steps: int,
    rate: Array,
    lookup: Any,
    method: Method,
) -> tuple[Tables, Array, Array]:
    def step(at: Array, state: tuple[Tables, Array, Array]) -> tuple[Tables, Array, Array]:
        tables, total, count = state
        batch = Chunks(*(field[at] for field in batches))
        ids, loss, predictions = problem(batch, lookup, len(tables[0].rows), method)
        tables, value = adagrad_step(tables, ids, loss, rate)
        return tables, total + value, count + predictions

    return jax.lax.fori_loop(0, steps, step, (tables, jnp.zeros(()), jnp.zeros(())))


def _prepare(
    corpus: Corpus, settings: EmbeddingSettings, noise: np.ndarray
) -> tuple[Method, int, Any]:
    """The shape of a chunk, the chunks in a step, and what the objective looks up for a word."""
    cbow = settings.name == "cbow"
    # With the default window and negatives, skip-gram's products are 32 by 32.
    targets, extra = (32, 6) if cbow else (22, 10)
    extra = max(extra, extra * settings.negatives // 5)
    words_a_step, lookup = 1024, cast(Any, None)
    if settings.objective == "nce":
        lookup = jnp.log(len(noise) * settings.negatives * noise)
    elif settings.objective == "hierarchical":
        lookup, targets, words_a_step = objectives.huffman(corpus.counts), 10, 512
        kept = corpus.counts * keep_probabilities(corpus.counts, settings.subsample)[:-1]
        extra = 16 * (1 + int(targets * np.average(lookup.depths, weights=kept) / 16))
    elif settings.objective == "softmax":
        words_a_step = 256
    method = Method(cbow, settings.objective, settings.window, settings.negatives, targets, extra)
    # A small corpus still gets many steps.
    return method, max(1, min(words_a_step, len(corpus.ids) // 1000) // targets), lookup
