"""One update, and a run of them. Everything here is pure."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, UInt32

from rntn.models.network import Network, Params, Tables, rows_of
from rntn.models.noise import Dropout
from rntn.trees.batches import Batch

Scalar = Float[ArrayLike, ""]

# Each gives a direction; the learning rates are applied afterwards, so that they can be traced.
OPTIMIZERS = {
    "adagrad": optax.scale_by_rss(initial_accumulator_value=0.0, eps=1e-6),
    "adam": optax.scale_by_adam(),
    "sgd": optax.identity(),
}


class Knobs(NamedTuple):
    """The continuous settings. They are arguments, so runs that differ in them share a program."""

    lr: Scalar
    word_lr: Scalar
    dropout: Dropout
    l2: Scalar
    l2_tensor: Scalar
    l2_classifier: Scalar
    l2_words: Scalar
    average: Scalar
    length_power: Scalar


class TrainState(NamedTuple):
    params: Params
    tables: Tables
    params_moments: optax.OptState
    tables_moments: optax.OptState
    averaged: Params
    """A moving average of `params`: the weights that are evaluated."""
    updates: Int[Array, ""]


@dataclass(frozen=True)
class Learner:
    """All that a compiled training program depends on, besides the shapes of its arguments."""

    network: Network
    optimizer: str
    batch_size: int

    def init(self, params: Params, tables: Tables) -> TrainState:
        init = OPTIMIZERS[self.optimizer].init
        return TrainState(params, tables, init(params), init(tables), params, jnp.zeros((), int))

    def loss(
        self,
        params: Params,
        rows: Tables,
        batch: Batch,
        window: int,
        knobs: Knobs,
        seed: UInt32[ArrayLike, ""],
    ) -> Float[Array, ""]:
        """Summed over nodes and averaged over trees; without L2."""
        outputs = self.network(params, rows, batch, window, knobs.dropout, seed)
        is_gold = batch.labels == jnp.arange(self.network.classes)[:, None]
        surprise = jnp.where(is_gold, -jax.nn.log_softmax(outputs.logits, 0), 0).sum(0)
        weights = jnp.exp(knobs.length_power * jnp.log(jnp.maximum(batch.lengths, 1)))
        extra = jnp.where(batch.lengths[len(batch.slots) :] > 0, outputs.node_losses, 0)
        return (weights @ surprise + extra.sum()) / self.batch_size

    def step(
        self,
        state: TrainState,
        frozen: Tables,
        batch: Batch,
        window: int,
        knobs: Knobs,
        seed: UInt32[ArrayLike, ""],
    ) -> tuple[TrainState, Float[Array, ""]]:
        """Update the parameters, and of the tables only the rows of the batch's words."""
        optimizer = OPTIMIZERS[self.optimizer]
        rows, frozen_rows = rows_of((state.tables, frozen), batch)
        loss, (params_grad, rows_grad) = jax.value_and_grad(
            lambda params, rows: self.loss(params, rows | frozen_rows, batch, window, knobs, seed),
            argnums=(0, 1),
        )(state.params, rows)

        def descend(values: Any, grads: Any, moments: Any, l2: Any, lr: Scalar) -> tuple[Any, Any]:
            grads = jax.tree.map(lambda grad, rate, value: grad + rate * value, grads, l2, values)
            direction, moments = optimizer.update(grads, moments)
            return optax.tree.add_scale(values, -lr, direction), moments

        params, params_moments = descend(
            state.params, params_grad, state.params_moments, _l2(state.params, knobs), knobs.lr
        )
        # Pulling tuned pretrained vectors toward zero would only erase them.
        l2_rows = {name: 0.0 if name == "pretrained" else knobs.l2_words for name in rows}
        rows_moments = jax.tree.map(
            lambda x: rows_of(x, batch) if x.ndim else x, state.tables_moments
        )
        new = descend(rows, rows_grad, rows_moments, l2_rows, knobs.word_lr)
        tables, tables_moments = jax.tree.map(
            lambda table, rows: _put(table, rows, batch), (state.tables, state.tables_moments), new
        )

        # The horizon starts short, so that the first weights are soon forgotten.
        decay = jnp.minimum(knobs.average, state.updates / (state.updates + 10))
        averaged = optax.incremental_update(params, state.averaged, 1 - decay)
        return TrainState(
            params, tables, params_moments, tables_moments, averaged, state.updates + 1
        ), loss

    def steps(
        self,
        state: TrainState,
        frozen: Tables,
        batches: Batch,
        count: Int[ArrayLike, ""],
        window: int,
        knobs: Knobs,
        seed: UInt32[ArrayLike, ""],
    ) -> tuple[TrainState, Float[Array, ""]]:
        """Take a step on each of the first `count` batches. Gives the sum of their losses."""

        def body(index: Array, carry: tuple[TrainState, Array]) -> tuple[TrainState, Array]:
            batch = jax.tree.map(lambda array: array[index], batches)
            state, loss = self.step(carry[0], frozen, batch, window, knobs, seed)
            return state, carry[1] + loss

        return lax.fori_loop(0, count, body, (state, jnp.zeros(())))


def _l2(params: Params, knobs: Knobs) -> Params:
    def rate(path: Any, value: Array) -> Scalar:
        if value.ndim < 2:
            return 0.0
        if path[0].key == "classifier":
            return knobs.l2_classifier
        return knobs.l2 if value.ndim == 2 else knobs.l2_tensor

    return jax.tree.map_with_path(rate, params)


def _put(table: Array, rows: Array, batch: Batch) -> Array:
    if not table.ndim:  # Adam's count of steps
        return rows
    return table.at[batch.words].set(rows, mode="drop", indices_are_sorted=True)
