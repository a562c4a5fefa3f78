"""One direction of one layer of an LSTM, for the BiLSTM encoder and for the parser."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float


class LSTM(nn.Module):
    """Unlike `nn.RNN`, takes the inputs' share of the gates in one product, before the loop."""

    hidden: int
    reverse: bool

    @nn.compact
    def __call__(
        self,
        x: Float[Array, "word batch dim"],
        present: Bool[Array, "word batch"],
        kept: Float[ArrayLike, "batch hidden"] = 1.0,
        restarts: Bool[Array, "word batch"] | None = None,
    ) -> Float[Array, "word batch hidden"]:
        """`kept` is a dropout mask for the state, which is emptied before each of `restarts`."""
        shape = (self.hidden, 4 * self.hidden)
        recurrent = self.param("recurrent", nn.initializers.lecun_normal(), shape)

        def step(state: tuple[Array, Array], word: tuple) -> tuple[tuple, Array]:
            (h, c), (gates, present, restart) = state, word
            if restart is not None:
                h, c = (jnp.where(restart[:, None], 0, each) for each in (h, c))
            i, f, o, candidate = jnp.split(gates + (h * kept) @ recurrent, 4, axis=-1)
            # The cell stays empty over padding, so a backward pass starts at the last word.
            c = (_sigmoid(f) * c + _sigmoid(i) * jnp.tanh(candidate)) * present[:, None]
            h = _sigmoid(o) * jnp.tanh(c)
            return (h, c), h

        zeros = jnp.zeros((x.shape[1], self.hidden))
        inputs = nn.Dense(4 * self.hidden)(x), present, restarts
        return jax.lax.scan(step, (zeros, zeros), inputs, reverse=self.reverse)[1]


def _sigmoid(x: Array) -> Array:
    return 0.5 * jnp.tanh(0.5 * x) + 0.5
