"""Trees with any number of children, lowered to the binary fold.

Most nodes have no children, and are composed all at once before the fold. The others, and the
roots, are the skeleton. Each of those is a leaf of a smaller binary tree. An inner node of that
tree joins one complete child, on its left, to the parent whose leaf comes last on its right.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flax import struct
from jaxtyping import Bool, Int

from rntn.trees.layout import NO_TREE, Layout, Members, Placed
from rntn.trees.trees import UNLABELLED, Trees


class Skeleton(struct.PyTreeNode):
    """A batch's skeleton. Each of its nodes has a slot, which is a leaf of `layout`."""

    layout: Layout
    owners: Int[Any, " 2*slots"]
    """For each row of `layout`, the slot whose children it gathers."""
    totals: Int[Any, " slots"]
    """For each slot, the row of `layout` that has gathered all of them."""
    rows: Int[Any, " slots"]
    """Each slot's row in the batch's own layout."""
    slots: Int[Any, " rows"]
    """The inverse of `rows`, with -1 outside the skeleton."""
    parents: Int[Any, " leaves"]
    """For each leaf of the batch that is a node with no children, its parent's slot; or -1."""


@dataclass(frozen=True, eq=False)
class SkeletonTrees:
    """The skeletons of some trees."""

    source: Trees
    belongs: Bool[np.ndarray, " nodes"]
    """Whether each node of `source` is in the skeleton."""
    binary: Trees
    """A tree for each sentence, whose leaves are those nodes in their order."""

    @classmethod
    def of(cls, trees: Trees) -> "SkeletonTrees":
        is_node = ~trees.feature("partial") & ~trees.feature("pair")
        is_root = is_node & ((trees.parents < 0) | trees.feature("pair")[trees.parents])
        belongs = is_node & (is_root | ~trees.is_leaf)
        nodes, before = np.flatnonzero(belongs), np.cumsum(belongs) - belongs
        # In post-order, a node's descendants come just before it. So after each node's own leaf
        # come its joins, each of which reaches back to the first descendant of one more child.
        children = nodes[~is_root[nodes]]
        parents = before[trees.parents[children]]
        reach = parents + 1 - before[children - 2 * (trees.lengths[children] - 1)]
        owners = np.concatenate([np.arange(len(nodes)), parents])
        lengths = np.concatenate([np.ones(len(nodes), int), reach])
        order = np.lexsort([lengths, owners])
        ends = np.searchsorted(owners[order], before[is_root], "right")
        labels = np.full(len(order), UNLABELLED)
        return cls(
            trees, belongs, Trees([""] * len(nodes), lengths[order], labels, np.append(0, ends))
        )

    @cached_property
    def sizes(self) -> Int[np.ndarray, " trees"]:
        """How many slots each tree of `source` needs."""
        return np.add.reduceat(self.belongs.astype(int), self.source.offsets[:-1])

    def sentences(self, members: Members) -> Members:
        """The same batches, as indices of trees in `binary`."""
        each = len(self.binary) // len(self.source)  # Two sentences for a pair.
        sentences = np.where(
            members[..., None] == NO_TREE, NO_TREE, each * members[..., None] + np.arange(each)
        )
        return sentences.reshape(len(members), members.shape[1] * each)

    def pack(
        self, members: Members, placed: Placed, size: int, window: int, fixed_steps: int
    ) -> Skeleton:
        """`placed` is where the batches have the nodes of `source`."""
        own = Placed.of(self.binary, self.sentences(members), size, by_depth=fixed_steps > 0)
        leaves = np.flatnonzero(self.binary.is_leaf[own.nodes])
        owners = np.repeat(own.row[leaves], np.diff(leaves, append=len(own.row)))
        last = np.append(leaves[1:], len(own.row)) - 1

        belongs = self.belongs[placed.nodes]
        slots = np.full(len(belongs), -1)
        slots[belongs] = own.row[leaves]
        totals, rows = np.zeros((2, len(members), size), np.int32)
        totals[own.batch[leaves], own.row[leaves]] = own.row[last]
        rows[own.batch[leaves], own.row[leaves]] = placed.row[belongs]
        parent = np.arange(len(slots)) + self.source.parents[placed.nodes] - placed.nodes
        childless = self.source.is_leaf[placed.nodes] & ~belongs & ~self._partial[placed.nodes]
        parents = np.where(childless, slots[np.where(childless, parent, 0)], -1)
        by_row = placed.by_row(slots, -1), placed.by_row(parents, -1)[:, : placed.size]
        layout = own.layout(self.binary, window, fixed_steps)
        return Skeleton(layout, own.by_row(owners, 0), totals, rows, *by_row)

    @cached_property
    def _partial(self) -> Bool[np.ndarray, " nodes"]:
        return self.source.feature("partial")
