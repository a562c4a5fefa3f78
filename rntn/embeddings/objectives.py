"""word2vec's four ways to predict a word from a hidden vector.

Each names the output rows that a batch of chunks needs, and gives the loss as a function of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings.sparse_adagrad import Parts, products

Problem = tuple[Parts, Callable[..., Float[Array, ""]]]
"""Groups of output rows, and the loss as a function of the hidden vectors and each group."""


class Targets(NamedTuple):
    words: Int[Array, "chunks targets"]
    weights: Float[Array, "chunks hidden targets"] | Float[Array, "chunks targets"]
    """How much each hidden vector is to predict each word or, in CBOW, only its own."""

    @property
    def one_to_one(self) -> bool:
        return self.weights.ndim == 2

    def spread(self, values: Float[Array, "chunks targets n"]) -> Float[Array, "chunks hidden n"]:
        """For each hidden vector, the weighted sum of its targets' values."""
        return self.weights[..., None] * values if self.one_to_one else self.weights @ values


class Huffman(NamedTuple):
    """The paths from the words up to the root. The nodes near the root are the last ones."""

    paths: Int[Array, "words depth"]
    """2 * node + turn, for the nodes below the top."""
    depths: Int[Array, " words"]
    """How many of those each word has."""
    top: Int[Array, "words top"]
    """At each top node 1 or -1 for the word's turn, or 0 if it does not come that way."""


def contrastive(
    targets: Targets,
    noise: Int[Array, "chunks noise"],
    negatives: int,
    offsets: Float[Array, " words"] | None,
) -> Problem:
    """Tell each true word from k noise words: -log σ(s) - k E[log σ(-s')].

    Negative sampling scores by s = h·v. Noise-contrastive estimation takes `offsets` from that,
    so that exp(s) learns the word's probability itself. Many predictions share a few noise words,
    weighted so that each has k.
    """
    each = targets.weights if targets.one_to_one else targets.weights.sum(2)
    against = each[..., None] * (negatives / noise.shape[1])

    def shift(ids: Array) -> Array | float:
        return 0.0 if offsets is None else offsets[ids]

    def one_each(hidden: Array, true: Array, false: Array) -> Array:
        right = jnp.sum(hidden * true, -1) - shift(targets.words)
        # Neighbours' contexts overlap, so noise words are shared among far-apart ones instead.
        apart, weights = (each.swapaxes(0, 1).reshape(each.shape) for each in (hidden, against))
        wrong = products(apart, false) - shift(noise[:, None])
        return logistic(right, targets.weights) + logistic(-wrong, weights)

    if targets.one_to_one:
        return [targets.words, noise], one_each
    ids = jnp.concatenate([targets.words, noise], 1)
    signs = np.repeat([1, -1], [targets.words.shape[1], noise.shape[1]])
    weights = jnp.concatenate([targets.weights, against.repeat(noise.shape[1], 2)], 2)

    def all_pairs(hidden: Array, rows: Array) -> Array:
        return logistic(signs * (products(hidden, rows) - shift(ids[:, None])), weights)

    return [ids], all_pairs


def hierarchical(
    targets: Targets, tree: Huffman, slots: int, chance: Float[Array, "chunks 1"]
) -> Problem:
    """Take the right turn at each node on the word's path down a Huffman tree.

    All chunks share the top of the tree. The rest of a chunk's paths are laid end to end in `slots`
    places. Where they need more, an evenly spaced sample with the same expected loss stands in.
    """
    is_target = targets.weights > 0 if targets.one_to_one else targets.weights.any(1)
    lengths = tree.depths[targets.words] * is_target
    ends = lengths.cumsum(1)
    stride = jnp.maximum(ends[:, -1:] / slots, 1)
    places = ((jnp.arange(slots) + chance) * stride).astype(int)[:, None]
    depth = places - (ends - lengths)[..., None]
    owns = (depth >= 0) & (depth < lengths[..., None])
    turns = tree.paths[(owns * targets.words[..., None]).sum(1), (owns * depth).sum(1)]
    signs, weights = 1 - 2 * (turns[:, None] % 2), targets.spread(owns * stride[..., None])
    top = tree.top[targets.words].astype(float)
    passing, against = targets.spread(abs(top)), targets.spread(jnp.maximum(-top, 0))

    def loss(hidden: Array, rows: Array, top_rows: Array) -> Array:
        scores = products(hidden.reshape(1, -1, hidden.shape[2]), top_rows).reshape(passing.shape)
        at_top = logistic(scores, passing) + jnp.sum(against * scores)  # log σ(-s) = log σ(s) - s
        return at_top + logistic(signs * products(hidden, rows), weights)

    nodes = len(tree.top) - 1
    return [turns // 2, jnp.arange(nodes - top.shape[2], nodes)[None]], loss


def softmax(targets: Targets, size: int) -> Problem:
    """The cross-entropy over the whole vocabulary."""
    pairs = targets.spread(jnp.eye(targets.words.shape[1]))

    def loss(hidden: Array, rows: Array) -> Array:
        log_probabilities = jax.nn.log_softmax(hidden @ rows.T)
        return -jnp.sum(pairs * jnp.take_along_axis(log_probabilities, targets.words[:, None], 2))

    return [jnp.arange(size)], loss


def logistic(margins: Array, weights: Array) -> Float[Array, ""]:
    """The weighted sum of -log σ(margin)."""
    return jnp.sum(weights * _softplus(-margins))


@jax.custom_jvp
def _softplus(x: Array) -> Array:
    # Four times quicker on a CPU than jax.nn.softplus, whose log1p a summed loss has no need of.
    return jnp.maximum(x, 0) + jnp.log(1 + jnp.exp(-jnp.abs(x)))


_softplus.defjvps(lambda tangent, _, x: tangent * jax.nn.sigmoid(x))


def huffman(counts: Int[np.ndarray, " words"], top: int = 64) -> Huffman:
    """The tree in which the words, given most frequent first, have the shortest paths."""
    size = len(counts)
    weights = [*counts.tolist(), *[np.inf] * size]
    turn_to = [0] * (2 * size - 1)
    leaf, inner = size - 1, size
    # The leaves, and the nodes as they are made, are two queues in rising order of weight.
    for node in range(size - 1):
        total = 0.0
        for turn in (0, 1):
            if leaf >= 0 and weights[leaf] <= weights[inner]:
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            turn_to[child] = 2 * node + turn
            total += weights[child]
        weights[size + node] = total
    above, top = np.array(turn_to, np.int32), min(top, size // 2)
    words, at, steps = np.arange(size), np.arange(size), []
    depths, signs = np.zeros(size, np.int32), np.zeros((size, top), np.int8)
    while len(words):
        steps.append(np.zeros(size, np.int32))
        steps[-1][words] = above[at]
        nodes, turns = np.divmod(above[at], 2)
        high = nodes >= size - 1 - top
        depths[words] += ~high
        signs[words[high], nodes[high] - (size - 1)] = 1 - 2 * turns[high]
        words, at = words[nodes < size - 2], size + nodes[nodes < size - 2]
    return Huffman(*jax.device_put((np.stack(steps, 1), depths, signs)))
