"""The binary Tree-LSTM (Tai et al. 2015), with the cell dropout of Looks et al. 2017."""

from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
from annotated_types import Ge, Le

from rntn.models.composer import Composer, Vector, Word

State = tuple[Vector, Vector]


class TreeLSTM(Composer):
    """c = i ⊙ u + f_left ⊙ c_left + f_right ⊙ c_right, and h = o ⊙ tanh(c)

    Args:
        dim: The width of a state.
        word_dim: The width of a word vector; by default `dim`.

    >>> rntn.TreeLSTM(dim=25).word_shapes()
    {'vector': (25,)}
    """

    word_dim: Annotated[int, Ge(1), Le(4096)] | None = None

    def word_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vector": (self.word_dim or self.dim,)}

    @nn.compact
    def leaf(self, word: Word) -> State:
        i, o, u = jnp.split(nn.Dense(3 * self.dim, name="W")(word["vector"]), 3)
        return self._cell(i, o, u, 0.0)

    @nn.compact
    def compose(self, left: State, right: State) -> State:
        (h_left, c_left), (h_right, c_right) = left, right
        gates = nn.Dense(5 * self.dim, name="U")(jnp.concatenate([h_left, h_right]))
        i, o, u, f_left, f_right = jnp.split(gates, 5)
        return self._cell(
            i, o, u, nn.sigmoid(f_left + 1) * c_left + nn.sigmoid(f_right + 1) * c_right
        )

    def readout(self, state: State) -> Vector:
        return state[0]

    def _cell(self, i: Vector, o: Vector, u: Vector, remembered: Vector | float) -> State:
        c = nn.sigmoid(i) * self.dropout(jnp.tanh(u)) + remembered
        return nn.sigmoid(o) * jnp.tanh(c), c
