"""Sparse AdaGrad, which word2vec and GloVe share: a step updates only the rows in its batch.

XLA runs such small steps on one core. So each of several workers trains its own copy of the tables
on its share of a round's blocks, and the copies are merged after the round. Unlike the lock-free
threads of the C programs, this gives the same result every time. An accelerator needs no copies.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rntn.overlap import ahead
from rntn.precision import full_precision
from rntn.training.devices import Threads


class Table(NamedTuple):
    rows: Float[Array, "words dim"]
    squares: Float[Array, " words"]
    """AdaGrad's sum of squared gradients, one for a whole row."""


Tables = tuple[Table, Table]
"""The words' vectors, and the vectors that they are scored against."""
Parts = Sequence[Array]
"""Groups of one table's row numbers, or the rows themselves. Slicing one array would cost more."""
Steps = Callable[[Tables, float], tuple[Tables, float, float]]
"""Some steps at a given rate. Gives the new tables, the summed loss, and what it is summed over."""
Block = Callable[[], Steps]
"""Makes the batches of some steps. This is the host's work, and any thread may do it."""


class Trainer(NamedTuple):
    """A method's starting tables, its steps, and the schedule of its learning rate."""

    start: Tables
    blocks: Callable[[np.random.Generator], Sequence[Block]]
    """One epoch's work, in random order."""
    rate: Callable[[float], float]
    """AdaGrad's rate, from the share of the training that is done."""
    blocks_a_round: int
    """How much a worker should do between merges, for them to cost little."""
    vectors: Callable[[Tables], np.ndarray]


MIN_ROUNDS = 6
_BLOCKS_AHEAD = 12
_IN_BOUNDS = "promise_in_bounds"


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def table(rows: np.ndarray, squares: float | np.ndarray) -> Table:
    return Table(*jax.device_put((rows, np.full(len(rows), squares, np.float32)), may_alias=False))


@cache
def compiled(function: Callable[..., Any], *static: str) -> Callable[..., Any]:
    """`jax.jit` that donates its first argument and, on a CPU, splits no plain loop among cores."""
    options: dict[str, Any] = {}
    if on_cpu():
        options = {
            "xla_cpu_prefer_vector_width": 512,
            # The second pass would remove the barriers of `stored` before loops are fused.
            "xla_disable_hlo_passes": "cpu-parallel-task-assigner,cse_barrier_expander",
        }
    return jax.jit(function, static_argnames=static, donate_argnums=0, compiler_options=options)


@full_precision()
def adagrad_step(
    tables: Tables,
    ids: tuple[Parts, Parts],
    loss: Callable[[Parts, Parts], Float[Array, ""]],
    rate: Float[Array, ""],
    damped: bool = False,
) -> tuple[Tables, Float[Array, ""]]:
    """One step on `loss`, a function of the rows of each table that `ids` names.

    A large batch holds a frequent word hundreds of times, and the sum of those gradients would
    overshoot. A `damped` step goes only as far as they would one after another: see `_pull`.
    """
    rows = [
        [table.rows.at[part].get(mode=_IN_BOUNDS) for part in parts]
        for table, parts in zip(tables, ids, strict=True)
    ]
    value, gradients = jax.value_and_grad(loss, (0, 1))(*rows)
    first, second = map(
        partial(_adagrad, rate=rate, damped=damped), tables, ids, gradients, strict=True
    )
    return (first, second), value


def _adagrad(table: Table, ids: Parts, gradients: Parts, rate: Array, damped: bool) -> Table:
    rows, squares = table
    flat = [(i.ravel(), g.reshape(i.size, -1)) for i, g in zip(ids, gradients, strict=True)]
    for part, gradient in flat:
        squares = squares.at[part].add(jnp.mean(gradient**2, -1), mode=_IN_BOUNDS)
    for part, gradient in flat:
        after = squares.at[part].get(mode=_IN_BOUNDS)
        scale = -rate * jax.lax.rsqrt(after)
        if damped:
            pull = _pull(after - table.squares.at[part].get(mode=_IN_BOUNDS), after, rate)
            scale *= -jnp.expm1(-pull) / pull
        rows = rows.at[part].add(scale[:, None] * gradient, mode=_IN_BOUNDS)
    return Table(rows, squares)


def _pull(met: Array, squares: Array, rate: Array) -> Array:
    """λ, where many small steps take a row 1 - exp(-λ) of the way to its optimum.

    It is the step size times the curvature, which `met`, their squared gradients, estimates.
    """
    return 1.5 * rate * jax.lax.rsqrt(squares) * met + 1e-6


@jax.custom_vjp
def products(a: Float[Array, "n i d"], b: Float[Array, "n j d"]) -> Float[Array, "n i j"]:
    """Every row of `a` against every row of `b`."""
    return jnp.einsum("nid,njd->nij", a, b)


products.defvjp(
    lambda a, b: (products(a, b), (a, b)),
    lambda saved, error: (error @ saved[1], transposed(error) @ saved[0]),
)


def transposed(matrices: Float[Array, "n i j"]) -> Float[Array, "n j i"]:
    """A transpose that XLA will not fold into a product, where a CPU would take twice as long."""
    return stored(matrices.mT)


def stored[Arrays](arrays: Arrays) -> Arrays:
    """The same arrays, computed once and kept. XLA would compute them again in each loop."""
    return jax.lax.optimization_barrier(arrays)


def run_epoch(
    trainer: Trainer,
    tables: Tables,
    rng: np.random.Generator,
    span: tuple[float, float],
    workers: int,
    advance: Callable[[float], None],
) -> tuple[Tables, float]:
    """Train through `span`, a part of the range 0 to 1. Gives the new tables and the mean loss."""
    blocks = trainer.blocks(rng)
    rates = [
        trainer.rate(done) for done in np.linspace(*span, len(blocks), endpoint=False).tolist()
    ]
    totals = np.zeros((len(blocks), 2))

    def work(tables: Tables, share: range) -> Tables:
        for at, steps in zip(share, _made([blocks[at] for at in share]), strict=True):
            tables, totals[at, 0], totals[at, 1] = steps(tables, rates[at])
            advance(1 / len(blocks))
        return tables

    if workers == 1 or len(blocks) < workers * MIN_ROUNDS or not on_cpu():
        tables = work(tables, range(len(blocks)))
    else:
        with ThreadPoolExecutor(workers) as pool:
            copies = [jax.tree.map(jnp.copy, tables) for _ in range(workers)]
            for shares in _rounds(len(blocks), workers, trainer.blocks_a_round):
                versions = zip(tables, *pool.map(work, copies, shares), strict=True)
                merged = pool.map(partial(compiled(merge), rate=rates[shares[0][0]]), versions)
                tables, *copies = zip(*jax.block_until_ready(list(merged)), strict=True)
    loss, count = totals.sum(0)
    return tables, float(loss / max(count, 1))


def _made(blocks: Sequence[Block]) -> Iterator[Steps]:
    """An accelerator takes batches faster than one thread can make them."""
    if on_cpu():
        yield from (block() for block in blocks)
    else:
        with Threads() as pool:
            yield from (each.result() for each in ahead(map(pool.submit, blocks), _BLOCKS_AHEAD))


def _rounds(blocks: int, workers: int, blocks_a_round: int) -> Iterator[list[range]]:
    turns = -(-blocks // workers)
    rounds = max(MIN_ROUNDS, turns // blocks_a_round)
    for at in range(rounds):
        start, stop = (min(turns * edge // rounds * workers, blocks) for edge in (at, at + 1))
        yield [range(start + worker, stop, workers) for worker in range(workers)]


def merge(versions: Sequence[Table], rate: Float[Array, ""]) -> tuple[Table, ...]:
    """Combine the changes that the later versions made to the first, and give each the result.

    A worker takes a row 1 - exp(-λ) of the way to its optimum. One after another the workers
    would go 1 - exp(-Σλ) of the way. So a rare row's changes are added, a frequent row's averaged.
    """
    base, *copies = versions
    met = jnp.stack([copy.squares - base.squares for copy in copies])
    squares = base.squares + met.sum(0)
    pulls = _pull(met, squares, rate)
    share = jnp.expm1(-pulls.sum(0)) / jnp.expm1(-pulls).sum(0)
    rows = base.rows + share[:, None] * sum(copy.rows - base.rows for copy in copies)
    return (Table(rows, squares),) * len(versions)
