"""The RNTN's quadratic forms xᵀ V_k x, with a derivative that reuses the forward product.

Only the symmetric part of V_k matters. With S_k = V_k + V_kᵀ the form is xᵀ S_k x / 2, and its
gradient in x is S_k x, which the forward pass has already computed.
"""

import jax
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
    (S, x), (dS, dx) = primals, tangents
    jacobian = _jacobian(S, x)
    return jacobian @ x / 2, jacobian @ dx + _jacobian(dS, x) @ (x / 2)


def _jacobian(S: Float[Array, "n k*n"], x: Float[Array, " n"]) -> Float[Array, "k n"]:
    return (x @ S).reshape(-1, len(x))
