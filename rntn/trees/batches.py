"""Packing trees into batches of one fixed shape, ready for the fold."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, Int

from rntn.errors import InputError
from rntn.trees.layout import NO_TREE, Layout, Members, Placed, argsort
from rntn.trees.skeleton import Skeleton, SkeletonTrees
from rntn.trees.trees import UNLABELLED, Trees

NO_WORD = np.iinfo(np.int32).max

Inputs = Callable[[Int[np.ndarray, " words"], int], Any]
"""`inputs(words, leaves)` gives a batch's own pytree of arrays, from the indices in `trees.words`
of its leaves and from their number with padding."""


class Capacity(NamedTuple):
    """The shape of a batch. Each shape in use costs a compilation."""

    leaves: int
    words: int
    """Distinct words, the unknown one included."""
    window: int
    """How many inner nodes the fold composes at a time; fewer than `leaves`."""
    skeleton: int = sys.maxsize
    """Nodes that have children, if there are fewer of those than `leaves`."""
    fixed_steps: int = 0
    """See `Layout.fixed_steps`."""
    skeleton_steps: int = 0
    """The same, for the skeleton's layout."""


class Batch(struct.PyTreeNode):
    """Some trees as arrays: a pytree that `jit`, `grad` and `vmap` take. `batches` makes them.

    Nodes are in the order of the input: tree by tree, each in post-order. Padding comes last.

    Attributes:
        labels: Each node's class, or -1.
        targets: What each node is trained to give: its class, its score or its distribution.
        weights: Each node's weight in the loss. It is 0 for padding and for unlabelled nodes.
        lengths: How many words each node spans; 0 for padding.
        nodes: Each node's index in the `Trees` that the batch came from; -1 for padding.
        roots: Each tree's root among the batch's nodes. A missing tree points to a padding node.
        features: For each node, the ids of its syntactic features, if the trees have any.
        inputs: What the encoder's `inputs` gave for this batch, if it has any.

    >>> trees = rntn.parse_trees("(1 (2 not) (3 good)) (4 superb)")
    >>> [batch] = rntn.batches(trees, rntn.Vocabulary.of(trees))
    >>> batch.labels.tolist(), batch.roots.tolist(), batch.positions[:3].tolist()
    ([2, 3, 1, 4], [2, 3], [0, 1, 0])
    """

    labels: Int[Any, " nodes"]
    targets: Any
    weights: Float[Any, " nodes"]
    lengths: Int[Any, " nodes"]
    nodes: Int[Any, " nodes"]
    roots: Int[Any, " trees"]
    features: dict[str, Any]
    words: Int[Any, " words"]
    """The ids of the distinct words, rising from 0 (unknown) and padded with `NO_WORD`."""
    slots: Int[Any, " leaves"]
    """Each leaf's place in `words`."""
    layout: Layout
    skeleton: Skeleton | None
    vocabulary: Any = struct.field(pytree_node=False)
    """The `Vocabulary` that gave the words and features their ids."""
    paired: bool = struct.field(pytree_node=False, default=False)
    """Whether each tree is a pair of sentences."""
    word_count: int | None = struct.field(pytree_node=False, default=None)
    """The number of words, if the batch is not padded."""
    gathered: bool = struct.field(pytree_node=False, default=False)
    """True in a sparse update, where the word tables hold just the rows of `words`."""
    inputs: Any = None
    share: Any = None
    """If this is one device's part of a larger batch: its share of that batch's trees."""

    @property
    def size(self) -> Int[Array, ""]:
        """The number of trees, without padding."""
        return jnp.sum(jnp.asarray(self.lengths)[self.roots] > 0)

    @property
    def sentence_roots(self) -> Int[Array, " sentences"]:
        """`roots`, or for pairs the roots of both sentences of each."""
        if not self.paired:
            return jnp.asarray(self.roots)
        lengths, second = jnp.asarray(self.lengths), self.roots - 1
        both = jnp.stack([second - (2 * lengths[second] - 1), second], 1)
        return jnp.where(lengths[self.roots, None] > 0, both, self.roots[:, None]).ravel()

    @property
    def sentences(self) -> Int[Array, " leaves"]:
        """Each leaf's sentence in the batch; -1 for padding."""
        leaves = self.layout.nodes[: len(self.slots)]
        return jnp.where(leaves >= 0, jnp.searchsorted(self.sentence_roots, leaves), -1)

    @property
    def positions(self) -> Int[Array, " leaves"]:
        """Each leaf's place in its sentence."""
        leaves = jnp.arange(len(self.slots))
        is_first = jnp.diff(self.sentences, prepend=-2) != 0
        in_order = leaves - jax.lax.cummax(jnp.where(is_first, leaves, 0))
        if "position" not in self.features:
            return in_order
        given = jnp.asarray(self.features["position"])[self.layout.nodes[: len(self.slots)]]
        return jnp.where((given >= 0) & (self.sentences >= 0), given, in_order)

    def total(self, losses: Float[Array, " nodes"]) -> Float[Array, ""]:
        """The weighted sum of the nodes' losses, divided by the number of trees."""
        losses = one_per_node(losses, self)
        return jnp.sum(jnp.where(self.weights > 0, self.weights * losses, 0)) / self.size


def one_per_node(losses: Array, batch: Batch) -> Float[Array, " nodes"]:
    """Losses of another shape would be broadcast against the weights, and give a wrong sum."""
    if (shape := jnp.shape(losses)) != batch.weights.shape:
        raise InputError(
            f"there must be one loss for each node, in the shape {batch.weights.shape}, not {shape}"
        )
    return losses


@dataclass(frozen=True, eq=False)
class Examples:
    """Trees with their words, features and targets as numbers."""

    trees: Trees
    vocabulary: Any
    word_ids: Int[np.ndarray, " leaves"]
    targets: np.ndarray
    """For each node: a class, with -1 for none, or real numbers, with NaN for none."""
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    skeleton: SkeletonTrees | None = None
    """Only a composer of any number of children needs this."""
    inputs: Inputs | None = None

    def pack(self, members: Members, capacity: Capacity, parts: int = 1) -> Batch:
        """A stack of batches, one for each row of `members`: indices of trees, or `NO_TREE`.

        Each run of `parts` batches has the same `words`: those that occur in any of them.
        """
        trees, count, size = self.trees, len(members), capacity.leaves
        placed = Placed.of(trees, members, size, by_depth=capacity.fixed_steps > 0)
        nodes, batch, row, padded = placed.nodes, placed.batch, placed.row, placed.by_node
        sizes, lengths = np.where(members == NO_TREE, 0, trees.sizes[members]), trees.lengths[nodes]
        layout = placed.layout(trees, capacity.window, capacity.fixed_steps)
        leaves, skeleton = np.flatnonzero(lengths == 1), None
        if self.skeleton:
            room = min(capacity.skeleton, size)
            window = min(capacity.window, room - 1)
            skeleton = self.skeleton.pack(members, placed, room, window, capacity.skeleton_steps)
        features = {name: values[nodes] for name, values in self.features.items()}
        if "head" in features:  # From a place in the node's own words to a leaf of the batch.
            first_leaf = row[np.arange(len(nodes)) - 2 * (lengths - 1)]
            features["head"] = np.where(features["head"] < 0, -1, first_leaf + features["head"])
        leaf_words = np.zeros((count, size), np.int32)
        # With nested indexing in place of `take`, mypy needs minutes for this method.
        leaf_batches, places = batch[leaves], trees.starts.take(nodes[leaves])
        leaf_words[leaf_batches, row.take(leaves)] = self.word_ids.take(places)
        labels, targets = padded(trees.labels[nodes], UNLABELLED), self.targets[nodes]
        known = has_target(targets)
        targets[~known] = 0
        inputs = None
        if self.inputs:
            words = np.split(places, np.bincount(leaf_batches).cumsum()[:-1])
            inputs = jax.tree.map(_padded_stack, *(self.inputs(x, size) for x in words))
        distinct, slots = _distinct(leaf_words.reshape(-1, parts * size), capacity.words)
        return Batch(
            labels,
            padded(targets, 0),
            padded(known.astype(np.float32), 0),
            padded(lengths, 0),
            padded(nodes, -1),
            np.sort(np.where(sizes, sizes.cumsum(1), 2 * size) - 1).astype(np.int32),
            {name: padded(values, -(name == "head")) for name, values in features.items()},
            distinct.repeat(parts, 0),
            slots.reshape(count, size),
            layout,
            skeleton,
            self.vocabulary,
            "pair" in trees.features,
            inputs=inputs,
        )


def first_words(trees: Trees) -> Int[np.ndarray, " words"]:
    """For each word, the index of the first word of its tree, or of its side of a pair."""
    sides = trees.children[:, trees.feature("pair")].ravel()
    firsts = np.unique(trees.starts[np.concatenate([trees.roots, sides])])
    return np.repeat(firsts, np.diff(firsts, append=len(trees.words)))


def has_target(targets: np.ndarray) -> np.ndarray:
    """Whether each node has a target."""
    first = targets.reshape(len(targets), -1)[:, 0]
    return ~np.isnan(first) if targets.dtype.kind == "f" else first != UNLABELLED


def _padded_stack(*arrays: np.ndarray) -> np.ndarray:
    """`np.stack`, with zeros after the ends of the smaller arrays."""
    shape = map(max, zip(*map(np.shape, arrays), strict=True))
    stack = np.zeros((len(arrays), *shape), np.asarray(arrays[0]).dtype)
    for at, array in enumerate(arrays):
        stack[at, ...][tuple(map(slice, np.shape(array)))] = array
    return stack


def _distinct(
    leaf_words: Int[np.ndarray, "batches leaves"], limit: int
) -> tuple[Int[np.ndarray, "batches words"], Int[np.ndarray, "batches leaves"]]:
    order = argsort(leaf_words)
    rising = np.take_along_axis(leaf_words, order, 1)
    ranks = np.cumsum(np.diff(rising, prepend=0) > 0, 1, np.int32)
    words = np.full((len(leaf_words), limit), NO_WORD, np.int32)
    words[:, 0] = 0
    np.put_along_axis(words, ranks, rising, 1)
    slots = np.empty_like(leaf_words)
    np.put_along_axis(slots, order, ranks, 1)
    return words, slots
