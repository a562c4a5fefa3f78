"""The recursive neural network (Socher et al. 2013, section 4.1)."""

import flax.linen as nn
import jax.numpy as jnp

from rntn.models.composer import Composer, Vector, near_sum


class RNN(Composer):
    """p = tanh(W [b; c] + bias)

    Args:
        dim: The width of a state.

    >>> rntn.RNN(dim=25).word_shapes()
    {'vector': (25,)}
    """

    @nn.compact
    def compose(self, b: Vector, c: Vector) -> Vector:
        W = nn.Dense(self.dim, kernel_init=near_sum, name="W")
        return jnp.tanh(W(jnp.concatenate([b, c])))
