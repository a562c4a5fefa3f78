"""The RNTN's quadratic forms xᵀ V_k x, with a derivative that reuses the forward product.

Only the symmetric part of V_k matters. With S_k = V_k + V_kᵀ the form is xᵀ S_k x / 2, and its
gradient in x is S_k x, which the forward pass has already computed. Its gradient in S_k needs only
the products x_i x_j with i ≤ j.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


def symmetrised(V: Float[Array, "k n n"]) -> Float[Array, "n k*n"]:
    """Every S_k, side by side, so that one product applies them all."""
    return (V + V.mT).transpose(1, 0, 2).reshape(V.shape[1], -1)


@jax.custom_jvp
def bilinear(S: Float[Array, "n k*n"], x: Float[Array, " n"]) -> Float[Array, " k"]:
    return _jacobian(S, x) @ x / 2


@bilinear.defjvp
def _bilinear_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    (S, x), (dS, dx), n = primals, tangents, len(primals[1])
    i, j = np.triu_indices(n)
    upper = dS.reshape(n, -1, n).mT.reshape(n * n, -1)[i * n + j] / (1 + (i == j))[:, None]
    # The products are quicker to make again than to keep.
    by_weights = jax.checkpoint(lambda x, upper: _products(x) @ upper, prevent_cse=False)
    # Unlike a product, a sum reads the kept Jacobians where they lie, with no copy.
    return bilinear(S, x), (dx * _jacobian(S, x)).sum(1) + by_weights(x, upper)


def _jacobian(S: Float[Array, "n k*n"], x: Float[Array, " n"]) -> Float[Array, "k n"]:
    return (x @ S).reshape(-1, len(x))


def _upper_products(x: Float[Array, "n *nodes"]) -> Float[Array, "pairs *nodes"]:
    i, j = np.triu_indices(len(x))
    return x[i] * x[j]


_products = jax.custom_batching.custom_vmap(_upper_products)


@_products.def_vmap
def _products_of_nodes(_: int, batched: Any, x: Float[Array, "nodes n"]) -> tuple[Array, bool]:
    """With the nodes last in memory, whole rows are multiplied, which is several times faster."""
    # XLA would merge a plain transpose into the gathers. It must write out a product.
    return _upper_products(jnp.inner(jnp.eye(x.shape[1], dtype=x.dtype), x)).T, True
