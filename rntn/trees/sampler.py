"""Which trees share a batch, and how large the batches must be."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Float, Int

from rntn.trees.batches import Batch, Capacity, Examples
from rntn.trees.layout import NO_TREE, Members, most_windows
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
    parts: int = 1
    """How many devices share each batch. It does not change which trees a batch has."""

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
        """The usual shape for each batch or its parts, or a larger one if that cannot hold it."""
        if self.parts == 1:
            return self._capacity(members)
        shapes = self._capacity(self._dealt(members)[0])
        return [
            largest(shapes[at * self.parts : (at + 1) * self.parts])._replace(words=whole.words)
            for at, whole in enumerate(self.whole.capacity(members))
        ]

    def pack(self, members: Members, capacity: Capacity) -> Batch:
        """A stack of batches. If they have parts, those are its second axis."""
        if self.parts == 1:
            return self.examples.pack(members, capacity)
        parts, shares = self._dealt(members)
        stack = self.examples.pack(parts, capacity, self.parts).replace(share=shares)
        return jax.tree.map(lambda x: x.reshape(len(members), self.parts, *x.shape[1:]), stack)

    @cached_property
    def whole(self) -> "BatchSampler":
        """The sampler of the same batches, not divided."""
        return self if self.parts == 1 else replace(self, parts=1)

    def _dealt(self, members: Members) -> tuple[Members, Float[np.ndarray, " parts"]]:
        """A row for each part of each batch, and each part's share of its batch's trees."""
        members = np.pad(
            members, [(0, 0), (0, -members.shape[1] % self.parts)], constant_values=NO_TREE
        )
        longest_first = np.argsort(-self.lengths[members], kind="stable")
        rounds = np.take_along_axis(members, longest_first, 1).reshape(len(members), -1, self.parts)
        # Dealing to and fro gives the parts nearly equal numbers of words.
        rounds[:, 1::2] = rounds[:, 1::2, ::-1]
        sizes = (rounds != NO_TREE).sum(1)
        # The loss of no trees is 0 / 0. So an empty part gets a copy of a tree, with no share.
        rounds[:, 0] = np.where(sizes > 0, rounds[:, 0], rounds[:, 0, :1])
        shares = (sizes / sizes.sum(1, keepdims=True)).astype(np.float32)
        return rounds.mT.reshape(shares.size, -1), shares.ravel()

    def _capacity(self, members: Members) -> list[Capacity]:
        usual, leaves = self._usual, self.lengths[members].sum(1)
        fits = (leaves <= usual.leaves) & (self._distinct_words(members) <= usual.words)
        fits &= self._skeleton_sizes(members) <= usual.skeleton
        if usual.fixed_steps:
            steps = _steps_needed(self.examples, members, usual.window)
            fits &= (steps <= (usual.fixed_steps, usual.skeleton_steps)).all(1)
        return [
            usual if fitting else with_steps(roomy(size, usual.leaves), self.examples, batch)
            for batch, size, fitting in zip(members[:, None], leaves.tolist(), fits, strict=True)
        ]

    @cached_property
    def _usual(self) -> Capacity:
        # A small data set needs several epochs to show how its batches vary.
        rng = np.random.default_rng(0)
        trial = np.vstack([self.epoch(rng) for _ in range(-(-32 // self.steps))])
        trial = trial if self.parts == 1 else self._dealt(trial)[0]
        usual = self._usual_sizes(trial)
        if jax.default_backend() == "cpu":
            return usual
        steps = _steps_needed(self.examples, trial, usual.window)
        # One very deep tree must not lengthen the loop of every batch.
        most = steps.max(0, initial=0, where=steps <= 2 * np.median(steps, 0) + 8) + 1
        return usual._replace(fixed_steps=int(most[0]), skeleton_steps=int(most[1]))

    def _usual_sizes(self, trial: Members) -> Capacity:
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
    leaves = _doubled(leaves, needed)
    return Capacity(leaves, leaves + 1, _window(leaves))


def largest(capacities: Iterable[Capacity]) -> Capacity:
    """A shape that holds whatever any of these holds."""
    return Capacity(*map(max, zip(*capacities, strict=True)))


def with_steps(capacity: Capacity, examples: Examples, members: Members) -> Capacity:
    """On an accelerator, gives a shape that has no fixed count of windows one of a few counts."""
    if capacity.fixed_steps or jax.default_backend() == "cpu":
        return capacity
    own, skeleton = _steps_needed(examples, members, capacity.window).max(0)
    return capacity._replace(fixed_steps=_doubled(32, own), skeleton_steps=_doubled(32, skeleton))


def _steps_needed(
    examples: Examples, members: Members, window: int
) -> Int[np.ndarray, "batches 2"]:
    """Enough windows for each batch's own layout, and for its skeleton's."""
    steps, skeleton = np.zeros((len(members), 2), int), examples.skeleton
    steps[:, 0] = most_windows(examples.trees, members, window)
    if skeleton:
        steps[:, 1] = most_windows(skeleton.binary, skeleton.sentences(members), window)
    return steps


def _doubled(size: int, needed: int) -> int:
    while size < needed:
        size *= 2
    return size


def _window(leaves: int) -> int:
    """On an accelerator each step has a cost, so windows are wide. On a CPU each row has one."""
    if jax.default_backend() == "cpu":
        return min(_round_up(leaves / 24, 8), 128)
    return min(_round_up(leaves / 6, 8), 1024)


def _round_up(value: float, multiple: int) -> int:
    return int(-(-value // multiple) * multiple)
