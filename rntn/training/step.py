"""One update, and a run of them. Everything here is pure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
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
OPTIMIZERS: dict[str, Callable[[Any], optax.GradientTransformation]] = {
    "adagrad": lambda eps: optax.scale_by_rss(initial_accumulator_value=0.0, eps=eps),
    "adam": lambda eps: optax.scale_by_adam(eps=0.0, eps_root=eps),
    "sgd": lambda eps: optax.identity(),
}


class Knobs(NamedTuple):
    """The continuous settings. They are arguments, so runs that differ in them share a program."""

    lr: Scalar
    word_lr: Scalar
    pretrained_lr_scale: Scalar
    tensor_lr_scale: Scalar
    eps: Scalar
    reset: Scalar
    dropout: Dropout
    l2: Scalar
    l2_tensor: Scalar
    l2_classifier: Scalar
    l2_words: Scalar
    average: Scalar
    word_average: Scalar
    length_power: Scalar


class TrainState(NamedTuple):
    params: Params
    tables: Tables
    params_moments: optax.OptState
    tables_moments: optax.OptState
    averaged: Params
    """A moving average of `params` over steps."""
    averaged_vectors: Float[Array, "words dim"]
    """One of the word vectors over epochs: over steps, it would undo the sparse updates."""
    updates: Int[Array, ""]

    @property
    def weights(self) -> tuple[Params, Tables]:
        """The weights that are evaluated and saved."""
        return self.averaged, self.tables | {"vector": self.averaged_vectors}


@dataclass(frozen=True)
class Learner:
    """All that a compiled training program depends on, besides the shapes of its arguments."""

    network: Network
    optimizer: str
    batch_size: int

    def init(self, params: Params, tables: Tables) -> TrainState:
        moments = self._fresh_moments(params, tables)
        return TrainState(params, tables, *moments, params, tables["vector"], jnp.zeros((), int))

    def end_epoch(self, state: TrainState, knobs: Knobs, epoch: Int[ArrayLike, ""]) -> TrainState:
        decay = jnp.minimum(knobs.word_average, (epoch - 1) / (epoch + 3))
        vectors = optax.incremental_update(
            state.tables["vector"], state.averaged_vectors, 1 - decay
        )
        params_moments, tables_moments = optax.tree.where(
            jnp.asarray(knobs.reset, bool),
            self._fresh_moments(state.params, state.tables),
            (state.params_moments, state.tables_moments),
        )
        return state._replace(
            averaged_vectors=vectors, params_moments=params_moments, tables_moments=tables_moments
        )

    def _fresh_moments(self, params: Params, tables: Tables) -> tuple[Any, Any]:
        optimizer = OPTIMIZERS[self.optimizer](0.0)
        return optimizer.init(params), optimizer.init(tables)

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
        optimizer = OPTIMIZERS[self.optimizer](knobs.eps)
        rows, frozen_rows = rows_of((state.tables, frozen), batch)
        loss, (params_grad, rows_grad) = jax.value_and_grad(
            lambda params, rows: self.loss(params, rows | frozen_rows, batch, window, knobs, seed),
            argnums=(0, 1),
        )(state.params, rows)

        def descend(values: Any, grads: Any, moments: Any, rates: Any) -> tuple[Any, Any]:
            grads = jax.tree.map(lambda x, grad, rate: grad + rate.l2 * x, values, grads, rates)
            direction, moments = optimizer.update(grads, moments)
            moved = jax.tree.map(lambda x, way, rate: x - rate.lr * way, values, direction, rates)
            return moved, moments

        rates = jax.tree.map_with_path(partial(_param_rates, knobs), state.params)
        params, params_moments = descend(state.params, params_grad, state.params_moments, rates)
        rates = {table: _table_rates(knobs, table) for table in rows}
        rows_moments = jax.tree.map(
            lambda x: rows_of(x, batch) if x.ndim else x, state.tables_moments
        )
        new = descend(rows, rows_grad, rows_moments, rates)
        tables, tables_moments = jax.tree.map(
            lambda table, rows: _put(table, rows, batch), (state.tables, state.tables_moments), new
        )

        # The horizon starts short, so that the first weights are soon forgotten.
        decay = jnp.minimum(knobs.average, state.updates / (state.updates + 10))
        averaged = optax.incremental_update(params, state.averaged, 1 - decay)
        moments = params_moments, tables_moments
        averages = averaged, state.averaged_vectors
        return TrainState(params, tables, *moments, *averages, state.updates + 1), loss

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


class _Rates(NamedTuple):
    lr: Scalar
    l2: Scalar


def _param_rates(knobs: Knobs, path: Any, value: Array) -> _Rates:
    if value.ndim > 2:
        return _Rates(knobs.lr * knobs.tensor_lr_scale, knobs.l2_tensor)
    if value.ndim < 2:
        return _Rates(knobs.lr, 0.0)
    return _Rates(knobs.lr, knobs.l2_classifier if path[0].key == "classifier" else knobs.l2)


def _table_rates(knobs: Knobs, table: str) -> _Rates:
    if table == "pretrained":  # The rate of a new table, or any L2, would erase what they hold.
        return _Rates(knobs.word_lr * knobs.pretrained_lr_scale, 0.0)
    return _Rates(knobs.word_lr, knobs.l2_words)


def _put(table: Array, rows: Array, batch: Batch) -> Array:
    if not table.ndim:  # Adam's count of steps
        return rows
    return table.at[batch.words].set(rows, mode="drop", indices_are_sorted=True)
