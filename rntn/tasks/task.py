"""What a task is: what the nodes are trained to give, at what loss, and how that is scored."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from flax.core import FrozenDict
from jaxtyping import Array, Float

from rntn.errors import InputError
from rntn.tasks.heads import Head, Softmax
from rntn.tasks.metrics import LOWER_IS_BETTER, Gold
from rntn.trees.batches import Batch
from rntn.trees.trees import Trees


@dataclass_transform(frozen_default=True, kw_only_default=True)
@dataclass(frozen=True, kw_only=True)
class Task:
    """A loss and its metrics. A subclass is a frozen dataclass, whose fields a YAML file sets.

    Write `loss`, and whichever other methods differ; `Classify` and `Regress` are the usual bases.
    Class weights, label smoothing, weights by length and padding are handled around `loss`.

    Args:
        class_names: By default the data's, which `fitted` sets. Empty if the task has no classes.

    >>> class Brier(rntn.Classify):
    ...     def loss(self, outputs, targets):
    ...         return ((self.predict(outputs) - targets) ** 2).sum(1)
    >>> Brier(class_names=("no", "yes")).outputs
    2
    """

    class_names: tuple[str, ...] = ()

    select: ClassVar[str] = "loss"
    """The dev metric that picks the epoch, unless `train.select` names one."""
    lower_is_better: ClassVar[tuple[str, ...]] = ()
    """The task's own metrics that are errors. `loss` and `mse` always are."""
    pairs: ClassVar[bool] = False
    """Whether an example is a pair of sentences."""
    wants_scores: ClassVar[bool] = False
    """Whether a table's numeric labels are read as real values, even if they are few."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        # The base's methods freeze it well enough, and these would make `@dataclass` fail.
        del cls.__setattr__, cls.__delattr__

    def __post_init__(self) -> None:
        # A task is a constant of the compiled program, so it must be hashable.
        for each in fields(self):
            object.__setattr__(self, each.name, _frozen(getattr(self, each.name), each.name))

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def outputs(self) -> int:
        """How many numbers the head gives for a node."""
        return len(self.class_names) or 1

    def fitted(self, train: Trees, class_names: Sequence[str]) -> Self:
        """The task with what it needs to know of the training data. That is saved with a model."""
        task = replace(self, class_names=self.class_names or tuple(class_names))
        targets = task.targets(train)
        are_scores = targets.dtype.kind == "f" and targets.shape[1:] != (len(task.class_names),)
        return replace(task, class_names=()) if are_scores else task

    def head(self) -> Head:
        """The head to use, unless the `head` group names one."""
        return Softmax(self.outputs)

    def targets(self, trees: Trees) -> np.ndarray:
        """For each node: a class as an integer, with -1 for none, or floats, with NaN for none."""
        return trees.labels if trees.targets is None else trees.targets

    def loss(
        self, outputs: Float[Array, "nodes outputs"], targets: Array
    ) -> Float[Array, " nodes"]:
        """Each node's loss. If the task has classes, `targets` has a distribution for each node."""
        raise NotImplementedError(f"{type(self).__name__} needs a loss(outputs, targets) method")

    def batch_loss(self, outputs: Float[Array, "nodes outputs"], batch: Batch) -> Float[Array, ""]:
        """What training lowers. Write this for a loss that relates nodes to one another."""
        return batch.total(self.loss(outputs, batch.targets))

    def predict(self, outputs: Float[Array, "nodes outputs"]) -> Float[Array, "nodes k"]:
        """What is stored and shown for each node: probabilities, or a score."""
        return outputs

    def metrics(self, predictions: Float[np.ndarray, "labelled k"], gold: Gold) -> dict[str, Any]:
        """Numbers by name, from NumPy arrays. The mean `loss` is added to them."""
        return {}

    def sign(self, metric: str) -> int:
        """1 if more of a metric is better, and -1 if less is."""
        return -1 if metric in (*LOWER_IS_BETTER, *np.ravel(self.lower_is_better)) else 1


def checked_targets(task: Task, trees: Trees) -> np.ndarray:
    """`task.targets`, refused if they cannot be what the task's outputs are compared with."""
    targets, classes = task.targets(trees), len(task.class_names)
    if len(targets) != len(trees.lengths) or targets.dtype.kind not in "if":
        raise InputError(
            f"task={task.name} needs a target for each node, as integers or floats, but has "
            f"{len(targets):,} of type {targets.dtype} for {len(trees.lengths):,} nodes"
        )
    if classes and targets.dtype.kind == "i" and (highest := targets.max(initial=0)) >= classes:
        raise InputError(
            f"task={task.name} has {classes} classes, counted from 0, but a target is class "
            f"{highest}. Name the classes in the task's class_names, or give scores as floats"
        )
    return targets


def _frozen(value: Any, field: str) -> Any:
    if isinstance(value, list | tuple):
        return tuple(_frozen(each, field) for each in value)
    if isinstance(value, dict):
        return FrozenDict({key: _frozen(each, field) for key, each in value.items()})
    if getattr(value, "ndim", 0):
        raise InputError(f"a task's field cannot be an array; give {field} as array.tolist()")
    return value.item() if hasattr(value, "ndim") else value
