"""Dropout from a hash of each node's own seed.

A node's mask is then the same in any window, batch or fused sweep, and the hash costs a fraction
of `jax.random`'s generator, which would take longer than a whole RNN.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, UInt32


class Dropout(NamedTuple):
    """The chance of dropping a whole word, or a unit at each of four places."""

    word: Float[ArrayLike, ""]
    pretrained: Float[ArrayLike, ""]
    leaf: Float[ArrayLike, ""]
    cell: Float[ArrayLike, ""]
    output: Float[ArrayLike, ""]


def fold_in(seeds: UInt32[ArrayLike, "*a"], data: ArrayLike) -> UInt32[Array, "*b"]:
    """New seeds, by MurmurHash3's finaliser."""
    x = seeds + (jnp.asarray(data).astype(jnp.uint32) + 1) * jnp.uint32(0x9E3779B9)
    x = (x ^ x >> 16) * jnp.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * jnp.uint32(0xC2B2AE35)
    return x ^ x >> 16


def dropped(seeds: UInt32[Array, "*shape"], rate: ArrayLike) -> Bool[Array, "*shape"]:
    return (seeds >> 8).astype(jnp.int32) < jnp.asarray(rate * 2**24).astype(jnp.int32)


def dropout(
    x: Float[Array, "*rows units"], seeds: UInt32[Array, "*rows"], rate: ArrayLike
) -> Float[Array, "*rows units"]:
    units = jnp.arange(x.size // seeds.size).reshape(x.shape[seeds.ndim :])
    bits = fold_in(seeds.reshape(seeds.shape + (1,) * units.ndim), units)
    return x * jnp.where(dropped(bits, rate), 0, 1 / (1 - rate))
