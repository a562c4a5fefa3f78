"""One direction of one layer of an LSTM, for the BiLSTM encoder and for the parser."""

from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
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
        return _recur(recurrent, dense(4 * self.hidden)(x), present, kept, restarts, self.reverse)


@partial(jax.jit, static_argnames="reverse")  # Layers of one size are then traced only once.
def _recur(
    recurrent: Array, gates: Array, present: Array, kept: Any, restarts: Array | None, reverse: bool
) -> Float[Array, "word batch hidden"]:
    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2
    halves = np.repeat(np.float32([0.5, 0.5, 0.5, 1]), len(recurrent))

    def step(state: tuple[Array, Array], word: tuple) -> tuple[tuple, Array]:
        (h, c), (gates, present, restart) = state, word
        if restart is not None:
            h, c = (jnp.where(restart[:, None], 0, each) for each in (h, c))
        # One tanh over all four parts is twice as fast on a CPU as a function for each.
        squashed = jnp.tanh((gates + _product(h * kept, recurrent)) * halves)
        *sigmoids, candidate = jnp.split(squashed, 4, axis=-1)
        i, f, o = (0.5 * each + 0.5 for each in sigmoids)
        # The cell stays empty over padding, so a backward pass starts at the last word.
        c = (f * c + i * candidate) * present[:, None]
        h = o * jnp.tanh(c)
        return (h, c), h

    zeros = jnp.zeros((gates.shape[1], len(recurrent)))
    return jax.lax.scan(step, (zeros, zeros), (gates, present, restarts), reverse=reverse)[1]


def dense(features: int, **options: Any) -> nn.Dense:
    """A dense layer that rounds its input to its weights' type, which may be bfloat16."""
    return nn.Dense(features, dot_general=_product, promote_dtype=lambda *x, **_: x, **options)


def _product(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
    return jnp.matmul(x.astype(kernel.dtype), kernel, preferred_element_type=x.dtype)
