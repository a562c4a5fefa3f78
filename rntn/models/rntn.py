"""The recursive neural tensor network (Socher et al. 2013, section 4.3)."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from rntn.models.bilinear import bilinear, symmetrised
from rntn.models.composer import Composer, Vector, near_sum


class RNTN(Composer):
    """p_k = tanh(xᵀ V_k x + (W x + bias)_k), where x = [b; c]

    Args:
        dim: The width of a state.

    >>> rntn.RNTN(dim=25).word_shapes()
    {'vector': (25,)}
    """

    tensors = ("V",)

    @nn.compact
    def compose(self, b: Vector, c: Vector) -> Vector:
        d = self.dim
        V = self.param(
            "V", lambda key: jax.random.uniform(key, (d, 2 * d, 2 * d), minval=-1) / (4 * d)
        )
        W = nn.Dense(d, kernel_init=near_sum, name="W")
        x = jnp.concatenate([b, c])
        return jnp.tanh(bilinear(self.once_a_batch("S", lambda: symmetrised(V)), x) + W(x))
