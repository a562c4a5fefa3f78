"""Laying binary trees out for the fold.

The fold works on a buffer of rows: `size` rows for the leaves, then as many for the inner nodes,
each after its children. Unused rows are padding.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flax import struct
from jaxtyping import Int

from rntn.trees.trees import Trees, ranges

NO_TREE = -1

Members = Int[np.ndarray, "batches trees"]
"""For each batch, the indices of its trees, or `NO_TREE`."""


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
    fixed_steps: int = struct.field(pytree_node=False, default=0)
    """If not 0, the fold takes this many windows, and those past `steps` repeat the last one. A GPU
    would wait for the host at each turn of a loop whose count is not a constant."""

    @property
    def turns(self) -> Int[Any, ""]:
        """The count of the fold's loop."""
        return self.fixed_steps or self.steps


@dataclass(frozen=True, eq=False)
class Placed:
    """Where the nodes of several batches are. The arrays have an entry for each of those nodes."""

    nodes: Int[np.ndarray, " n"]
    """Its index in the `Trees`."""
    batch: Int[np.ndarray, " n"]
    node: Int[np.ndarray, " n"]
    """Its place in its batch, in the order of the input."""
    row: Int[np.ndarray, " n"]
    count: int
    size: int

    @classmethod
    def of(cls, trees: Trees, members: Members, size: int, by_depth: bool) -> "Placed":
        """Deep nodes come first: `by_depth` in the batch, as `most_windows` needs, or in a tree."""
        count, sizes = len(members), np.where(members == NO_TREE, 0, trees.sizes[members])
        nodes = ranges(trees.offsets[members.ravel()], sizes.ravel())
        batch, is_inner = np.repeat(np.arange(count), sizes.sum(1)), ~trees.is_leaf[nodes]
        halves = 2 * batch + is_inner
        depths = trees.depths[nodes]
        levels = depths if by_depth else _stretched(depths, sizes[sizes > 0], size)
        order = argsort(halves * size + is_inner * (size - 1 - levels))
        row = np.empty_like(nodes)
        row[order] = ranges(np.tile([0, size], count), np.bincount(halves, minlength=2 * count))
        return cls(nodes, batch, ranges(np.zeros(count, int), sizes.sum(1)), row, count, size)

    def by_node(self, values: np.ndarray, padding: int) -> np.ndarray:
        """The values as an array of batches by nodes."""
        return self._padded(values, padding, self._flat[0])

    def by_row(self, values: np.ndarray, padding: int) -> np.ndarray:
        """The values as an array of batches by rows."""
        return self._padded(values, padding, self._flat[1])

    def layout(self, trees: Trees, window: int, fixed_steps: int) -> Layout:
        size, row, lengths = self.size, self.row, trees.lengths[self.nodes]
        inner = np.flatnonzero(lengths > 1)
        children = np.zeros((self.count, size, 2), np.int32)
        parents = np.full(len(row), 2 * size - 1)
        for side, child in enumerate([inner - 2 * lengths[inner - 1], inner - 1]):
            children[self.batch[inner], row[inner] - size, side] = row[child]
            parents[child] = 2 * (row[inner] - size) + side
        used = np.bincount(self.batch[inner], minlength=self.count)
        places = self.by_node(row, 2 * size - 1), self.by_row(self.node, -1)
        links = children, self.by_row(parents, 2 * size - 1)
        starts, steps = _windows(children, used, window)
        return Layout(*places, *links, starts, steps, window, min(fixed_steps, size))

    @cached_property
    def _flat(self) -> tuple[np.ndarray, np.ndarray]:
        """`node` and `row`, counted through all the batches."""
        origins = self.batch * (2 * self.size)
        return origins + self.node, origins + self.row

    def _padded(self, values: np.ndarray, padding: int, at: np.ndarray) -> np.ndarray:
        kind = np.float32 if values.dtype.kind == "f" else np.int32
        padded = np.full((self.count * 2 * self.size, *values.shape[1:]), padding, kind)
        padded[at] = values
        return padded.reshape(self.count, 2 * self.size, *values.shape[1:])


def most_windows(trees: Trees, members: Members, window: int) -> Int[np.ndarray, " batches"]:
    """An upper bound on each batch's windows: their number if none held nodes of two depths."""
    sizes = np.where(members == NO_TREE, 0, trees.sizes[members])
    nodes = ranges(trees.offsets[members.ravel()], sizes.ravel())
    levels = np.repeat(np.arange(len(members)), sizes.sum(1)) << 32 | trees.depths[nodes]
    levels, widths = np.unique(levels[~trees.is_leaf[nodes]], return_counts=True)
    return np.bincount(levels >> 32, -(-widths // window), len(members)).astype(int)


def _stretched(
    depths: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " trees"], levels: int
) -> Int[np.ndarray, " n"]:
    """Each tree's depths, spread over all `levels`.

    Few trees reach a batch's greatest depths, so windows there would be nearly empty. This lets
    the shallow trees fill them. Each tree has its own phase, or all roots would come together.
    """
    heights = np.maximum.reduceat(depths, sizes.cumsum() - sizes).clip(1)
    phases = (np.arange(len(sizes)) * 0.618 % 1 * levels).astype(int)
    return (depths * levels + phases.repeat(sizes)) // heights.repeat(sizes)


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


def argsort(keys: Int[np.ndarray, "*lead n"]) -> Int[np.ndarray, "*lead n"]:
    """A stable argsort of keys below 2³¹. NumPy sorts values several times faster than indices."""
    return np.sort(keys.astype(np.int64) << 32 | np.arange(keys.shape[-1])) & 0xFFFFFFFF
