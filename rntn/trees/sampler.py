"""Which trees share a batch, and how large the batches must be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Int

from rntn.trees.batches import NO_TREE, Capacity
from rntn.trees.trees import Trees, ranges

Members = Int[np.ndarray, "batches trees"]


@dataclass(frozen=True, eq=False)
class BatchSampler:
    """Training batches that each take one tree from every band of lengths.

    They are random, yet nearly equal in size, so that one compiled shape wastes few rows.
    """

    trees: Trees
    word_ids: Int[np.ndarray, " leaves"]
    batch_size: int
    wide: bool
    """Whether the device has lanes to spare, as an accelerator has."""

    @cached_property
    def lengths(self) -> Int[np.ndarray, " trees+1"]:
        """The words in each tree, and then in `NO_TREE`."""
        return np.concatenate([self.trees.lengths[self.trees.roots], [0]])

    def epoch(self, rng: np.random.Generator) -> Members:
        shuffled = rng.permutation(len(self.trees))
        rising = shuffled[np.argsort(self.lengths[shuffled], kind="stable")]
        batches = -(-len(rising) // self.batch_size)
        bands = np.pad(rising, (-len(rising) % batches, 0), constant_values=NO_TREE)
        return rng.permuted(bands.reshape(-1, batches), axis=1).T

    def capacity(self, members: Members) -> list[Capacity]:
        """The usual shape for each batch, or a larger one for a batch that it cannot hold."""
        leaves, words = self.lengths[members].sum(1), self._distinct_words(members)
        return [
            self._usual
            if size <= self._usual.leaves and distinct <= self._usual.words
            else roomy(size, self._usual.leaves, self.wide)
            for size, distinct in zip(leaves.tolist(), words.tolist(), strict=True)
        ]

    @cached_property
    def _usual(self) -> Capacity:
        trial = self.epoch(np.random.default_rng(0))
        # One giant tree must not set the size of every batch.
        giant = max(128, np.median(self.lengths) * trial.shape[1] / 2)
        longest = np.where(self.lengths > giant, 0, self.lengths)[trial].max(0)
        leaves = _round_up(max(longest.sum(), 32), 16)
        words = self._distinct_words(trial)[self.lengths[trial].sum(1) <= leaves]
        enough = words.mean() + 6 * words.std() if len(words) > 30 else leaves + 1
        return Capacity(leaves, min(_round_up(enough, 16), leaves + 1), _window(leaves, self.wide))

    def _distinct_words(self, members: Members) -> Int[np.ndarray, " batches"]:
        lengths = self.lengths[members]
        firsts = self.trees.starts[self.trees.roots[members.ravel()]]
        batch = np.repeat(np.arange(len(members)), lengths.sum(1))
        pairs = np.sort(batch << 32 | self.word_ids[ranges(firsts, lengths.ravel())])
        return 1 + np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=len(members))


def in_order(trees: Trees, leaves: int, wide: bool) -> Iterator[tuple[Members, Capacity]]:
    """Consecutive trees in batches of `leaves` words, or in one small batch if that will do."""
    if len(trees.words) <= leaves // 8:
        leaves //= 8
    bounds = np.concatenate([[0], np.cumsum(trees.lengths[trees.roots])])
    first = 0
    while first < len(trees):
        capacity = roomy(int(bounds[first + 1] - bounds[first]), leaves, wide)
        stop = int(np.searchsorted(bounds, bounds[first] + capacity.leaves, "right")) - 1
        yield np.arange(first, stop)[None], capacity
        first = stop


def roomy(needed: int, leaves: int, wide: bool) -> Capacity:
    """`leaves`, doubled until it holds `needed` words, all of them different."""
    while leaves < needed:
        leaves *= 2
    return Capacity(leaves, leaves + 1, _window(leaves, wide))


def _window(leaves: int, wide: bool) -> int:
    """An accelerator pays for steps, so it takes about a level at once; a CPU pays for rows."""
    return min(_round_up(leaves / 6, 8), 1024) if wide else min(_round_up(leaves / 36, 8), 64)


def _round_up(value: float, multiple: int) -> int:
    return int(-(-value // multiple) * multiple)
