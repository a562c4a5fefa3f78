"""Which trees share a batch, and how large the batches must be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Int

from rntn.trees.batches import Capacity, Examples
from rntn.trees.layout import NO_TREE, Members
from rntn.trees.trees import Trees, ranges


@dataclass(frozen=True, eq=False)
class BatchSampler:
    """Draws an epoch's batches, and gives each a shape.

    A balanced batch takes one tree from every band of lengths. Such batches are random, yet nearly
    equal in size, so one compiled shape wastes few rows.
    """

    examples: Examples
    batch_size: int
    balanced: bool = True

    @property
    def trees(self) -> Trees:
        return self.examples.trees

    @property
    def steps(self) -> int:
        """How many batches an epoch has."""
        return -(-len(self.trees) // self.batch_size)

    @cached_property
    def lengths(self) -> Int[np.ndarray, " trees+1"]:
        """The words in each tree, and then in `NO_TREE`."""
        return np.concatenate([self.trees.lengths[self.trees.roots], [0]])

    def epoch(self, rng: np.random.Generator) -> Members:
        shuffled = rng.permutation(len(self.trees))
        if not self.balanced:
            return self.cut(shuffled)
        rising = shuffled[np.argsort(self.lengths[shuffled], kind="stable")]
        batches = self.steps
        bands = np.pad(rising, (-len(rising) % batches, 0), constant_values=NO_TREE)
        return rng.permuted(bands.reshape(-1, batches), axis=1).T

    def cut(self, order: Int[np.ndarray, " trees"]) -> Members:
        """Consecutive batches, of which the last may be smaller."""
        size = min(self.batch_size, len(order))
        return np.pad(order, (0, -len(order) % size), constant_values=NO_TREE).reshape(-1, size)

    def capacity(self, members: Members) -> list[Capacity]:
        """The usual shape for each batch, or a larger one for a batch that it cannot hold."""
        usual, leaves = self._usual, self.lengths[members].sum(1)
        fits = (leaves <= usual.leaves) & (self._distinct_words(members) <= usual.words)
        fits &= self._skeleton_sizes(members) <= usual.skeleton
        return [
            usual if fitting else roomy(size, usual.leaves)
            for size, fitting in zip(leaves.tolist(), fits.tolist(), strict=True)
        ]

    @cached_property
    def _usual(self) -> Capacity:
        trial = self.epoch(np.random.default_rng(0))
        # One giant tree must not set the size of every batch.
        giant = max(128, np.median(self.lengths) * trial.shape[1] / 2)
        usual = np.where(self.lengths > giant, 0, self.lengths)[trial]
        most = usual.max(0).sum()
        if not self.balanced:
            most = min(most, usual.sum(1).mean() + 3 * usual.sum(1).std())
        leaves = _round_up(max(most, 32), 16)
        trial = trial[self.lengths[trial].sum(1) <= leaves]
        if len(trial) <= 30:  # Too few batches to tell how they vary.
            return roomy(leaves, leaves)
        words, skeleton = (
            _round_up(max(each.mean() + 6 * each.std(), 1), 16)
            for each in (self._distinct_words(trial), self._skeleton_sizes(trial))
        )
        return Capacity(leaves, min(words, leaves + 1), _window(leaves), skeleton)

    def _skeleton_sizes(self, members: Members) -> Int[np.ndarray, " batches"]:
        skeleton = self.examples.skeleton
        return (
            np.append(skeleton.sizes, 0)[members].sum(1)
            if skeleton
            else np.zeros(len(members), int)
        )

    def _distinct_words(self, members: Members) -> Int[np.ndarray, " batches"]:
        lengths = self.lengths[members]
        firsts = self.trees.starts[self.trees.roots[members.ravel()]]
        batch = np.repeat(np.arange(len(members)), lengths.sum(1))
        pairs = np.sort(batch << 32 | self.examples.word_ids[ranges(firsts, lengths.ravel())])
        return 1 + np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=len(members))


def in_order(trees: Trees, leaves: int) -> Iterator[tuple[Members, Capacity]]:
    """Consecutive trees in batches of `leaves` words, or in one small batch if that will do."""
    if len(trees.words) <= leaves // 8:
        leaves //= 8
    bounds = np.concatenate([[0], np.cumsum(trees.lengths[trees.roots])])
    first = 0
    while first < len(trees):
        capacity = roomy(int(bounds[first + 1] - bounds[first]), leaves)
        stop = int(np.searchsorted(bounds, bounds[first] + capacity.leaves, "right")) - 1
        padding = 0, capacity.leaves - (stop - first)
        yield np.pad(np.arange(first, stop), padding, constant_values=NO_TREE)[None], capacity
        first = stop


def roomy(needed: int, leaves: int) -> Capacity:
    """`leaves`, doubled until it holds `needed` words, all of them different."""
    while leaves < needed:
        leaves *= 2
    return Capacity(leaves, leaves + 1, _window(leaves))


def _window(leaves: int) -> int:
    """On an accelerator each step has a cost, so windows are wide. On a CPU each row has one."""
    if jax.default_backend() == "cpu":
        return min(_round_up(leaves / 36, 8), 64)
    return min(_round_up(leaves / 6, 8), 1024)


def _round_up(value: float, multiple: int) -> int:
    return int(-(-value // multiple) * multiple)
