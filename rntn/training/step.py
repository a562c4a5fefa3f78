"""One update, and a run of them. Everything here is pure."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int, UInt32

from rntn.models.encoders.words import TUNED, Tables, rows_of
from rntn.models.model import loss_targets
from rntn.models.network import Params, TreeModel
from rntn.models.noise import Dropout
from rntn.precision import full_precision
from rntn.tasks.task import Task
from rntn.training.optimizers import Optimizer, update_rows
from rntn.training.settings import Hyperparameters
from rntn.trees.batches import Batch

Seed = UInt32[ArrayLike, ""]

PARTS = "parts"
"""The name of the axis of devices over which a batch is spread."""


class TrainState(NamedTuple):
    params: Params
    """All weights but the word tables, which are updated sparsely and so are kept apart."""
    tables: Tables
    params_moments: optax.OptState
    tables_moments: optax.OptState
    averaged: Params
    """A moving average of `params`, updated at each step. It leaves out fine-tuned weights."""
    averaged_vectors: Float[Array, "words dim"]
    """A moving average of the word vectors. It is updated only once an epoch, because touching
    the whole table at each step would cost more than the sparse updates save."""
    updates: Int[Array, ""]

    @property
    def weights(self) -> tuple[Params, Tables]:
        """The weights that are evaluated and saved."""
        encoder = self.params["encoder"] | self.averaged["encoder"]
        return self.averaged | {"encoder": encoder}, self.tables | {"vector": self.averaged_vectors}


def joined(params: Params, tables: Tables) -> dict[str, Params]:
    """The variables of a `TreeModel`."""
    return {"params": params | {"encoder": params.get("encoder", {}) | {"tables": tables}}}


def split(variables: dict[str, Params]) -> tuple[Params, Tables]:
    """The inverse of `joined`."""
    encoder = dict(variables["params"]["encoder"])
    return variables["params"] | {"encoder": encoder}, dict(encoder.pop("tables"))


def _to_average(params: Params) -> Params:
    return params | {"encoder": {k: v for k, v in params["encoder"].items() if k != TUNED}}


@dataclass(frozen=True)
class Learner:
    """All that a compiled training program depends on, besides the shapes of its arguments."""

    network: TreeModel
    task: Task
    optimizer: Optimizer
    trains_words: bool = True
    """False for `optimizer.word_lr=0`, which spares the word tables' gradient."""

    def init(self, params: Params, tables: Tables, hyper: Hyperparameters) -> TrainState:
        moments: tuple[Any, Any] = self._fresh_moments(params, tables, hyper)
        averages = _to_average(params), tables["vector"]
        return TrainState(params, tables, *moments, *averages, jnp.zeros((), jnp.int32))

    def loss(
        self, params: Params, rows: Tables, batch: Batch, hyper: Hyperparameters, seed: Seed
    ) -> Float[Array, ""]:
        """Summed over nodes and averaged over trees, without L2. `rows` are the batch's words'."""
        batch = batch.replace(gathered=True)
        dropout = Dropout(*(hyper[f"{place}_dropout"] for place in Dropout._fields))
        forward: Any = self.network.apply(
            joined(params, rows), batch, dropout=dropout, seed=seed, method="forward"
        )
        targets = loss_targets(self.task, batch)
        weights = batch.weights * jnp.exp(
            hyper["length_power"] * jnp.log(jnp.maximum(batch.lengths, 1))
        )
        weights = weights.at[batch.roots].multiply(hyper["root_weight"])
        if "class_weights" in hyper:
            weights *= targets @ hyper["class_weights"]
        if self.task.class_names and targets.ndim == 2:
            targets = optax.smooth_labels(targets, hyper["label_smoothing"])
        batch = batch.replace(targets=targets, weights=weights)
        return self.task.batch_loss(forward.outputs, batch) + forward.penalty

    @full_precision()
    def step(
        self, state: TrainState, frozen: Tables, batch: Batch, hyper: Hyperparameters, seed: Seed
    ) -> tuple[TrainState, Float[Array, ""]]:
        """Update the parameters, and of the tables only the rows of the batch's words."""
        rows, frozen_rows = rows_of((state.tables, frozen), batch)
        if not self.trains_words:
            rows, frozen_rows = {}, rows | frozen_rows
        loss, grads = jax.value_and_grad(
            lambda params, rows: self.loss(params, rows | frozen_rows, batch, hyper, seed), (0, 1)
        )(state.params, rows)
        if batch.share is not None:
            loss, grads = lax.psum(optax.tree.scale(batch.share, (loss, grads)), PARTS)
        if "clip" in hyper:
            grads, _ = optax.clip_by_global_norm(hyper["clip"]).update(grads, optax.EmptyState())

        factor = self.optimizer.rate_factor(hyper, state.updates)
        updates, params_moments = self.optimizer.for_weights(hyper, factor).update(
            grads[0], state.params_moments, state.params
        )
        params: Any = optax.apply_updates(state.params, updates)
        tables, tables_moments = state.tables, state.tables_moments
        if self.trains_words:
            tables, tables_moments = update_rows(
                self.optimizer.for_tables(hyper, factor),
                *(tables, tables_moments, rows, _with_l2(grads[1], rows, batch, hyper), batch),
            )

        # The average starts with a short memory, so that the first weights are soon forgotten.
        decay = jnp.minimum(hyper["average"], state.updates / (state.updates + 10))
        averaged: Any = optax.incremental_update(_to_average(params), state.averaged, 1 - decay)
        moments = params_moments, tables_moments
        averages = averaged, state.averaged_vectors
        return TrainState(params, tables, *moments, *averages, state.updates + 1), loss

    def steps(
        self,
        state: TrainState,
        frozen: Tables,
        batches: Batch,
        count: Int[ArrayLike, ""],
        hyper: Hyperparameters,
        seed: Seed,
    ) -> tuple[TrainState, Float[Array, ""]]:
        """Take a step on each of the first `count` batches. Gives the sum of their losses."""

        def body(index: Array, carry: tuple[TrainState, Array]) -> tuple[TrainState, Array]:
            batch = jax.tree.map(lambda array: array[index], batches)
            state, loss = self.step(carry[0], frozen, batch, hyper, seed)
            return state, carry[1] + loss

        return lax.fori_loop(0, count, body, (state, jnp.zeros(())))

    def end_epoch(self, state: TrainState, hyper: Hyperparameters, epoch: ArrayLike) -> TrainState:
        decay = jnp.minimum(hyper["word_average"], (epoch - 1) / (epoch + 3))
        vectors: Any = optax.incremental_update(
            state.tables["vector"], state.averaged_vectors, 1 - decay
        )
        params_moments, tables_moments = optax.tree.where(
            jnp.asarray(hyper["reset"], bool),
            self._fresh_moments(state.params, state.tables, hyper),
            (state.params_moments, state.tables_moments),
        )
        return state._replace(
            averaged_vectors=vectors, params_moments=params_moments, tables_moments=tables_moments
        )

    def _fresh_moments(self, params: Params, tables: Tables, hyper: Hyperparameters) -> Any:
        return self.optimizer.for_weights(hyper).init(params), self.optimizer.for_tables(
            hyper
        ).init(tables)


def _with_l2(grads: Tables, rows: Tables, batch: Batch, hyper: Hyperparameters) -> Tables:
    """L2 acts on the batch's words. The unknown word is among them only under word dropout."""
    strength = (
        hyper["l2_words"] * hyper["l2_scale"] * ((batch.words > 0) | (hyper["word_dropout"] > 0))
    )
    return grads | {
        name: grads[name] + jnp.expand_dims(strength, range(1, row.ndim)) * row
        for name, row in rows.items()
        if name != "pretrained"
    }
