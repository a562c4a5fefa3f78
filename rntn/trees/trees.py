"""Many binary trees as a few flat arrays."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise

import numpy as np
from jaxtyping import Bool, Int

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Trees:
    """Binary trees laid end to end, each with its nodes in post-order (so its root is last).

    In that order the number of words under each node fixes the whole shape: `(a (b c))` has the
    lengths 1, 1, 1, 2, 3.
    """

    words: Sequence[str]
    """The leaves of all trees, left to right, as the user wrote them."""
    lengths: Int[np.ndarray, " nodes"]
    labels: Int[np.ndarray, " nodes"]
    offsets: Int[np.ndarray, " trees+1"]
    """Tree `i` is the nodes from `offsets[i]` up to `offsets[i + 1]`."""

    @classmethod
    def concatenate(cls, parts: Iterable["Trees"]) -> "Trees":
        parts = list(parts)
        return cls(
            list(chain.from_iterable(part.words for part in parts)),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.labels for part in parts]),
            _offsets(np.concatenate([part.sizes for part in parts])),
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"Trees({len(self)} trees, {len(self.words)} words)"

    @cached_property
    def sizes(self) -> Int[np.ndarray, " trees"]:
        """The number of nodes in each tree."""
        return np.diff(self.offsets)

    @cached_property
    def roots(self) -> Int[np.ndarray, " trees"]:
        return self.offsets[1:] - 1

    @cached_property
    def is_leaf(self) -> Bool[np.ndarray, " nodes"]:
        return self.lengths == 1

    @cached_property
    def children(self) -> Int[np.ndarray, "2 nodes"]:
        """The left and the right child of each node; -1 at leaves."""
        right = np.arange(len(self.lengths)) - 1
        left = right - (2 * self.lengths[right] - 1)
        return np.where(self.is_leaf, -1, [left, right])

    @cached_property
    def starts(self) -> Int[np.ndarray, " nodes"]:
        """The index in `words` of each node's first word."""
        return np.cumsum(self.is_leaf) - self.lengths

    @cached_property
    def depths(self) -> Int[np.ndarray, " nodes"]:
        """The number of ancestors of each node."""
        nodes = np.arange(len(self.lengths))
        opened = np.bincount(nodes - 2 * (self.lengths - 1), minlength=len(nodes))
        return np.cumsum(opened) - nodes - 1

    @cached_property
    def content_hash(self) -> str:
        """The same for the same trees, however their file was laid out."""
        arrays = np.concatenate([self.lengths, self.labels, self.offsets]).astype("<i4")
        return hashlib.sha256("\n".join(self.words).encode() + arrays.tobytes()).hexdigest()

    def phrase(self, node: int) -> Sequence[str]:
        """The words under a node."""
        return self.words[self.starts[node] : self.starts[node] + self.lengths[node]]

    def sentences(self) -> list[Sequence[str]]:
        bounds = _offsets(self.lengths[self.roots]).tolist()
        return [self.words[start:stop] for start, stop in pairwise(bounds)]

    def select(self, indices: Int[np.ndarray, " chosen"] | Sequence[int]) -> "Trees":
        """The given trees, in the given order."""
        indices = np.asarray(indices, int)
        nodes = ranges(self.offsets[indices], self.sizes[indices])
        leaves = self.starts[nodes[self.is_leaf[nodes]]]
        words = [self.words[leaf] for leaf in leaves.tolist()]
        return Trees(words, self.lengths[nodes], self.labels[nodes], _offsets(self.sizes[indices]))

    def with_labels(self, labels: Int[np.ndarray, " nodes"]) -> "Trees":
        return replace(self, labels=np.asarray(labels, np.int32))


def ranges(starts: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " sum"]:
    """`arange(start, start + size)` for each pair, end to end."""
    bounds = _offsets(sizes)
    return np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])


def _offsets(sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n+1"]:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
