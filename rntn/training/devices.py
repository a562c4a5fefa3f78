"""Putting arrays, and the work of threads, on the right devices."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from rntn.storage import cores


class Threads(ThreadPoolExecutor):
    """A pool whose tasks keep their caller's default device, which JAX holds for each thread."""

    def __init__(self, workers: int | None = None) -> None:
        super().__init__(workers or cores())

    def submit(self, task: Callable[..., Any], /, *arguments: Any, **named: Any) -> Future[Any]:
        device = jax.default_device.value

        def on_device() -> Any:
            with jax.default_device(device):
                return task(*arguments, **named)

        return super().submit(on_device)


@jax.jit
def stacked(trees: Sequence[Any]) -> Any:
    """Pytrees of one shape as a single one, with a new first axis. It is made on the device."""
    return jax.tree.map(lambda *arrays: jnp.stack(arrays), *trees)


@jax.jit
def row_of(tree: Any, at: int) -> Any:
    return jax.tree.map(lambda array: array[at], tree)


def replicated(tree: Any, mesh: Mesh) -> Any:
    """A copy on each device. Every process must hold the same values."""

    def copied(array: Any) -> jax.Array:
        copies = [jax.device_put(array, device) for device in mesh.local_devices]
        sharding = NamedSharding(mesh, PartitionSpec())
        return jax.make_array_from_single_device_arrays(np.shape(array), sharding, copies)

    return jax.tree.map(copied, tree)


def local_copy(tree: Any) -> Any:
    """The inverse of `replicated`: the copy on this process's first device."""
    return jax.tree.map(lambda array: array.addressable_data(0), tree)


def sharded(tree: Any, sharding: NamedSharding) -> Any:
    """Each device's part of NumPy arrays that every process holds whole."""
    return jax.tree.map(
        lambda array: jax.make_array_from_callback(array.shape, sharding, array.__getitem__), tree
    )
