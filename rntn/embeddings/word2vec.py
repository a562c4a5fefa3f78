"""Skip-gram and CBOW (Mikolov et al. 2013), as small matrix products.

The text is cut into chunks. A chunk's words are the targets, and they and `window` words on either
side are the inputs, so every pair falls in exactly one chunk. Each row is fetched once a chunk,
where the textbook fetches it once a pair.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings import objectives
from rntn.embeddings.settings import EmbeddingSettings, Objective
from rntn.embeddings.sparse_adagrad import (
    Block,
    Parts,
    Steps,
    Tables,
    Trainer,
    adagrad_step,
    compiled,
    on_cpu,
    stored,
    table,
)
from rntn.errors import InputError
from rntn.text.corpus import LINE_END, Corpus, filtered

MAX_SOFTMAX_WORDS = 20_000
STEPS_A_BLOCK = 64
WORDS_A_STEP = {"negative": 1024, "nce": 1024, "hierarchical": 512, "softmax": 256}
LARGE_STEP = 16_384
"""The most words in a step of negative sampling on an accelerator."""
MIN_LARGE_STEPS = 3000
"""With fewer in all, the vectors are worse than those of small steps."""
PATHS_A_CHUNK = 4
"""How many of CBOW's targets share one set of slots for their Huffman paths."""


class Method(NamedTuple):
    """What the compiled step depends on."""

    cbow: bool
    objective: Objective
    window: int
    negatives: int
    targets: int
    """Words in a chunk."""
    extra: int
    """Noise words for a chunk, or slots for the Huffman paths that are laid end to end."""
    damped: bool = False


class Chunks(NamedTuple):
    words: Int[Array, "chunks targets+2*window"]
    lines: Int[Array, "chunks targets+2*window"]
    """Equal for words of one line. A line's end has a number to itself."""
    noise: Int[Array, "chunks extra"]
    chance: Float[Array, "chunks draws"]
    """Uniform numbers: in CBOW one for each target's window, and a last one for the objective."""


Predictions = tuple[Array, objectives.Targets, Callable[[Array], Array]]
"""The input words, what is to be predicted, and the hidden vectors as a function of the inputs'."""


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

    def steps(batches: Chunks, tables: Tables, rate: float) -> tuple[Tables, float, float]:
        tables, loss, count = compiled(_steps, "method")(tables, batches, rate, lookup, method)
        return tables, float(loss), float(count)

    def block(text: np.ndarray, chosen: np.ndarray, rng: np.random.Generator) -> Steps:
        padded = np.full(STEPS_A_BLOCK * chunks, len(text) + method.window)  # Past the end.
        padded[: len(chosen)] = chosen
        ids = chunked(text, padded, method)
        batches = batch_of(ids.reshape(STEPS_A_BLOCK, chunks, -1), cumulative, method, rng)
        return partial(steps, batches)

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
    inputs, targets, hidden_of = (_cbow if method.cbow else _skip_gram)(batch, method.window)
    if method.objective == "softmax":
        outputs, loss = objectives.softmax(targets, size)
    elif method.objective == "hierarchical":
        outputs, loss = _hierarchical(batch, targets, lookup, method)
    else:
        outputs, loss = objectives.contrastive(targets, batch.noise, method.negatives, lookup)

    def loss_of_rows(input_rows: Parts, output_rows: Parts) -> Array:
        return loss(hidden_of(*input_rows), *output_rows)

    return ([inputs], outputs), loss_of_rows, targets.weights.sum()


def _skip_gram(batch: Chunks, window: int) -> Predictions:
    """Each input predicts each target, weighted by the chance that its window takes that in."""
    middle, width = slice(window, -window), batch.words.shape[1]
    reach = _reach(np.arange(width)[:, None] - np.arange(width)[middle], window)
    weights = (batch.lines[..., None] == batch.lines[:, None, middle]) * reach
    return batch.words, objectives.Targets(batch.words[:, middle], weights), lambda rows: rows


def _cbow(batch: Chunks, window: int) -> Predictions:
    """The mean of each target's neighbours predicts it.

    A mean is not linear in the window, so each target's radius is drawn. The arrays are laid out by
    place in the chunk, and then cut into new chunks. So the targets that share noise words are far
    apart in the text, and their contexts do not overlap.
    """
    words, lines, chance = stored((batch.words.T, batch.lines.T, batch.chance[:, :-1].T))
    linked = [
        (lines[at : at + len(chance)] == lines[window:-window])
        & (chance < _reach(at - window, window))
        for at in _neighbours(window)
    ]
    context, shape = stored(jnp.stack(linked).astype(np.float32)), chance.T.shape
    weights = jnp.maximum(context[window - 1], context[window])
    targets = objectives.Targets(words[window:-window].reshape(shape), weights.reshape(shape))
    return words, targets, lambda rows: _mean(context, rows).reshape(*shape, -1)


def _reach(offsets: Any, window: int) -> np.ndarray:
    """The chance that a radius drawn from 1..window takes in a neighbour this far away."""
    return np.where(offsets == 0, 0, np.maximum(1 - (abs(offsets) - 1) / window, 0)).astype("f4")


def _neighbours(window: int) -> list[int]:
    """The places in a window, less its middle."""
    return [at for at in range(2 * window + 1) if at != window]


@jax.custom_vjp
def _mean(
    context: Float[Array, "neighbours targets chunks"], rows: Float[Array, "inputs chunks dim"]
) -> Float[Array, "targets chunks dim"]:
    """A sum of shifted copies of the rows. A matrix product would mostly multiply by zero."""
    shares, rows = stored((context / jnp.maximum(context.sum(0), 1), rows))
    size = context.shape[1]
    places = enumerate(_neighbours(len(context) // 2))
    return stored(reduce(add, (shares[k, ..., None] * rows[at : at + size] for k, at in places)))


def _mean_backward(context: Array, error: Array) -> tuple[None, Array]:
    """As in word2vec, each word of a context gets the whole error, not its share of it."""
    span, inputs = len(context), len(error) + len(context)
    context = stored(jnp.pad(context, [(0, 0), (span, span), (0, 0)]))
    error = stored(jnp.pad(error, [(span, span), (0, 0), (0, 0)]))
    targets = [slice(span - at, span - at + inputs) for at in _neighbours(span // 2)]
    terms = (context[k, at, :, None] * error[at] for k, at in enumerate(targets))
    return None, stored(reduce(add, terms))


_mean.defvjp(lambda context, rows: (_mean(context, rows), context), _mean_backward)


def _hierarchical(
    batch: Chunks, targets: objectives.Targets, tree: objectives.Huffman, method: Method
) -> objectives.Problem:
    """Take the right turn at each node on the word's path down a Huffman tree."""
    chance, predicting = batch.chance[:, -1:], slice(None)
    if method.cbow:
        # A node meets only one hidden vector, so most of a large chunk's product would be wasted.
        targets = objectives.Targets(*(each.reshape(-1, PATHS_A_CHUNK) for each in targets))
        chance = chance.repeat(method.targets // PATHS_A_CHUNK, 0)
    paths, on_paths = objectives.huffman_paths(targets, tree, method.extra, chance)
    if not method.cbow:
        # Skip-gram's pairs are symmetric, so at the top a chunk's targets can predict its inputs.
        # They are fewer, and the product is smaller.
        targets = objectives.Targets(batch.words, targets.weights.mT)
        predicting = slice(method.window, -method.window)
    top, at_top = objectives.huffman_top(targets, tree)

    def loss(hidden: Array, rows: Array, top_rows: Array) -> Array:
        hidden = hidden.reshape(len(rows), -1, hidden.shape[2])
        return on_paths(hidden, rows) + at_top(hidden[:, predicting], top_rows)

    return [*paths, *top], loss


def _steps(
    tables: Tables,
    batches: Chunks,
    rate: Array,
    lookup: Any,
    method: Method,
) -> tuple[Tables, Array, Array]:
    def step(tables: Tables, batch: Chunks) -> tuple[Tables, Array]:
        ids, loss, predictions = problem(batch, lookup, len(tables[0].rows), method)
        tables, value = adagrad_step(tables, ids, loss, rate, method.damped)
        return tables, jnp.stack([value, predictions])

    tables, totals = jax.lax.scan(step, tables, batches)
    loss, count = totals.sum(0)
    return tables, loss, count


def _prepare(
    corpus: Corpus, settings: EmbeddingSettings, noise: np.ndarray
) -> tuple[Method, int, Any]:
    """The shape of a chunk, the chunks in a step, and what the objective looks up for a word."""
    cbow = settings.name == "cbow"
    # With the default window and negatives, skip-gram's products are 32 by 32. CBOW's chunks grow
    # with the window, so that most of their words are targets.
    wide = -(-settings.window // 10)
    targets, extra = (32 * wide, 6 * wide) if cbow else (22, 10)
    extra = max(extra, extra * settings.negatives // 5)
    lookup: Any = None
    if settings.objective == "nce":
        lookup = jnp.log(len(noise) * settings.negatives * noise)
    elif settings.objective == "hierarchical":
        lookup = objectives.huffman(corpus.counts, top=32 if cbow else 64)
        targets = targets if cbow else 10
        kept = corpus.counts * keep_probabilities(corpus.counts, settings.subsample)[:-1]
        paths, unit = (PATHS_A_CHUNK, 4) if cbow else (targets, 16)
        extra = unit * (1 + int(paths * np.average(lookup.depths, weights=kept) / unit))
    method = Method(cbow, settings.objective, settings.window, settings.negatives, targets, extra)
    words = min(WORDS_A_STEP[settings.objective], len(corpus.ids) // 1000)  # Many steps an epoch.
    large = min(LARGE_STEP, len(corpus.ids) * settings.epochs // MIN_LARGE_STEPS)
    if not on_cpu() and settings.objective == "negative" and large > 2 * WORDS_A_STEP["negative"]:
        method, words = method._replace(damped=True), large
    return method, max(1, words // targets), lookup
