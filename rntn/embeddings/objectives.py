"""word2vec's four ways to predict a word from a hidden vector.

Each names the output rows that a batch of chunks needs, and gives the loss as a function of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings.descent import Parts, products

Problem = tuple[Parts, Callable[..., Float[Array, ""]]]
"""Groups of output rows, and the loss as a function of the hidden vectors and each group."""


class Targets(NamedTuple):
    words: Int[Array, "chunks targets"]
    weights: Float[Array, "chunks hidden targets"] | Float[Array, "chunks targets"]
    """How much each hidden vector is to predict each word or, in CBOW, only its own."""

    @property
    def one_to_one(self) -> bool:
        return self.weights.ndim == 2

    @property
    def pairs(self) -> Float[Array, "chunks hidden targets"]:
        if self.one_to_one:
            return self.weights[:, None] * jnp.eye(self.words.shape[1])
        return self.weights


def contrastive(
    targets: Targets,
    noise: Int[Array, "chunks noise"],
    negatives: int,
    offsets: Float[Array, " words"] | None,
) -> Problem:
    """Tell each true word from k noise words: -log σ(s) - k E[log σ(-s')].

    Negative sampling scores by s = h·v. Noise-contrastive estimation takes `offsets` from that,
    so that exp(s) learns the word's probability itself. A chunk shares its noise words, weighted
    so that each pair has k.
    """
    each = targets.weights if targets.one_to_one else targets.weights.sum(2)
    against = each[..., None] * (negatives / noise.shape[1])

    def shift(ids: Array) -> Array | float:
        return 0.0 if offsets is None else offsets[ids]

    def one_each(hidden: Array, true: Array, false: Array) -> Array:
        right = jnp.sum(hidden * true, -1) - shift(targets.words)
        wrong = products(hidden, false) - shift(noise[:, None])
        return logistic(right, targets.weights) + logistic(-wrong, against)

    if targets.one_to_one:
        return [targets.words, noise], one_each
    ids = jnp.concatenate([targets.words, noise], 1)
    signs = np.repeat([1, -1], [targets.words.shape[1], noise.shape[1]])
    weights = jnp.concatenate([targets.weights, against.repeat(noise.shape[1], 2)], 2)

    def all_pairs(hidden: Array, rows: Array) -> Array:
        return logistic(signs * (products(hidden, rows) - shift(ids[:, None])), weights)

    return [ids], all_pairs


def hierarchical(
    targets: Targets,
    paths: Int[Array, "words depth"],
    depths: Int[Array, " words"],
    slots: int,
    chance: Float[Array, "chunks 1"],
) -> Problem:
    """Take the right turn at each node on the word's path down a Huffman tree.

    A chunk's paths are laid end to end in `slots` places. Where they need more, an evenly spaced
    sample of them stands for all, weighted so that the expected loss is the same.
    """
    lengths = jnp.where(targets.pairs.any(1), depths[targets.words], 0)
    ends = lengths.cumsum(1)
    stride = jnp.maximum(ends[:, -1:] / slots, 1)
    places = ((jnp.arange(slots) + chance) * stride).astype(int)[:, None]
    depth = places - (ends - lengths)[..., None]
    owns = (depth >= 0) & (depth < lengths[..., None])
    turns = paths[(owns * targets.words[..., None]).sum(1), (owns * depth).sum(1)]
    weights = targets.pairs @ (owns * stride[..., None])
    signs = 1 - 2 * (turns[:, None] % 2)
    return [turns // 2], lambda hidden, rows: logistic(signs * products(hidden, rows), weights)


def softmax(targets: Targets, size: int) -> Problem:
    """The cross-entropy over the whole vocabulary."""

    def loss(hidden: Array, rows: Array) -> Array:
        log_probabilities = jax.nn.log_softmax(hidden @ rows.T)
        true = jnp.take_along_axis(log_probabilities, targets.words[:, None], 2)
        return -jnp.sum(targets.pairs * true)

    return [jnp.arange(size)], loss


def logistic(margins: Array, weights: Array) -> Float[Array, ""]:
    """The weighted sum of -log σ(margin)."""
    return jnp.sum(weights * _softplus(-margins))


@jax.custom_jvp
def _softplus(x: Array) -> Array:
    # Four times quicker on a CPU than jax.nn.softplus, whose log1p a summed loss has no need of.
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


_softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))


def huffman(counts: Int[np.ndarray, " words"]) -> tuple[np.ndarray, np.ndarray]:
    """Each word's path up to the root, as 2 * node + turn, and its length. `counts` descend."""
    size = len(counts)
    weights = [*counts.tolist(), *[np.inf] * size]
    turn_to = [0] * (2 * size - 1)
    leaf, inner = size - 1, size
    # The leaves, and the nodes as they are made, are two queues in rising order of weight.
    for node in range(size - 1):
        total = 0
        for turn in (0, 1):
            if leaf >= 0 and weights[leaf] <= weights[inner]:
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            turn_to[child] = 2 * node + turn
            total += weights[child]
        weights[size + node] = total
    above, root = np.array(turn_to, np.int32), 2 * size - 2
    at, steps, depths = np.arange(size), [], np.zeros(size, np.int32)
    while (below := at != root).any():
        steps.append(above[at])
        depths += below
        at = np.where(below, size + steps[-1] // 2, root)
    return np.stack(steps, 1), depths
