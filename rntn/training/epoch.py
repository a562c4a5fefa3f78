"""An epoch of one run, or of several at once as one `vmap`ped program."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from rntn.models.encoders.words import Tables
from rntn.training.settings import Hyperparameters
from rntn.training.step import Learner, TrainState
from rntn.trees.batches import Batch, Capacity
from rntn.trees.sampler import BatchSampler, Members

# The host packs this many words while the device works on the ones before.
CHUNK_WORDS = 64_000
# On a CPU each call maps its scratch memory afresh, which would cost a fifth of a step of
# fine-tuning. So nearby batches are sorted by shape, and a few of one shape share a call.
_SORTED_STEPS, _FEW_STEPS = 32, 12


class RunState(NamedTuple):
    """What differs among the runs that share a program."""

    state: TrainState
    hyper: Hyperparameters
    seed: int
    data_seed: int
    epoch: int
    """The epoch to train next. All randomness derives from it and the seeds, so runs can resume."""


@dataclass(frozen=True, eq=False)
class Trainer:
    learner: Learner
    sampler: BatchSampler
    frozen: Tables

    def epoch(
        self,
        runs: Sequence[RunState],
        devices: Sequence[Any] = (),
        advance: Callable[[float], None] = lambda share: None,
    ) -> list[tuple[TrainState, float]]:
        """Each run's new state and mean loss. The old states are used up.

        Given `devices`, the runs are fused and spread over them, and must divide evenly.
        `advance` is told each share of the epoch as it is queued.
        """
        orders = [self._order(run) for run in runs]
        inputs = [(each.state, each.hyper, _dropout_seed(each), each.epoch) for each in runs]
        if devices:
            sharding = NamedSharding(Mesh(np.array(devices), "runs"), PartitionSpec("runs"))
            state, hyper, seed, epoch = jax.device_put(jax.tree.map(_stack, *inputs), sharding)
            frozen = jax.device_put(self.frozen, NamedSharding(sharding.mesh, PartitionSpec()))
        else:
            [(state, hyper, seed, epoch)], frozen = inputs, self.frozen

        losses: list[jax.Array] = []
        for steps, capacity in self._chunks(orders):
            batches, *others = (self._pack(order, steps, capacity) for order in orders)
            if devices:
                stacked = jax.tree.map(_stack, batches, *others)
                # All runs take the same number of windows. With a count for each run,
                # vmap would copy the whole buffer at every window.
                batches = _with_steps(
                    jax.device_put(stacked, sharding), stacked.layout.steps.max(0)
                )
            jax.block_until_ready(losses[-2:-1])  # Keeps the queue, and so memory, bounded.
            state, loss = (_fused_steps if devices else _steps)(
                self.learner, state, frozen, batches, len(steps), hyper, seed
            )
            losses.append(loss)
            advance(len(steps) / len(orders[0]))

        state = (_fused_end if devices else _end)(self.learner, state, hyper, epoch)
        means = np.sum(jax.device_get(losses), 0, dtype=float) / len(orders[0])
        if not devices:
            return [(jax.block_until_ready(state), float(means))]
        state = jax.device_get(state)
        return [
            (jax.tree.map(lambda array, at=at: array[at], state), mean)
            for at, mean in enumerate(means.tolist())
        ]

    def few_at_a_time(self, run: RunState, first: int) -> Iterator[tuple[TrainState, float, int]]:
        """An epoch from step `first`: the state, summed loss and number of each few steps.

        It serves encoders whose inputs vary in shape. `end` follows.
        """
        state, seed = run.state, _dropout_seed(run)
        order = self._order(run)
        for start in range(first - first % _SORTED_STEPS, len(order), _SORTED_STEPS):
            pack, near = self.sampler.examples.pack, order[start : start + _SORTED_STEPS]
            stacks = sorted(map(pack, near[:, None], self.sampler.capacity(near)), key=_shapes)
            for _, group in groupby(stacks[max(first - start, 0) :], _shapes):
                alike = list(group)
                for few in (alike[at : at + _FEW_STEPS] for at in range(0, len(alike), _FEW_STEPS)):
                    filled = few + few[:1] * (_FEW_STEPS - len(few))
                    batches = jax.tree.map(lambda *arrays: np.concatenate(arrays), *filled)
                    state, loss = _steps(
                        self.learner, state, self.frozen, batches, len(few), run.hyper, seed
                    )
                    yield state, float(loss), len(few)

    def end(self, run: RunState) -> TrainState:
        return _end(self.learner, run.state, run.hyper, run.epoch)

    def arguments(self, run: RunState) -> tuple[Any, ...]:
        """What one run's program is first called with, for measuring or exporting it."""
        order = self._order(run)
        steps, capacity = next(self._chunks([order]))
        work = self._pack(order, steps, capacity), len(steps)
        seed = _dropout_seed(run)
        return self.learner, run.state, self.frozen, *work, run.hyper, seed

    def bytes_needed(self, run: RunState) -> int:
        """For each fused run, by XLA's account, with room for queued batches and for evaluation."""
        used: Any = _steps.lower(*self.arguments(run)).compile().memory_analysis()
        return 3 * used.argument_size_in_bytes + 2 * used.temp_size_in_bytes

    def _order(self, run: RunState) -> Members:
        return self.sampler.epoch(np.random.default_rng([run.data_seed, 1, run.epoch]))

    def _chunks(self, orders: Sequence[Members]) -> Iterator[tuple[list[int], Capacity]]:
        """Runs of consecutive steps that have one shape."""
        shapes = [max(each) for each in zip(*map(self.sampler.capacity, orders), strict=True)]
        for capacity, group in groupby(range(len(shapes)), shapes.__getitem__):
            steps, size = list(group), _chunk_size(orders[0], capacity)
            for first in range(0, len(steps), size):
                yield steps[first : first + size], capacity

    def _pack(self, order: Members, steps: list[int], capacity: Capacity) -> Batch:
        batches = self.sampler.examples.pack(order[steps], capacity)
        size = _chunk_size(order, capacity)
        if len(steps) == size:
            return batches
        return jax.tree.map(lambda array: np.resize(array, (size, *array.shape[1:])), batches)


_steps = jax.jit(Learner.steps, static_argnums=0, donate_argnums=1)
_end = jax.jit(Learner.end_epoch, static_argnums=0, donate_argnums=1)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _fused_end(learner: Learner, *arguments: Any) -> TrainState:
    return jax.vmap(learner.end_epoch)(*arguments)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _fused_steps(learner: Learner, *arguments: Any) -> tuple[TrainState, jax.Array]:
    batch_axes = _with_steps(jax.tree.map(lambda _: 0, arguments[2]), None)
    return jax.vmap(learner.steps, (0, None, batch_axes, None, 0, 0))(*arguments)


def _with_steps(batches: Any, steps: Any) -> Batch:
    return batches.replace(layout=batches.layout.replace(steps=steps))


def _shapes(batch: Batch) -> list[tuple[int, ...]]:
    return [array.shape for array in jax.tree.leaves(batch)]


def _chunk_size(order: Members, capacity: Capacity) -> int:
    return min(len(order), -(-CHUNK_WORDS // capacity.leaves))


def _dropout_seed(run: RunState) -> np.uint32:
    return np.random.SeedSequence([run.seed, 2, run.epoch]).generate_state(1)[0]


def _stack(*arrays: Any) -> np.ndarray:
    return np.stack(jax.device_get(arrays))
