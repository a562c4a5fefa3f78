"""The matrix-vector recursive neural network (Socher et al. 2013, section 4.2)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from rntn.models.composer import Composer, Vector, Word, near_sum

State = tuple[Vector, Float[Array, "dim dim"]]


class MVRNN(Composer):
    """p = tanh(W [C b; B c] + bias), and P = W_M [B; C]

    B, C and P are stored transposed, so that one product applies W_M to a whole batch. The model
    learns a word's matrix as a change from the identity, and W_M as a change from averaging the two
    matrices. L2 therefore pulls them toward those values and not toward zero.

    Args:
        dim: The width of a state.

    >>> rntn.MVRNN(dim=25).word_shapes()
    {'vector': (25,), 'matrix': (25, 25)}
    """

    tensors = ("W_M",)

    def word_shapes(self) -> dict[str, tuple[int, ...]]:
        return {"vector": (self.dim,), "matrix": (self.dim, self.dim)}

    def leaf(self, word: Word) -> State:
        return jnp.tanh(word["vector"]), jnp.eye(self.dim) + word["matrix"] / self.dim

    @nn.compact
    def compose(self, left: State, right: State) -> State:
        (b, B), (c, C) = left, right
        W = nn.Dense(self.dim, kernel_init=near_sum, name="W")
        change = self.param("W_M", nn.initializers.zeros, (2, self.dim, self.dim))
        W_M = self.once_a_batch("whole", lambda: jnp.hstack(jnp.eye(self.dim) / 2 + change))
        return jnp.tanh(W(jnp.concatenate([b @ C, c @ B]))), jnp.inner(jnp.hstack([B, C]), W_M)

    def readout(self, state: State) -> Vector:
        return state[0]
