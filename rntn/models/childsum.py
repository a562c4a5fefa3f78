"""The child-sum Tree-LSTM (Tai et al. 2015, section 3.1), for any number of children."""

from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
from annotated_types import Ge, Le

from rntn.models.composer import NaryComposer, Vector, Word

Pair = tuple[Vector, Vector]


class ChildSum(NaryComposer):
    """c = i ⊙ u + Σ f_k ⊙ c_k, and h = o ⊙ tanh(c)

    The gates i, o and u read the node's word and Σ h_k. Each f_k reads the word and h_k alone.

    Args:
        dim: The width of h and of c.
        word_dim: The width of a word vector; by default `dim`.

    >>> rntn.ChildSum(dim=150, word_dim=300).word_shapes()
    {'vector': (300,)}
    """

    word_dim: Annotated[int, Ge(1), Le(4096)] | None = None

    def word_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vector": (self.word_dim or self.dim,)}

    @nn.compact
    def leaf(self, word: Word) -> Pair:
        gates = nn.Dense(4 * self.dim, use_bias=False, name="W")(word["vector"])
        return gates[: 3 * self.dim], gates[3 * self.dim :]

    def zero_state(self) -> Pair:
        return jnp.zeros(self.dim), jnp.zeros(self.dim)

    @nn.compact
    def message(self, word: Pair, child: Pair) -> Pair:
        h, c = child
        return h, nn.sigmoid(word[1] + nn.Dense(self.dim, name="U_f")(h)) * c

    @nn.compact
    def compose(self, word: Pair, messages: Pair) -> Pair:
        h_sum, remembered = messages
        i, o, u = jnp.split(word[0] + nn.Dense(3 * self.dim, name="U")(h_sum), 3)
        c = nn.sigmoid(i) * self.dropout(jnp.tanh(u)) + remembered
        return nn.sigmoid(o) * jnp.tanh(c), c

    def readout(self, state: Pair) -> Vector:
        return state[0]
