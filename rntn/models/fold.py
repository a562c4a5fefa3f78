"""The one fold that runs every composer over a batch of trees.

A loop slides a window of fixed width along the batch's inner nodes. Each step gathers children,
composes them and writes the parents. Nodes whose children were not ready get a meaningless state,
and the next window starts at the first of them. So one compiled shape serves trees of any depth.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Int

from rntn.models.residuals import Residuals
from rntn.precision import full_precision
from rntn.trees.batches import Layout

type States = Any
"""A pytree of arrays with a leading axis of rows."""
Compose = Callable[[Any, States, States, Any], States]
"""`compose(shared, left, right, given)`. It treats each row alone, as a `vmap`ped function does."""


@partial(jax.jit, static_argnames=("compose", "plain"), inline=jax.Inline.JAX_EARLY)
def fold(
    compose: Compose, shared: Any, leaves: States, given: Any, layout: Layout, plain: bool = False
) -> States:
    """The state of every row: state[n] = compose(shared, state[left n], state[right n], given[n]).

    Args:
        compose: A hashable function of a window of nodes.
        shared: What all nodes share, such as the weights.
        leaves: The states of the leaves.
        given: A pytree with a row for each inner node, such as its features and dropout seed.
        layout: The batch's children and windows.
        plain: Leave derivatives to JAX. That is far slower, but allows forward mode.
    """
    if jax.enable_x64.value:  # A composer may then turn float32 children into float64.
        parents = jax.eval_shape(compose, shared, leaves, leaves, given)
        widest = jnp.result_type(*jax.tree.leaves((leaves, parents)))
        leaves = jax.tree.map(lambda rows: rows.astype(widest), leaves)
    if plain:
        steps = layout.fixed_steps or len(layout.starts)
        return _states(compose, shared, leaves, given, layout, steps)
    return _fold(compose, shared, leaves, given, layout)


def children_of(states: States, children: Int[np.ndarray, "n 2"]) -> tuple[States, States]:
    return take(states, children[:, 0]), take(states, children[:, 1])


def take(states: States, rows: Int[ArrayLike, " n"]) -> States:
    in_bounds: Any = {"mode": "promise_in_bounds", "wrap_negative_indices": False}
    return jax.tree.map(lambda array: jnp.asarray(array).at[rows].get(**in_bounds), states)


def where_rows(chosen: Bool[Array, " n"], states: States) -> States:
    """Zeros in the rows that are not chosen."""
    masked = jax.vmap(lambda is_chosen, row: jnp.where(is_chosen, row, 0))
    return jax.tree.map(partial(masked, chosen), states)


@full_precision()
def _states(
    compose: Compose,
    shared: Any,
    leaves: States,
    given: Any,
    layout: Layout,
    steps: Any,
) -> States:
    def step(index: Array, states: States) -> States:
        start = _start(layout, index)
        parents = compose(shared, *_inputs(states, given, layout, start, layout.window))
        return _write(states, parents, len(layout.starts) + start)

    return lax.fori_loop(0, steps, step, _buffer(leaves))


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _fold(compose: Compose, shared: Any, leaves: States, given: Any, layout: Layout) -> States:
    return _states(compose, shared, leaves, given, layout, layout.turns)


@full_precision()
def _forward(
    compose: Compose, shared: Any, leaves: States, given: Any, layout: Layout
) -> tuple[States, Any]:
    """Fold, and keep what each node's derivative needs."""
    size = len(layout.starts)
    residuals = Residuals.of(compose, shared, leaves, leaves, given)

    def step(index: Array, carry: tuple[States, Any]) -> tuple[States, Any]:
        states, kept = carry
        start = _start(layout, index)
        parents, rows = residuals.forward(
            shared, *_inputs(states, given, layout, start, layout.window)
        )
        return _write(states, parents, size + start), _write(kept, rows, start)

    states, kept = lax.fori_loop(0, layout.turns, step, (_buffer(leaves), residuals.empty()))
    return states, (residuals, shared, given, layout, states, kept)


@full_precision()
def _backward(compose: Compose, saved: Any, direct: States) -> tuple[Any, ...]:
    """Walk the windows in reverse. A node has one parent, so it gathers and nothing scatters."""
    residuals, shared, given, layout, states, kept = saved
    size = len(layout.starts)

    def cotangents(passed_down: States, start: Any, count: int) -> States:
        own, parents = _read((direct, layout.parents), start, count)
        return jax.tree.map(jnp.add, own, take(passed_down, parents))

    def pullback(start: Any, count: int) -> Callable[[States], tuple[Any, ...]]:
        inputs = _inputs(states, given, layout, start, count)
        return residuals.pullback(_read(kept, start, count), shared, *inputs)

    def step(index: Array, carry: tuple[States, Any, Array]) -> tuple[States, Any, Array]:
        passed_down, total, following = carry
        turn = layout.turns - 1 - index
        start, first = _start(layout, turn), take(layout.starts, turn)
        pull = pullback(start, layout.window)
        to_parents = cotangents(passed_down, size + start, layout.window)
        _, left, right, _ = pull(to_parents)
        if by_window:  # Windows overlap. A node counts in the one where its children were ready.
            nodes = start + jnp.arange(layout.window)
            own = where_rows((first <= nodes) & (nodes < following), to_parents)
            total = jax.tree.map(jnp.add, total, pull(own)[0])
        return _write(passed_down, jax.tree.map(_interleave, left, right), 2 * start), total, first

    # The weights' gradient comes last, as one large product over all nodes, unless the states are
    # so large that gathering them again would cost more.
    by_window = _outweighs(_read(states, 0, layout.window), shared)
    zeros = jax.tree.map(jnp.zeros_like, (direct, shared if by_window else None))
    passed_down, total, _ = lax.fori_loop(0, layout.turns, step, (*zeros, jnp.int32(size)))
    to_shared, _, _, to_given = pullback(0, size)(cotangents(passed_down, size, size))
    return total if by_window else to_shared, cotangents(passed_down, 0, size), to_given, None


_fold.defvjp(_forward, _backward)


def _outweighs(window: States, shared: Any) -> bool:
    """Never on an accelerator, where each operation in a loop has a cost."""
    of_window, of_weights = (sum(map(jnp.size, jax.tree.leaves(x))) for x in (window, shared))
    return jax.default_backend() == "cpu" and of_window > 2 * of_weights


def _buffer(leaves: States) -> States:
    # Padding rows hold ones, because a derivative may divide by their values.
    return jax.tree.map(lambda rows: jnp.concatenate([rows, jnp.ones_like(rows)]), leaves)


def _interleave(left: Array, right: Array) -> Array:
    return jnp.stack([left, right], 1).reshape(-1, *left.shape[1:])


def _start(layout: Layout, step: Array) -> Array:
    """A window that would pass the buffer's end starts earlier. Repeating nodes does no harm."""
    return jnp.minimum(take(layout.starts, step), len(layout.starts) - layout.window)


def _inputs(
    states: States, given: Any, layout: Layout, start: Any, count: int
) -> tuple[States, States, Array]:
    children, given = _read((layout.children, given), start, count)
    return *children_of(states, children), given


def _read(arrays: Any, start: Any, count: int) -> Any:
    read = partial(lax.dynamic_slice_in_dim, allow_negative_indices=False)
    return jax.tree.map(lambda array: read(array, start, count), arrays)


def _write(arrays: Any, rows: Any, start: Any) -> Any:
    write = partial(lax.dynamic_update_slice_in_dim, axis=0, allow_negative_indices=False)
    return jax.tree.map(lambda array, new: write(array, new, start), arrays, rows)
