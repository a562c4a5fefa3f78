"""A baseline with hidden layers and no structure: a deep set (Zaheer et al. 2017)."""

from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
from annotated_types import Ge, Le
from jaxtyping import Array, Float

from rntn.models.composer import Composer, Vector, Word

State = tuple[Vector, Vector, Float[Array, ""]]


class Pool(Composer):
    """p = gelu(V [mean h_i; max h_i; log n]) over a phrase's n words, with h_i = gelu(W x_i)

    The shape of the tree has no effect. Unlike VecAvg's mean, p need not fade as a phrase grows.

    Args:
        dim: The width of both hidden layers.
        word_dim: The width of a word vector; by default `dim`.

    >>> rntn.Pool(dim=25).word_shapes()
    {'vector': (25,)}
    """

    word_dim: Annotated[int, Ge(1), Le(4096)] | None = None

    def word_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vector": (self.word_dim or self.dim,)}

    @nn.compact
    def leaf(self, word: Word) -> State:
        hidden = nn.gelu(nn.Dense(self.dim, name="W")(word["vector"]))
        return hidden, hidden, jnp.ones(())

    def compose(self, left: State, right: State) -> State:
        return left[0] + right[0], jnp.maximum(left[1], right[1]), left[2] + right[2]

    @nn.compact
    def readout(self, state: State) -> Vector:
        total, most, words = state
        pooled = jnp.hstack([total / words, most, jnp.log(words)])
        return nn.gelu(nn.Dense(self.dim, name="V")(pooled))
