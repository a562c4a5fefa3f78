"""word2vec's four ways to predict a word from a hidden vector.

Each names the output rows that a batch of chunks needs, and gives the loss as a function of them.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from rntn.embeddings.sparse_adagrad import Parts, products, stored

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
    exits: Int[Array, " words"]
    """Where each word's path leaves the top: 2 * node + turn, counting only the top nodes."""
    ways: Float[Array, "exits 2*top"]
    """For each exit, marks for the top nodes on its way, and then for those where it turns 1."""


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
        # XLA vectorises only the last axis, so these arrays are made flat and kept so.
        right = stored(jnp.sum(jnp.multiply(*stored((_flat(hidden), _flat(true)))), -1))
        wrong = products(hidden, false) - shift(noise[:, None])
        at_noise = logistic(*stored((-wrong.ravel(), against.repeat(noise.shape[1], 2).ravel())))
        return logistic(right - shift(targets.words.ravel()), each.ravel()) + at_noise

    if targets.one_to_one:
        return [targets.words, noise], one_each
    ids = jnp.concatenate([targets.words, noise], 1)
    signs = np.repeat([1, -1], [targets.words.shape[1], noise.shape[1]])
    weights = jnp.concatenate([targets.weights, against.repeat(noise.shape[1], 2)], 2)

    def all_pairs(hidden: Array, rows: Array) -> Array:
        return logistic(signs * (products(hidden, rows) - shift(ids[:, None])), weights)

    return [ids], all_pairs


def huffman_top(targets: Targets, tree: Huffman) -> Problem:
    """Take the right turn at the nodes near the root. All words share them, in one product."""
    top, nodes = tree.ways.shape[1] // 2, len(tree.exits) - 1
    ways = _flat(targets.spread(tree.ways[tree.exits[targets.words]]))
    passing, turning = ways[:, :top], ways[:, top:]

    def loss(hidden: Array, rows: Array) -> Array:
        scores = products(_flat(hidden)[None], rows)[0]
        # A turn of 1 costs -log σ(-s), which is s - log σ(s).
        return jnp.sum(passing * _softplus(-scores) + turning * scores)

    return [jnp.arange(nodes - top, nodes)[None]], loss


def huffman_paths(
    targets: Targets, tree: Huffman, slots: int, chance: Float[Array, "chunks 1"]
) -> Problem:
    """Take the right turn at each node below the top.

    A chunk's paths are laid end to end in `slots` places. Where they need more, an evenly spaced
    sample with the same expected loss stands in.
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
    return [turns // 2], lambda hidden, rows: logistic(signs * products(hidden, rows), weights)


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


def _flat(vectors: Float[Array, "... dim"]) -> Float[Array, "n dim"]:
    return vectors.reshape(-1, vectors.shape[-1])


@jax.custom_jvp
def _softplus(x: Array) -> Array:
    # jax.nn.softplus is four times slower on a CPU. This shares its sigmoid with the derivative.
    sigmoid = jax.nn.sigmoid(x)
    return jnp.maximum(x, 0) - jnp.log(jnp.maximum(sigmoid, 1 - sigmoid))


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
    words: np.ndarray = np.arange(size)
    at, steps = words, []
    (depths, exits), first = np.zeros((2, size), np.int32), size - 1 - top
    while len(words):
        steps.append(np.zeros(size, np.int32))
        steps[-1][words], exits[words] = above[at], above[at] - 2 * first
        below = above[at] // 2 < first
        words, at = words[below], size + above[at[below]] // 2
        depths[words] += 1
    ways = np.zeros((top, 2, 2, top), np.float32)  # By node and turn, as `exits` counts them.
    for node in reversed(range(top)):
        if node < top - 1:
            ways[node] = ways[divmod(above[size + first + node] - 2 * first, 2)]
        ways[node, :, 0, node] = ways[node, 1, 1, node] = 1
    return Huffman(*jax.device_put((np.stack(steps, 1), depths, exits, ways.reshape(2 * top, -1))))
