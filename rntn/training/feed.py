"""Packing batches on the host, and sending them to the device, while it trains on earlier ones."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count, groupby
from typing import Any, NamedTuple

import jax
import numpy as np

from rntn.training.devices import Threads, stacked
from rntn.trees.batches import Batch, Capacity
from rntn.trees.sampler import BatchSampler, Members, largest

# One call of the compiled program trains on about this many words on each device.
CHUNK_WORDS = 64_000


class Order(NamedTuple):
    """All that decides an epoch's batches."""

    seed: int
    epoch: int

    def members(self, sampler: BatchSampler) -> Members:
        return sampler.epoch(np.random.default_rng([self.seed, 1, self.epoch]))


class Chunk(NamedTuple):
    batches: Batch
    """A stack of batches of one shape, padded to one length."""
    steps: int
    shared: bool
    """Whether all runs take these same batches. If not, there is a first axis of runs."""


class Feed:
    """Packs one chunk ahead, also from the end of an epoch into the next."""

    def __init__(self, sampler: BatchSampler, send: Callable[[Batch], Batch]) -> None:
        self._chunks = partial(chunks, sampler, send)
        self._steps = sampler.steps
        self._ahead: dict[tuple[Order, ...], tuple[Chunk, Iterator[Chunk]]] = {}

    def epoch(self, orders: Sequence[Order]) -> Iterator[Chunk]:
        """The chunks of an epoch, for runs with these orders."""
        if tuple(orders) in self._ahead:
            chunk, rest = self._ahead[tuple(orders)]
        else:
            chunk = next(rest := self._chunks(orders))
        self._ahead, steps = {}, 0
        with Threads(1) as pool:
            while steps < self._steps:
                following = pool.submit(next, rest)
                yield chunk
                steps, chunk = steps + chunk.steps, following.result()
        self._ahead = {_later(orders, 1): (chunk, rest)}


def chunks(
    sampler: BatchSampler, send: Callable[[Batch], Batch], orders: Sequence[Order]
) -> Iterator[Chunk]:
    """Of these epochs and all later ones. Runs that share an order share its packing."""

    def pack(steps: list[int], capacity: Capacity, members: Members) -> Batch:
        batches, size = sampler.pack(members[steps], capacity), _chunk_size(sampler, capacity)
        if len(steps) < size:
            batches = jax.tree.map(lambda x: np.resize(x, (size, *x.shape[1:])), batches)
        return send(batches)

    distinct = list(dict.fromkeys(orders))
    for epochs in count():
        members = [order.members(sampler) for order in _later(distinct, epochs)]
        shapes = list(map(largest, zip(*_in_parallel(sampler.capacity, members), strict=True)))
        for capacity, group in groupby(range(len(shapes)), shapes.__getitem__):
            alike, size = list(group), _chunk_size(sampler, capacity)
            for steps in (alike[first : first + size] for first in range(0, len(alike), size)):
                packed = _in_parallel(partial(pack, steps, capacity), members)
                if len(distinct) > 1:
                    packed = [stacked([packed[distinct.index(order)] for order in orders])]
                yield Chunk(packed[0], len(steps), shared=len(distinct) == 1)


def _later(orders: Sequence[Order], epochs: int) -> tuple[Order, ...]:
    return tuple(Order(seed, epoch + epochs) for seed, epoch in orders)


def _in_parallel(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    with Threads() as pool:
        return list((pool.map if len(items) > 1 else map)(function, items))


def _chunk_size(sampler: BatchSampler, capacity: Capacity) -> int:
    return min(sampler.steps, -(-CHUNK_WORDS // capacity.leaves))
