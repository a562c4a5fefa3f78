"""Dropout from a hash of each node's own seed.

A node's mask is then the same in any window, batch or fused sweep, and the hash costs a fraction
of `jax.random`'s generator, which would take longer than a whole RNN.
"""

from contextlib import AbstractContextManager
from itertools import count
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, UInt32


class Dropout(NamedTuple):
    """Dropout rates for `TreeModel`. A unit that is kept is divided by 1 - rate.

    Attributes:
        word: The chance that a word's learned rows are replaced by the unknown word's.
        pretrained: For units of pretrained vectors, before their projection.
        leaf: For units of word vectors.
        cell: Wherever a composer calls `self.dropout`.
        output: For the units that the head sees.

    >>> rntn.Dropout(word=0.1, leaf=0.3).output
    0.0
    """

    word: Float[ArrayLike, ""] = 0.0
    pretrained: Float[ArrayLike, ""] = 0.0
    leaf: Float[ArrayLike, ""] = 0.0
    cell: Float[ArrayLike, ""] = 0.0
    output: Float[ArrayLike, ""] = 0.0


class Noise(NamedTuple):
    """The rates, or None for no dropout, and a seed for each row of a batch."""

    rates: Dropout | None
    row_seeds: UInt32[Array, " rows"]

    def seeds(self, place: str) -> UInt32[Array, " rows"]:
        return fold_in(self.row_seeds, Dropout._fields.index(place))

    def drop(self, x: Float[Array, "rows units"], place: str) -> Float[Array, "rows units"]:
        """`x` has the first rows of the batch: its leaves, or all of them."""
        if self.rates is None:
            return x
        return dropout(x, self.seeds(place)[: len(x)], getattr(self.rates, place))

    def flax_dropout(self, place: str) -> AbstractContextManager[None]:
        """In this context `nn.Dropout` needs no key and no flag, and acts only in training."""
        calls = count()

        def intercept(method: Any, args: Any, kwargs: Any, context: Any) -> Any:
            layer = context.module
            if isinstance(layer, nn.Dropout) and context.method_name == "__call__":
                if self.rates is None:
                    return args[0]
                # A row's own units are counted up from 0, so these count down.
                key = jax.random.key(fold_in(self.seeds(place)[0], -2 - next(calls)))
                is_unset = layer.deterministic is None and len(args) == 1
                kwargs = {"rng": key} | ({"deterministic": False} if is_unset else {}) | kwargs
            return method(*args, **kwargs)

        return nn.intercept_methods(intercept)


def fold_in(seeds: UInt32[ArrayLike, "*a"], data: ArrayLike) -> UInt32[Array, "*b"]:
    """New seeds, by MurmurHash3's finaliser."""
    x = jnp.asarray(seeds) + (jnp.asarray(data).astype(jnp.uint32) + 1) * jnp.uint32(0x9E3779B9)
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
