"""Packing trees into batches of one fixed shape, ready for the fold.

The fold works on a buffer of rows: `capacity.leaves` rows for the leaves, then as many for the
inner nodes, deepest first, so that every node comes after its children. Unused rows are padding.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, Int

from rntn.trees.trees import UNLABELLED, Trees, ranges

NO_TREE = -1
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


class Layout(struct.PyTreeNode):
    """Where a batch's nodes lie in the fold's buffer, and in which windows they are composed."""

    rows: Int[Any, " nodes"]
    """Each node's row."""
    nodes: Int[Any, " rows"]
    """Each row's node in the batch, or -1."""
    children: Int[Any, "inner 2"]
    parents: Int[Any, " rows"]
    """Each row's place in the flattened `children`. Roots point to the last row, a padding row."""
    starts: Int[Any, " inner"]
    """The first inner node of each window. The last start is repeated to fill the array."""
    steps: Int[Any, ""]
    """How many windows there are."""
    window: int = struct.field(pytree_node=False)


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
    counts: tuple[tuple[str, int], ...] = struct.field(pytree_node=False, default=())
    """How many ids each feature has."""
    headed: bool = struct.field(pytree_node=False, default=False)
    """Whether all the trees are dependency trees."""
    paired: bool = struct.field(pytree_node=False, default=False)
    """Whether each tree is a pair of sentences."""
    word_count: int | None = struct.field(pytree_node=False, default=None)
    """The number of words, if the batch is not padded."""
    gathered: bool = struct.field(pytree_node=False, default=False)
    """True in a sparse update, where the word tables hold just the rows of `words`."""
    inputs: Any = None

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
        return jnp.sum(jnp.where(self.weights > 0, self.weights * losses, 0)) / self.size


@dataclass(frozen=True, eq=False)
class Examples:
    """Trees with their words, features and targets as numbers."""

    trees: Trees
    word_ids: Int[np.ndarray, " leaves"]
    targets: np.ndarray
    """For each node: a class, with -1 for none, or real numbers, with NaN for none."""
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    counts: tuple[tuple[str, int], ...] = ()
    headed: bool = False
    inputs: Inputs | None = None

    def pack(self, members: Int[np.ndarray, "batches trees"], capacity: Capacity) -> Batch:
        """A stack of batches, one for each row of `members`: indices of trees, or `NO_TREE`."""
        trees, count, size = self.trees, len(members), capacity.leaves
        sizes = np.where(members == NO_TREE, 0, trees.sizes[members])
        nodes = ranges(trees.offsets[members.ravel()], sizes.ravel())
        batch = np.repeat(np.arange(count), sizes.sum(1))
        lengths = trees.lengths[nodes]
        is_inner = lengths > 1

        # `place` and `index` count through all the batches, `row` and `node` through one.
        halves, origin = 2 * batch + is_inner, batch * 2 * size
        order = _argsort(halves * size + is_inner * (size - 1 - trees.depths[nodes]))
        place = np.empty_like(nodes)
        place[order] = ranges(np.arange(2 * count) * size, np.bincount(halves, minlength=2 * count))
        index = ranges(np.arange(count) * 2 * size, sizes.sum(1))
        row, node = place - origin, index - origin

        def padded(values: np.ndarray, padding: int, at: np.ndarray = index) -> np.ndarray:
            kind = np.float32 if values.dtype.kind == "f" else np.int32
            rows = np.full((count * 2 * size, *values.shape[1:]), padding, kind)
            rows[at] = values
            return rows.reshape(count, 2 * size, *values.shape[1:])

        inner, leaves = np.flatnonzero(is_inner), np.flatnonzero(~is_inner)
        children = np.zeros((count * 2 * size, 2), np.int32)
        parents = np.full(len(nodes), 2 * size - 1)
        for side, child in enumerate([inner - 2 * lengths[inner - 1], inner - 1]):
            children[place[inner], side] = row[child]
            parents[child] = 2 * (row[inner] - size) + side
        children = np.ascontiguousarray(children.reshape(count, 2 * size, 2)[:, size:])
        layout = Layout(
            padded(row, 2 * size - 1),
            padded(node, -1, place),
            children,
            padded(parents, 2 * size - 1, place),
            *_windows(children, (sizes // 2).sum(1), capacity.window),
            capacity.window,
        )

        features = {name: values[nodes] for name, values in self.features.items()}
        if "head" in features:  # From a place in the node's own words to a leaf of the batch.
            first_leaf = row[np.arange(len(nodes)) - 2 * (lengths - 1)]
            features["head"] = np.where(features["head"] < 0, -1, first_leaf + features["head"])
        leaf_words = np.zeros((count, size), np.int32)
        leaf_words[batch[leaves], row[leaves]] = self.word_ids[trees.starts[nodes[leaves]]]
        labels, targets = padded(trees.labels[nodes], UNLABELLED), self.targets[nodes]
        known = has_target(targets)
        targets[~known] = 0
        inputs = None
        if self.inputs:
            words = np.split(trees.starts[nodes[leaves]], np.bincount(batch[leaves]).cumsum()[:-1])
            inputs = jax.tree.map(lambda *x: np.stack(x), *(self.inputs(x, size) for x in words))
        return Batch(
            labels,
            padded(targets, 0),
            padded(known.astype(np.float32), 0),
            padded(lengths, 0),
            padded(nodes, -1),
            np.sort(np.where(sizes, sizes.cumsum(1), 2 * size) - 1).astype(np.int32),
            {name: padded(values, -(name == "head")) for name, values in features.items()},
            *_distinct(leaf_words, capacity.words),
            layout,
            self.counts,
            self.headed,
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


def _distinct(
    leaf_words: Int[np.ndarray, "batches leaves"], limit: int
) -> tuple[Int[np.ndarray, "batches words"], Int[np.ndarray, "batches leaves"]]:
    order = _argsort(leaf_words)
    rising = np.take_along_axis(leaf_words, order, 1)
    ranks = np.cumsum(np.diff(rising, prepend=0) > 0, 1, np.int32)
    words = np.full((len(leaf_words), limit), NO_WORD, np.int32)
    words[:, 0] = 0
    np.put_along_axis(words, ranks, rising, 1)
    slots = np.empty_like(leaf_words)
    np.put_along_axis(slots, order, ranks, 1)
    return words, slots


def _windows(
    children: Int[np.ndarray, "batches inner 2"], used: Int[np.ndarray, " batches"], window: int
) -> tuple[Int[np.ndarray, "batches inner"], Int[np.ndarray, " batches"]]:
    """Each window begins at the first node whose children the window before it did not have."""
    count, size, _ = children.shape
    origins = np.arange(count) * size
    last_child = np.maximum(children[..., 0], children[..., 1]) - size
    waits_for = np.maximum.accumulate(np.maximum(last_child + 1, 0), 1) + origins[:, None]
    starts = np.empty((count, size), np.int32)
    start, steps = np.zeros(count, int), np.ones(count, np.int32)
    for step in range(size):
        starts[:, step] = start
        blocked = np.searchsorted(waits_for.ravel(), origins + start, "right") - origins
        following = np.minimum(blocked, start + window)
        if not (unfinished := following < used).any():
            break
        start, steps = np.where(unfinished, following, start), steps + unfinished
    starts[:, step:] = start[:, None]
    return starts, steps


def _argsort(keys: Int[np.ndarray, "*lead n"]) -> Int[np.ndarray, "*lead n"]:
    """A stable argsort of keys below 2³¹. NumPy sorts values several times faster than indices."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(keys.shape[-1])) & 0xFFFFFFFF
