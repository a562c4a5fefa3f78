"""The syntactically untied RNN (Socher, Bauer, Manning and Ng 2013)."""

import flax.linen as nn
import jax.numpy as jnp

from rntn.models.composer import Composer, Features, Vector, near_sum


class SURNN(Composer):
    """p = tanh(W_(B,C) [b; c] + bias), where B and C are the categories of the children

    Each W_(B,C) is learned as a change from one shared W, which a pair that training never saw
    uses as it is.

    Args:
        dim: The width of a state.

    >>> rntn.SURNN(dim=25).word_shapes()
    {'vector': (25,)}
    """

    needs_categories = True

    @nn.compact
    def compose(self, b: Vector, c: Vector, features: Features) -> Vector:  # type: ignore[override]
        W = nn.Dense(self.dim, kernel_init=near_sum, name="W")
        changes = self.param(
            "W_BC", nn.initializers.zeros, (features.rules, 2 * self.dim, self.dim)
        )
        x = jnp.concatenate([b, c])
        return jnp.tanh(W(x) + (features.rule > 0) * (x @ changes[features.rule]))
