"""The paper's VecAvg baseline, which ignores word order."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from rntn.models.composer import Composer, Vector, Word

State = tuple[Vector, Float[Array, ""]]


class VecAvg(Composer):
    """p = (1 / n) Σ x_i, the mean of a phrase's word vectors.

    Args:
        dim: The width of a state.

    >>> rntn.VecAvg(dim=25).word_shapes()
    {'vector': (25,)}
    """

    def leaf(self, word: Word) -> State:
        return word["vector"], jnp.ones(())

    def compose(self, left: State, right: State) -> State:
        return left[0] + right[0], left[1] + right[1]

    def readout(self, state: State) -> Vector:
        total, words = state
        return total / words
