"""Any Optax optimiser, with a rate and an L2 for each group of weights, and sparse word updates."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float

from rntn.errors import InputError
from rntn.models.encoders.words import TUNED, Tables, rows_of
from rntn.models.network import Params
from rntn.models.plugins import find
from rntn.training.settings import Hyperparameters, OptimizerSettings
from rntn.trees.batches import Batch

type Transformation = optax.GradientTransformation


def adagrad(learning_rate: float, eps: float = 1e-6) -> Transformation:
    """Δ = −rate · g / √(Σ g² + eps)"""
    return optax.adagrad(learning_rate, initial_accumulator_value=0.0, eps=eps)


def adam(
    learning_rate: float, eps: float = 1e-12, b1: float = 0.9, b2: float = 0.999
) -> Transformation:
    """Adam, with eps under the root as in `adagrad`."""
    return optax.adam(learning_rate, b1, b2, eps=0.0, eps_root=eps)


def corenlp_adagrad(learning_rate: float, eps: float = 1e-3) -> Transformation:
    """Δ = −rate · g / (√(Σ g²) + eps)"""

    def update(grads: Any, squares: Any, params: Any = None) -> tuple[Any, Any]:
        squares = jax.tree.map(lambda total, g: total + g**2, squares, grads)
        steps = jax.tree.map(
            lambda g, total: -learning_rate * g / (total**0.5 + eps), grads, squares
        )
        return steps, squares

    return optax.GradientTransformation(optax.tree.zeros_like, update)  # type: ignore[arg-type]


_BY_NAME = {
    "adagrad": adagrad,
    "adam": adam,
    "corenlp": corenlp_adagrad,
    "sgd": optax.sgd,
    "adamw": optax.adamw,
}


@dataclass(frozen=True)
class Optimizer:
    """What a compiled program must know of an optimiser. The rest is among the hyperparameters."""

    make: Callable[..., Transformation]
    constants: tuple[tuple[str, Any], ...] = ()
    schedule: str = "constant"
    tensors: tuple[str, ...] = ()
    """The names of the composer's weights that are in the group `tensor`."""
    tunes_encoder: bool = False

    @classmethod
    def of(
        cls, settings: OptimizerSettings, schedule: str = "constant", tensors: tuple[str, ...] = ()
    ) -> tuple["Optimizer", dict[str, Any]]:
        """The optimiser, and those of its arguments that can be traced."""
        if not (make := find(settings.target) if settings.target else _BY_NAME.get(settings.name)):
            raise InputError("optimizer._target_ must name an optimiser, such as optax.lion")
        arguments = {
            k: tuple(v) if isinstance(v, list) else v for k, v in settings.arguments.items()
        }
        try:
            if settings.eps is not None and "eps" in inspect.signature(make).parameters:
                arguments["eps"] = settings.eps
            traced = {k: np.float32(v) for k, v in arguments.items() if isinstance(v, float)}
            constants = tuple(sorted((k, v) for k, v in arguments.items() if k not in traced))
            try:
                _try(make, constants, tuple(traced))
            except jax.errors.ConcretizationTypeError:  # It branches on one of them in Python.
                constants, traced = tuple(sorted(arguments.items())), {}
                _try(make, constants, ())
        except Exception as error:
            raise InputError(f"optimizer={settings.name} cannot be used: {error}") from error
        return cls(make, constants, schedule, tensors), traced

    def rate_factor(self, hyper: Hyperparameters, step: ArrayLike) -> Float[Array, ""]:
        """A linear rise over the warm-up, and then the schedule's fall to zero."""
        warmup = hyper["warmup"] * hyper["steps"]
        done = jnp.clip((step - warmup) / (hyper["steps"] - warmup), 0, 1)
        falls: dict[str, Any] = {
            "constant": 1.0,
            "linear": 1 - done,
            "cosine": (1 + jnp.cos(jnp.pi * done)) / 2,
        }
        rise = (step + 1) / jnp.maximum(jnp.maximum(warmup, hyper["warmup_steps"]), 1)
        return jnp.minimum(rise, 1) * falls[self.schedule]

    def for_weights(self, hyper: Hyperparameters, factor: ArrayLike = 1.0) -> Transformation:
        """For everything but the word tables."""
        lr, head_lr = (factor * hyper["lr"] * hyper[each] for each in ("lr_scale", "head_lr_scale"))
        groups = {
            "matrix": (lr, hyper["l2"]),
            "bias": (lr, hyper["l2_bias"]),
            "tensor": (lr * hyper["tensor_lr_scale"], hyper["l2_tensor"]),
            "head": (head_lr, hyper["l2_classifier"]),
            "head_bias": (head_lr, 0.0),
        }
        chains = {
            name: optax.chain(_l2(l2 * hyper["l2_scale"]), self._at(rate, hyper))
            for name, (rate, l2) in groups.items()
        }
        if self.tunes_encoder:
            # AdaGrad's steps soon shrink to nothing at a rate that is safe for pretrained weights.
            rate, shrinks = factor * hyper["encoder_lr"], self.make in (adagrad, corenlp_adagrad)
            chains[TUNED] = optax.chain(optax.adam(rate) if shrinks else self._at(rate, hyper))
        return optax.partition(chains, lambda params: jax.tree.map_with_path(self._group, params))

    def for_tables(self, hyper: Hyperparameters, factor: ArrayLike = 1.0) -> Transformation:
        rate = factor * hyper["word_lr" if "word_lr" in hyper else "lr"] * hyper["word_lr_scale"]
        # The rate of a new table would erase what pretrained vectors hold.
        rates = {"learned": rate, "pretrained": rate * hyper["pretrained_lr_scale"]}
        return optax.partition(
            {group: self._at(rate, hyper) for group, rate in rates.items()},
            lambda tables: {name: name if name in rates else "learned" for name in tables},
        )

    def _at(self, rate: ArrayLike, hyper: Hyperparameters) -> Transformation:
        return self.make(rate, **dict(self.constants), **hyper["optimizer"])

    def _group(self, path: Any, value: Array) -> str:
        part, *names = (each.key for each in path)
        is_bias = value.ndim < 2 or names[-1] == "bias"
        if (part, names[0]) == ("encoder", TUNED):
            return TUNED
        if part == "head":
            return "head_bias" if is_bias else "head"
        if part == "composer" and names[0] in self.tensors and not is_bias:
            return "tensor"
        return "bias" if is_bias else "matrix"


def update_rows(
    optimizer: Transformation, tables: Tables, state: Any, rows: Tables, grads: Tables, batch: Batch
) -> tuple[Tables, Any]:
    """Update the rows of a batch's words, and their optimiser state. Other rows do not move."""

    def put(table: Array, new: Array) -> Array:
        return table.at[batch.words].set(new, mode="drop", indices_are_sorted=True)

    shapes = {table.shape for table in tables.values()}
    if any(each.size > 2 and each.shape not in shapes for each in jax.tree.leaves(state)):
        # A factored state, such as Adafactor's, has no rows to pick.
        whole = jax.tree.map(lambda table, grad: put(jnp.zeros_like(table), grad), tables, grads)
        updates, state = optimizer.update(whole, state, tables)
        return optax.apply_updates(tables, updates), state  # type: ignore[return-value]
    own = jax.tree.map(lambda each: rows_of(each, batch) if each.shape in shapes else each, state)
    updates, own = optimizer.update(grads, own, rows)
    return jax.tree.map(
        lambda old, new: put(old, new) if old.shape in shapes else new,
        (tables, state),
        (optax.apply_updates(rows, updates), own),
    )


def _l2(strength: ArrayLike) -> Transformation:
    return optax.stateless(lambda grads, params: optax.tree.add_scale(grads, strength, params))


@cache
def _try(make: Callable[..., Transformation], constants: Any, names: tuple[str, ...]) -> None:
    def step(rate: Array, traced: Any, params: Params) -> Any:
        optimizer = make(rate, **dict(constants), **traced)
        return optimizer.update(params, optimizer.init(params), params)

    jax.eval_shape(step, 0.1, dict.fromkeys(names, 0.5), {"weights": np.zeros((2, 2), np.float32)})
