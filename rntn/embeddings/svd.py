"""The truncated singular value decomposition of a sparse matrix, by block Lanczos iteration.

Nearly all the time goes to sparse products. SciPy's `svds` takes them a vector at a time on one
core, and a block of vectors costs a quarter as much for each. scikit-learn's randomized SVD uses
blocks but keeps only the last one, so it needs more products for a less exact result.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import pairwise
from operator import iadd

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from rntn.storage import cores

BLOCK = 32
TOLERANCE = 1e-2
"""The iteration ends when a step raises no squared singular value by more than this share."""
_ROUNDING = 1e-7
_PARTS = 4  # A fixed number, so that the sums do not depend on the machine's cores.

Vectors = Float[np.ndarray, "size vectors"]


def truncated_svd(
    matrix: csr_array, dim: int, seed: int
) -> tuple[Float[np.ndarray, "rows dim"], Float[np.ndarray, " dim"]]:
    """U and S for the `dim` largest singular values, the largest first."""
    # The products read the longer side in order, and jump about only in the shorter one.
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall = matrix.T.tocsr() if is_wide else matrix
    edges = tall.indptr.searchsorted(np.linspace(0, tall.nnz, _PARTS + 1)[1:-1])
    parts = [tall[start:stop] for start, stop in pairwise([0, *edges, tall.shape[0]])]
    size, rng = tall.shape[1], np.random.default_rng(seed)
    del tall
    # BLAS's threads spin while they wait, which slows the sparse products and any other process.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(min(_PARTS, cores())) as pool:

        def gram(block: Vectors) -> Vectors:
            return reduce(iadd, pool.map(lambda part: part.T @ (part @ block), parts))

        squares, vectors = _largest_eigenpairs(gram, size, dim, rng)
        values = np.sqrt(squares.clip(min=0))
        if is_wide:
            return vectors, values
        # A direction that the matrix lacks has only rounding error, which must not be scaled up.
        vectors /= np.where(squares > _ROUNDING * squares[0], values, np.inf)
        return np.vstack(list(pool.map(lambda part: part @ vectors, parts))), values


def _largest_eigenpairs(
    times: Callable[[Vectors], Vectors], size: int, dim: int, rng: np.random.Generator
) -> tuple[Float[np.ndarray, " dim"], Vectors]:
    """The best that the span of X, AX, A²X, ... holds, where `times` applies the symmetric A."""
    basis: list[Vectors] = []
    block = rng.standard_normal((size, BLOCK), np.float32)
    projected, values = np.zeros((0, 0)), np.zeros(0)
    while len(projected) < size:
        basis.append(_new_directions(block, basis, min(BLOCK, size - len(projected)), rng))
        block = times(basis[-1])
        rows = np.hstack([block.T @ each for each in basis[-2:]])  # The rest are zero.
        projected = np.pad(projected, (0, len(rows)))
        projected[-len(rows) :, -rows.shape[1] :] = rows  # `eigh` reads only the lower triangle.
        before, values = values, np.linalg.eigvalsh(projected)[::-1][:dim]
        slack = TOLERANCE * values + _ROUNDING * values[0]
        if len(before) == dim and (values - before <= slack).all():
            break
    weights = np.linalg.eigh(projected)[1][:, ::-1][:, :dim].astype(np.float32)
    shares = np.split(weights, range(BLOCK, len(weights), BLOCK))
    return values, reduce(iadd, map(np.matmul, basis, shares, strict=True))


def _new_directions(
    block: Vectors, basis: list[Vectors], count: int, rng: np.random.Generator
) -> Vectors:
    """`count` orthonormal vectors that are orthogonal to `basis`, from `block` where it has any."""
    # But for rounding, a Lanczos block is orthogonal to all but the last two before it.
    found = _orthonormal(_orthonormal(block, basis[-2:], 0), basis, 0.25)[:, -count:]
    while (missing := count - found.shape[1]) > 0:
        noise, known = rng.standard_normal((len(block), missing), np.float32), [*basis, found]
        found = np.hstack([found, _orthonormal(_orthonormal(noise, known, 0), known, 0.25)])
    return found


def _orthonormal(block: Vectors, basis: list[Vectors], least: float) -> Vectors:
    """A basis for the part of `block` outside `basis`, where its squared length is over `least`."""
    for each in basis:
        block = block - each @ (each.T @ block)
    exact = block.astype(np.float64)
    squares, axes = np.linalg.eigh(exact.T @ exact)
    kept = squares > max(least, _ROUNDING**2 * squares.max(initial=0))
    return block @ (axes[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
