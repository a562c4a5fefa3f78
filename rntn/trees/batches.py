"""Packing trees into batches of one fixed shape, ready for the fold.

A batch is a buffer of rows: `capacity.leaves` rows for leaves, then as many for inner nodes,
deepest first, so that every node comes after its children. Unused rows are padding.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from rntn.trees.trees import UNLABELLED, Trees, ranges

NO_TREE = -1
NO_WORD = np.iinfo(np.int32).max


class Capacity(NamedTuple):
    """The shape of a batch. Each one in use costs a compilation."""

    leaves: int
    words: int
    """Distinct words, the unknown one included."""
    window: int
    """How many inner nodes the fold composes at a time; fewer than `leaves`."""


class Batch(NamedTuple):
    words: Int[np.ndarray, "*batches words"]
    """The ids of the distinct words, rising from 0 (unknown), padded with `NO_WORD`."""
    slots: Int[np.ndarray, "*batches leaves"]
    """Each leaf's place in `words`."""
    children: Int[np.ndarray, "*batches inner 2"]
    parents: Int[np.ndarray, "*batches rows"]
    """Each row's place in the flattened `children`. Roots point into the last row: padding."""
    starts: Int[np.ndarray, "*batches inner"]
    """The first inner node of each of the fold's windows; the last one repeats."""
    steps: Int[np.ndarray, "*batches"]
    """How many windows there are."""
    nodes: Int[np.ndarray, "*batches rows"]
    """Each row's node in the `Trees`, or -1."""
    labels: Int[np.ndarray, "*batches rows"]
    lengths: Int[np.ndarray, "*batches rows"]


def pack(
    trees: Trees,
    word_ids: Int[np.ndarray, " leaves"],
    members: Int[np.ndarray, "batches trees"],
    capacity: Capacity,
) -> Batch:
    """One batch for each row of `members`, which holds indices of trees, or `NO_TREE`."""
    count, size = len(members), capacity.leaves
    sizes = np.where(members == NO_TREE, 0, trees.sizes[members])
    nodes = ranges(trees.offsets[members.ravel()], sizes.ravel())
    batch = np.repeat(np.arange(count), sizes.sum(1))
    lengths = trees.lengths[nodes]
    is_inner = lengths > 1

    halves = 2 * batch + is_inner
    order = _argsort(halves * size + is_inner * (size - 1 - trees.depths[nodes]))
    place = np.empty_like(nodes)  # in all the buffers laid end to end
    place[order] = ranges(np.arange(2 * count) * size, np.bincount(halves, minlength=2 * count))
    row = place - batch * 2 * size

    def by_row(values: np.ndarray, padding: int) -> np.ndarray:
        rows = np.full(count * 2 * size, padding, np.int32)
        rows[place] = values
        return rows.reshape(count, 2 * size)

    inner, leaves = np.flatnonzero(is_inner), np.flatnonzero(~is_inner)
    children = np.zeros((count * 2 * size, 2), np.int32)
    parents = np.full(len(nodes), 2 * size - 1)
    for side, child in enumerate([inner - 2 * lengths[inner - 1], inner - 1]):
        children[place[inner], side] = row[child]
        parents[child] = 2 * (row[inner] - size) + side
    children = np.ascontiguousarray(children.reshape(count, 2 * size, 2)[:, size:])

    leaf_words = np.zeros((count, size), np.int32)
    leaf_words[batch[leaves], row[leaves]] = word_ids[trees.starts[nodes[leaves]]]
    return Batch(
        *_distinct(leaf_words, capacity.words),
        children,
        by_row(parents, 2 * size - 1),
        *_windows(children, (sizes // 2).sum(1), capacity.window),
        by_row(nodes, -1),
        by_row(trees.labels[nodes], UNLABELLED),
        by_row(lengths, 0),
    )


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
