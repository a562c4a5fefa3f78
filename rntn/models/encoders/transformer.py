"""BERT (Devlin et al. 2019). RoBERTa and DistilBERT are the same function, with other weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Literal

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from rntn.precision import full_precision, has_bfloat16

Precision = Literal["float32", "bfloat16"]

ACTIVATIONS = {
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
    "gelu_new": nn.gelu,
    "relu": nn.relu,
}


@dataclass(frozen=True)
class Architecture:
    width: int
    layers: int
    heads: int
    inner_width: int
    window: int
    """The most pieces that it reads at once, the marks at both ends included."""
    activation: str
    epsilon: float


class Transformer(nn.Module):
    """The last layer's states, for rows in which texts lie end to end.

    A piece attends only to the pieces of its own segment. `drop(x, place)` is the dropout, and
    `place` is another number at each call.
    """

    architecture: Architecture
    precision: Precision = "float32"

    @nn.compact
    @full_precision()
    def __call__(
        self,
        vectors: Float[ArrayLike, "rows pieces width"],
        positions: Int[Array, "rows pieces"],
        segments: Int[Array, "rows pieces"],
        drop: Callable[[Array, int], Array] = lambda x, place: x,
    ) -> Float[Array, "rows pieces width"]:
        size = self.architecture
        is_halved = self.precision == "bfloat16" and has_bfloat16()
        dense = partial(nn.Dense, dot_general=_halved if is_halved else None)
        norm = partial(nn.LayerNorm, size.epsilon, use_fast_variance=False)
        block_mask = segments[:, None, :, None] == segments[:, None, None, :]

        x = vectors + nn.Embed(size.window, size.width, name="positions")(positions)
        x = drop(norm(name="norm")(x), 0).reshape(-1, size.width)
        for layer in range(size.layers):
            query, key, value = (
                dense(size.width, name=f"{name}_{layer}")(x)
                .reshape(*segments.shape, size.heads, -1)
                .swapaxes(1, 2)
                for name in ("query", "key", "value")
            )
            scores = query @ key.mT * query.shape[-1] ** -0.5
            read = nn.softmax(jnp.where(block_mask, scores, -1e30)) @ value
            read = dense(size.width, name=f"mix_{layer}")(read.swapaxes(1, 2).reshape(x.shape))
            x = norm(name=f"mix_norm_{layer}")(x + drop(read, 2 * layer + 1))

            inner = ACTIVATIONS[size.activation](dense(size.inner_width, name=f"up_{layer}")(x))
            change = dense(size.width, name=f"down_{layer}")(inner)
            x = norm(name=f"down_norm_{layer}")(x + drop(change, 2 * layer + 2))
        return x.reshape(*segments.shape, size.width)


@cache
def weight_shapes(architecture: Architecture) -> Any:
    vectors, ids = np.zeros((1, 1, architecture.width), np.float32), np.zeros((1, 1), np.int32)
    transformer = Transformer(architecture, parent=None)
    return jax.eval_shape(lambda: transformer.init(jax.random.key(0), vectors, ids, ids))["params"]


def _halved(x: Array, kernel: Array, *_: Any, **__: Any) -> Array:
    return _product(x, kernel)


@jax.custom_vjp
def _product(x: Float[Array, "n a"], kernel: Float[Array, "a b"]) -> Float[Array, "n b"]:
    """bfloat16 inputs and a float32 result. JAX's own derivative would multiply in float32."""
    return _forward(x, kernel)[0]


def _forward(x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    halves = x.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return _einsum("na,ab->nb", *halves), halves


def _backward(halves: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    (x, kernel), cotangent = halves, cotangent.astype(jnp.bfloat16)
    # XLA's fast CPU kernels do not take a transposed left side, so the transpose is done first.
    # Unless it is flattened, XLA only relabels the axes, and then multiplies in float32.
    flat = jax.lax.optimization_barrier(x.view(jnp.uint16).T.ravel())
    transposed = flat.reshape(x.T.shape).view(jnp.bfloat16)
    return _einsum("nb,ab->na", cotangent, kernel), _einsum("an,nb->ab", transposed, cotangent)


_einsum = partial(jnp.einsum, preferred_element_type=jnp.float32)
_product.defvjp(_forward, _backward)
