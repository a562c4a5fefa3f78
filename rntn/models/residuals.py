"""Which values the fold keeps from its forward pass, found from the composer's own derivative.

`jax.vjp` gives a pullback that is a pytree of residuals. Those of a node that come from the
weights or from a matrix product are kept. The others are cheap to make again from the children.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

Rows = dict[int, Array]
"""Kept residuals by their place in the pullback, each with a leading axis of nodes."""


@jax.tree_util.register_static
@dataclass(frozen=True, eq=False)
class Residuals:
    vjp: Callable[..., Any]
    """It is jitted so that every argument is traced. With a constant among the arguments, the
    residuals would come in another order."""
    kept: dict[int, tuple[int, Any]]
    """For each kept residual: its axis of nodes, and its shape and type for a whole batch."""

    @classmethod
    def of(cls, compose: Callable[..., Any], shared: Any, *nodes: Any) -> "Residuals":
        """`nodes` have the shapes of a whole batch's left children, right children and inputs."""
        vjp = jax.jit(partial(jax.vjp, compose), inline=jax.Inline.JAX_EARLY)
        trace = jax.make_jaxpr(lambda *inputs: vjp(*inputs)[1])
        whole = trace(shared, *nodes)
        fewer = trace(shared, *jax.tree.map(lambda rows: rows[1:], nodes))
        costly = set(map(id, whole.jaxpr.invars[: len(jax.tree.leaves(shared))]))
        for equation in whole.eqns:
            is_product = equation.primitive.name == "dot_general"
            if is_product or not costly.isdisjoint(map(id, equation.invars)):
                costly.update(map(id, equation.outvars))
        kept = {
            place: (axis, residual.aval)
            for place, residual in enumerate(whole.jaxpr.outvars)
            for axis, size in enumerate(whole.out_avals[place].shape)
            if size != fewer.out_avals[place].shape[axis] and id(residual) in costly
        }
        return cls(vjp, kept)

    def empty(self) -> Rows:
        # Padding rows hold ones, because a derivative may divide by their values.
        return {
            place: jnp.moveaxis(jnp.ones(like.shape, like.dtype), axis, 0)
            for place, (axis, like) in self.kept.items()
        }

    def forward(self, *inputs: Any) -> tuple[Any, Rows]:
        parents, pullback = self.vjp(*inputs)
        residuals = jax.tree.leaves(pullback)
        return parents, {
            place: jnp.moveaxis(residuals[place], axis, 0) for place, (axis, _) in self.kept.items()
        }

    def pullback(self, rows: Rows, *inputs: Any) -> Callable[[Any], tuple[Any, ...]]:
        """With `rows` in their places, the compiler drops the code that would compute them."""
        structure: Any
        residuals, structure = jax.tree.flatten(self.vjp(*inputs)[1])
        for place, (axis, _) in self.kept.items():
            residuals[place] = jnp.moveaxis(rows[place], 0, axis)
        return structure.unflatten(residuals)
