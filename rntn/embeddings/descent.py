"""The trainer that word2vec and GloVe share: AdaGrad on the rows that a batch touches.

XLA runs such small steps on one core. So each of several workers trains its own copy of the tables
on its share of a round's blocks, and the copies are merged after the round. Unlike the lock-free
threads of the C programs, this gives the same result every time.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int


class Table(NamedTuple):
    rows: Float[Array, "words dim"]
    squares: Float[Array, " words"]
    """AdaGrad's sum of squared gradients, one for a whole row."""


Tables = tuple[Table, Table]
"""The words' vectors, and the vectors that they are scored against."""
Block = Callable[[Tables, float], tuple[Tables, Float[Array, ""], float]]
"""Some steps at a given share of the whole training done: new tables, their loss, and its count."""


class Plan(NamedTuple):
    """What a method asks of the trainer."""

    start: Tables
    blocks: Callable[[np.random.Generator], Sequence[Block]]
    """One epoch's work, in random order."""
    blocks_a_round: int
    """How much a worker should do between merges, for them to cost little."""
    vectors: Callable[[Tables], np.ndarray]


MIN_ROUNDS = 6


def table(rows: np.ndarray, squares: float) -> Table:
    return Table(*jax.device_put((rows, np.full(len(rows), squares, np.float32))))


def on_device(tables: Tables) -> Tables:
    return jax.tree.map(jnp.array, tables)


def compiled(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """`jax.jit` that gives away its first argument and, on a CPU, keeps to one core."""
    flags = None
    if jax.default_backend() == "cpu":
        flags = {
            "xla_cpu_prefer_vector_width": 512,
            "xla_cpu_multi_thread_eigen": False,
            "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
        }
    return jax.jit(function, donate_argnums=0, compiler_options=flags, **options)


def descend(
    tables: Tables,
    ids: tuple[Int[Array, "..."], Int[Array, "..."]],
    loss: Callable[[Array, Array], Float[Array, ""]],
    rate: Float[Array, ""],
) -> tuple[Tables, Float[Array, ""]]:
    """One step on `loss`, a function of the rows of each table that `ids` names."""
    rows = [t.rows.at[i].get(mode="promise_in_bounds") for t, i in zip(tables, ids, strict=True)]
    value, gradients = jax.value_and_grad(loss, (0, 1))(*rows)
    first, second = map(partial(_adagrad, rate=rate), tables, ids, gradients)
    return (first, second), value


def _adagrad(table: Table, ids: Array, gradient: Array, rate: Array) -> Table:
    ids, gradient = ids.ravel(), gradient.reshape(ids.size, -1)
    squares = table.squares.at[ids].add(jnp.mean(gradient**2, -1), mode="promise_in_bounds")
    scale = -rate * jax.lax.rsqrt(squares.at[ids].get(mode="promise_in_bounds"))
    rows = table.rows.at[ids].add(scale[:, None] * gradient, mode="promise_in_bounds")
    return Table(rows, squares)


@jax.custom_vjp
def products(a: Float[Array, "n i d"], b: Float[Array, "n j d"]) -> Float[Array, "n i j"]:
    """Every row of `a` against every row of `b`."""
    return jnp.einsum("nid,njd->nij", a, b)


def _products_backward(saved: tuple[Array, Array], g: Array) -> tuple[Array, Array]:
    # On a CPU a product with a transposed left side takes twice as long as transposing first.
    a, b = saved
    return g @ b, jax.lax.optimization_barrier(g.mT) @ a


products.defvjp(lambda a, b: (products(a, b), (a, b)), _products_backward)


def run_epoch(
    plan: Plan,
    tables: Tables,
    rng: np.random.Generator,
    span: tuple[float, float],
    workers: int,
    advance: Callable[[float], None],
) -> tuple[Tables, float]:
    """Train through `span`, a part of the range 0 to 1. Gives the new tables and the mean loss."""
    blocks = plan.blocks(rng)
    jobs = list(zip(blocks, np.linspace(*span, len(blocks), endpoint=False).tolist(), strict=True))
    totals = np.zeros((len(jobs), 2))

    def work(tables: Tables, share: range) -> Tables:
        for at in share:
            block, done = jobs[at]
            tables, loss, count = block(tables, done)
            totals[at] = float(loss), count
            advance(1 / len(jobs))
        return tables

    if workers == 1 or len(jobs) < workers * MIN_ROUNDS:
        tables = work(tables, range(len(jobs)))
    else:
        with ThreadPoolExecutor(workers) as pool:
            copies = list(pool.map(lambda _: jax.tree.map(jnp.copy, tables), range(workers)))
            for shares in _rounds(len(jobs), workers, plan.blocks_a_round):
                copies = list(pool.map(work, copies, shares))
                merged = list(pool.map(lambda v: _merged()(v, float(__import__("os").environ.get("KAP",1))*(1-jobs[shares[0][0]][1])), zip(tables, *copies, strict=True)))
                tables, *copies = zip(*merged, strict=True)
    loss, count = totals.sum(0)
    return tables, loss / max(count, 1)


def _rounds(blocks: int, workers: int, blocks_a_round: int) -> Iterator[list[range]]:
    turns = -(-blocks // workers)
    rounds = max(MIN_ROUNDS, turns // blocks_a_round)
    for r in range(rounds):
        start, stop = (min(turns * at // rounds * workers, blocks) for at in (r, r + 1))
        yield [range(start + worker, stop, workers) for worker in range(workers)]


import functools
@functools.cache
def _merged():
    return compiled(merge)


def merge(versions: Sequence[Table], kappa) -> tuple[Table, ...]:
    """Combine the changes that the later versions made to the first; give each the result."""
    base, *copies = versions
    changes = [copy.rows - base.rows for copy in copies]
    squares = base.squares + sum(copy.squares - base.squares for copy in copies)
    lam = [kappa * (copy.squares - base.squares) * jax.lax.rsqrt(squares) + 1e-6 for copy in copies]
    f = jnp.expm1(-sum(lam)) / sum(jnp.expm1(-l) for l in lam)
    return (Table(base.rows + f[:, None] * sum(changes), squares),) * len(versions)
    while len(changes) > 1:
        changes = [*changes[2:], _adasum(*changes[:2])]
    squares = base.squares + sum(copy.squares - base.squares for copy in copies)
    return (Table(base.rows + changes[0], squares),) * len(versions)


def _adasum(a: Float[Array, "words dim"], b: Float[Array, "words dim"]) -> Array:
    """Row by row, add changes that are orthogonal and average those that agree (Adasum)."""
    ab, aa, bb = (jnp.sum(x * y, -1, keepdims=True) for x, y in ((a, b), (a, a), (b, b)))
    return (1 - ab / (2 * aa + 1e-30)) * a + (1 - ab / (2 * bb + 1e-30)) * b
