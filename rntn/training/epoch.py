"""An epoch: of one run on one device or on several, or of several runs as one `vmap`ped program."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from rntn.models.encoders.words import Tables, WordEncoder
from rntn.training.devices import local_copy, replicated, row_of, sharded, stacked
from rntn.training.feed import Feed, Order, chunks
from rntn.training.settings import Hyperparameters
from rntn.training.step import PARTS, Learner, TrainState
from rntn.trees.batches import Batch
from rntn.trees.layout import Layout
from rntn.trees.sampler import BatchSampler, Members

# On a CPU each call maps its scratch memory afresh, which would cost a fifth of a step of
# fine-tuning. So nearby batches are sorted by shape, and a few of one shape share a call.
_SORTED_STEPS, _FEW_STEPS = 32, 12
# A stack of batches has an axis of steps, and then one of parts.
_BY_PART = PartitionSpec(None, PARTS)
# XLA gives a CPU's products to a library that is slow at a composer's small ones. It is faster at
# an encoder's large ones, so those programs keep it.
_FOR_SMALL_PRODUCTS = {"xla_disable_hlo_passes": "dot-library-rewriter"}


class RunState(NamedTuple):
    """What differs among the runs that share a program."""

    state: TrainState
    hyper: Hyperparameters
    seed: int
    data_seed: int
    epoch: int
    """The epoch to train next. All randomness derives from it and the seeds, so runs can resume."""

    @property
    def order(self) -> Order:
        return Order(self.data_seed, self.epoch)

    @property
    def dropout_seed(self) -> np.uint32:
        return np.random.SeedSequence([self.seed, 2, self.epoch]).generate_state(1)[0]


@dataclass(frozen=True, eq=False)
class Trainer:
    """The states that it takes and gives are on the default device, however it trains them."""

    learner: Learner
    sampler: BatchSampler
    frozen: Tables
    mesh: Mesh | None = None

    def spread_over(self, devices: Sequence[Any]) -> "Trainer":
        """A trainer of one run that gives each device a part of every batch."""
        if len(devices) < 2:
            return self
        mesh = Mesh(np.array(devices), PARTS)
        sampler = replace(self.sampler, parts=len(devices))
        return Trainer(self.learner, sampler, replicated(self.frozen, mesh), mesh)

    def epoch(
        self, runs: Sequence[RunState], advance: Callable[[float], None] = lambda share: None
    ) -> list[tuple[TrainState, float]]:
        """Each run's new state and mean loss. A lone run's old state is used up.

        Several runs are fused. `advance` is told each share of the epoch as it is queued.
        """
        settings = [(run.hyper, run.dropout_seed, np.int32(run.epoch)) for run in runs]
        if is_fused := len(runs) > 1:
            state = stacked([run.state for run in runs])
            hyper, seed, epoch = jax.device_put(jax.tree.map(lambda *x: np.stack(x), *settings))
        else:
            state, (hyper, seed, epoch) = self._replicated(runs[0].state), settings[0]

        losses: list[jax.Array] = []
        for batches, steps, shared in self._feed.epoch([run.order for run in runs]):
            jax.block_until_ready(losses[-2:-1])  # Keeps the queue, and so memory, bounded.
            train = partial(_fused_steps, shared) if is_fused else self._train
            state, loss = train(self.learner, state, self.frozen, batches, steps, hyper, seed)
            losses.append(loss)
            advance(steps / self.sampler.steps)

        state = (_fused_end if is_fused else _end)(self.learner, self._local(state), hyper, epoch)
        states = [row_of(state, at) for at in range(len(runs))] if is_fused else [state]
        means = np.sum(jax.device_get(losses), 0, dtype=float) / self.sampler.steps
        return list(zip(jax.block_until_ready(states), np.ravel(means).tolist(), strict=True))

    def few_at_a_time(self, run: RunState, first: int) -> Iterator[tuple[TrainState, float, int]]:
        """An epoch from step `first`: the state, summed loss and number of each few steps.

        It serves encoders whose inputs vary in shape. It stops after a loss that is not finite.
        `end` follows.
        """
        state, settings = self._replicated(run.state), (run.hyper, run.dropout_seed)
        order = run.order.members(self.sampler)
        for start in range(first - first % _SORTED_STEPS, len(order), _SORTED_STEPS):
            stacks = self._by_shape(order[start : start + _SORTED_STEPS])[max(first - start, 0) :]
            for _, group in groupby(stacks, lambda x: (_shapes(x), jax.tree.structure(x))):
                alike = list(group)
                for few in (alike[at : at + _FEW_STEPS] for at in range(0, len(alike), _FEW_STEPS)):
                    filled = few + few[:1] * (_FEW_STEPS - len(few))
                    batches = jax.tree.map(lambda *arrays: np.concatenate(arrays), *filled)
                    work = _sent(self.mesh, batches), len(few)
                    state, loss = self._train(self.learner, state, self.frozen, *work, *settings)
                    yield self._local(state), float(loss), len(few)
                    if not math.isfinite(loss):
                        return

    def end(self, run: RunState) -> TrainState:
        return _end(self.learner, run.state, run.hyper, np.int32(run.epoch))

    def arguments(self, run: RunState) -> tuple[Any, ...]:
        """What one run's program is first called with, for measuring or exporting it."""
        batches, steps, _ = next(chunks(self.sampler, lambda batches: batches, [run.order]))
        return self.learner, run.state, self.frozen, batches, steps, run.hyper, run.dropout_seed

    def bytes_needed(self, run: RunState) -> int:
        """For each fused run, by XLA's account, with room for the states that await evaluation."""
        used: Any = _steps.lower(*self.arguments(run)).compile().memory_analysis()
        return 5 * used.argument_size_in_bytes + 2 * used.temp_size_in_bytes

    @cached_property
    def _feed(self) -> Feed:
        return Feed(self.sampler, partial(_sent, self.mesh))

    @property
    def _train(self) -> Callable[..., tuple[TrainState, jax.Array]]:
        is_small = type(self.learner.network.encoder) is WordEncoder
        if self.mesh:
            return partial(_spread_steps if is_small else _spread_encoder_steps, self.mesh)
        return _steps if is_small else _encoder_steps

    def _replicated(self, state: TrainState) -> TrainState:
        return replicated(state, self.mesh) if self.mesh else state

    def _local(self, state: TrainState) -> TrainState:
        return local_copy(state) if self.mesh else state

    def _by_shape(self, members: Members) -> list[Batch]:
        """Each batch as a stack of one. Whole batches set the order, so spreading keeps it."""

        def pack(sampler: BatchSampler) -> list[Batch]:
            return list(map(sampler.pack, members[:, None], sampler.capacity(members), strict=True))

        whole = pack(self.sampler.whole)
        stacks = pack(self.sampler) if self.mesh else whole
        return [stacks[at] for at in sorted(range(len(whole)), key=lambda at: _shapes(whole[at]))]


_steps = jax.jit(
    Learner.steps, static_argnums=0, donate_argnums=1, compiler_options=_FOR_SMALL_PRODUCTS
)
_encoder_steps = jax.jit(Learner.steps, static_argnums=0, donate_argnums=1)
_end = jax.jit(Learner.end_epoch, static_argnums=0, donate_argnums=1)


@partial(jax.jit, static_argnums=0, donate_argnums=1)
def _fused_end(learner: Learner, *arguments: Any) -> TrainState:
    return jax.vmap(learner.end_epoch)(*arguments)


@partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def _fused_steps(shared: bool, learner: Learner, *arguments: Any) -> tuple[TrainState, jax.Array]:
    def longest(part: Any) -> Any:
        # With a count of windows for each run, vmap would copy the whole buffer at every window.
        return part.replace(steps=lax.pmax(part.steps, "runs")) if is_layout(part) else part

    def is_layout(part: Any) -> bool:
        return isinstance(part, Layout)

    def steps(state: TrainState, frozen: Tables, batches: Batch, *others: Any) -> Any:
        batches = jax.tree.map(longest, batches, is_leaf=is_layout)
        return learner.steps(state, frozen, batches, *others)

    axes = 0, None, None if shared else 0, None, 0, 0
    return jax.vmap(steps, axes, axis_name="runs")(*arguments)


def _spread(mesh: Mesh, learner: Learner, *arguments: Any) -> tuple[TrainState, jax.Array]:
    """Every device takes the same steps on its own copy of the state, with the summed gradient."""

    def steps(state: TrainState, frozen: Tables, batches: Batch, *others: Any) -> Any:
        return learner.steps(state, frozen, jax.tree.map(lambda x: x[:, 0], batches), *others)

    whole = PartitionSpec()
    specs = whole, whole, _BY_PART, whole, whole, whole
    spread = jax.shard_map(steps, mesh=mesh, in_specs=specs, out_specs=whole, check_vma=False)
    return spread(*arguments)


_spread_steps = jax.jit(
    _spread, static_argnums=(0, 1), donate_argnums=2, compiler_options=_FOR_SMALL_PRODUCTS
)
_spread_encoder_steps = jax.jit(_spread, static_argnums=(0, 1), donate_argnums=2)


def _sent(mesh: Mesh | None, batches: Batch) -> Batch:
    if mesh:
        return sharded(batches, NamedSharding(mesh, _BY_PART))
    # A CPU reads NumPy's arrays where they are.
    return batches if jax.default_backend() == "cpu" else jax.device_put(batches)


def _shapes(batch: Batch) -> list[tuple[int, ...]]:
    return [array.shape for array in jax.tree.leaves(batch)]
