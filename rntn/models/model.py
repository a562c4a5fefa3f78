"""A trained model: a network, its weights and its task."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.core import unfreeze
from jaxtyping import Array, Bool, Float, Int, UInt64

from rntn.errors import InputError
from rntn.models import saving
from rntn.models.batching import encoded, for_inference
from rntn.models.composer import NaryComposer
from rntn.models.encoders.words import projected
from rntn.models.network import TreeModel
from rntn.precision import full_precision
from rntn.tasks.classify import Classify, distributions
from rntn.tasks.metrics import Gold
from rntn.tasks.regress import Regress
from rntn.tasks.task import Task, checked_targets
from rntn.text.labels import SCALES
from rntn.text.vocabulary import UNKNOWN, Vocabulary
from rntn.trees.batches import Batch, has_target, one_per_node
from rntn.trees.trees import Trees

_QUEUED_BATCHES = 4


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A network with its weights, ready to predict, evaluate and save.

    Args:
        network: A `TreeModel`.
        params: What `network.init` gave, as training left it.
        task: By default `Classify`, with the classes named from negative to positive if there are
            two, three or five. With a single output it is `Regress`, and the output is the score.
        trained_on: Hashes of the training texts, which keep them out of later dev sets.
        needs_dependencies: Whether it was trained on dependency trees, and so is refused others.

    >>> model = rntn.Model.load("bundled")
    >>> model.class_names[model.predict(rntn.parse_trees("(-1 superb)")).argmax()]
    'very positive'
    """

    network: TreeModel
    params: dict[str, Any]
    task: Task = field(default_factory=Classify)
    trained_on: UInt64[np.ndarray, " texts"] = field(default_factory=lambda: np.zeros(0, np.uint64))
    needs_dependencies: bool = False

    def __post_init__(self) -> None:
        task, outputs = self.task, self.network.head.outputs
        if task == Classify() and outputs == 1:
            task = Regress()
        elif isinstance(task, Classify) and not task.pairs and not task.class_names:
            task = replace(task, class_names=SCALES.get(outputs, tuple(map(str, range(outputs)))))
        object.__setattr__(self, "task", task)
        if outputs != task.outputs and outputs != task.head().outputs:
            raise InputError(f"the head has {outputs} outputs, but {task} takes {task.outputs}")
        if "params" not in self.params:
            raise InputError("params must be all that network.init gave, with its key 'params'")

    def __repr__(self) -> str:
        kind = f"{len(self.class_names)} classes" if self.class_names else "scores"
        composer = type(self.network.composer).__name__
        return f"Model({composer}, {len(self.vocabulary)} words, {kind})"

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        """Open a run's folder, a saved model's, or `bundled`. No code in a folder is run."""
        return cls(*saving.load(path))

    def save(self, folder: str | os.PathLike[str], half: bool = False) -> str:
        """Write `model.json` and `weights.safetensors`, and give a hash that names this model.

        `half` stores the word tables as float16.
        """
        parts = self.network, self.params, self.task, self.trained_on, self.needs_dependencies
        return saving.save(Path(folder), *parts, half)

    @property
    def vocabulary(self) -> Vocabulary:
        return self.network.encoder.vocabulary

    @property
    def class_names(self) -> Sequence[str]:
        """Empty if the model gives real-valued scores."""
        return list(self.task.class_names)

    def predict(
        self, trees: Trees, nodes: Int[np.ndarray, " chosen"] | None = None
    ) -> Float[np.ndarray, "nodes k"]:
        """Probabilities, or a column of scores, for every node in order, or for the given nodes."""
        return self._gather("predictions", trees, self._batches(trees), nodes)[0]

    def probabilities(self, trees: Trees) -> Float[np.ndarray, "nodes classes"]:
        """`predict` for every node."""
        return self.predict(trees)

    def labels(
        self, trees: Trees, batches: Iterable[Batch] | None = None
    ) -> Int[np.ndarray, " nodes"]:
        """Every node's likeliest class, without keeping all the probabilities."""
        # The program that scoring compiled serves, if its batches are given.
        output = "losses" if batches else "predictions"
        pick = partial(np.argmax, axis=1)
        return self._gather(output, trees, batches or self._batches(trees), None, pick)[0]

    def vectors(self, trees: Trees) -> Float[np.ndarray, "nodes dim"]:
        """The vector that the head sees, for every node."""
        return self._gather("vectors", trees, self._batches(trees), None)[0]

    def metrics(self, trees: Trees) -> dict[str, float]:
        """The task's metrics on labelled trees, with the mean `loss` of a labelled node."""
        return self.scored(trees)[0]

    def scored(
        self, trees: Trees, batches: Iterable[Batch] | None = None
    ) -> tuple[dict[str, float], Float[np.ndarray, "scored k"]]:
        """`metrics`, and the predictions for `trees.scored`. `batches` saves packing them again."""
        targets = checked_targets(self.task, trees)
        nodes = np.union1d(trees.scored, np.flatnonzero(has_target(targets)))
        predictions, losses = self._gather(
            "losses", trees, batches or self._batches(trees, targets), nodes
        )
        metrics, known = {}, has_target(targets[nodes])
        if known.any():
            metrics = self.task.metrics(predictions[known], gold_of(trees, self.task))
            metrics = {"loss": np.mean(losses[known], dtype=float)} | metrics
        plain = {name: np.asarray(value).item() for name, value in metrics.items()}
        return plain, predictions[np.searchsorted(nodes, trees.scored)]

    def knows(self, words: Sequence[str]) -> Bool[np.ndarray, " words"]:
        """Whether the model has a vector for each word."""
        return self.network.encoder.reads(words)

    def compacted(self) -> "Model":
        """The same function, with pretrained vectors projected and added to the learned ones."""
        params = unfreeze(jax.device_get(self.params))
        encoder = params["params"]["encoder"]
        if "pretrained" not in (tables := encoder["tables"]):
            return self
        given = projected(tables.pop("pretrained"), encoder)
        encoder.pop("projection", None)
        ids = np.arange(len(given))
        tables["vector"] = (
            tables["vector"][np.where(ids < len(tables["vector"]), ids, UNKNOWN)] + given
        )
        return replace(self, params=params)

    def _batches(self, trees: Trees, targets: np.ndarray | None = None) -> Iterator[Batch]:
        if self.task.pairs != ("pair" in trees.features):
            wanted = "pairs of sentences" if self.task.pairs else "single texts, not pairs"
            raise InputError(f"this model takes {wanted}")
        inputs = self.network.encoder.inputs(trees)
        nary = isinstance(self.network.composer, NaryComposer)
        return for_inference(encoded(trees, self.vocabulary, targets, inputs, nary))

    @cached_property
    def _on_device(self) -> dict[str, Any]:
        return jax.device_put(self.params)

    def _gather(
        self,
        output: str,
        trees: Trees,
        batches: Iterable[Batch],
        nodes: np.ndarray | None,
        reduce: Any = np.asarray,
    ) -> list[np.ndarray]:
        """Run the network, and keep only the rows of `nodes`."""
        # The extra entry is for padding, whose node is -1.
        is_kept = np.append(np.full(len(trees.lengths), nodes is None), False)
        is_kept[[] if nodes is None else nodes] = True
        # A few batches stay queued, so that packing overlaps the computation.
        queue: list[tuple[np.ndarray, Any]] = []
        parts = []

        def collect(leave: int) -> None:
            while len(queue) > leave:
                kept, results = queue.pop(0)
                first, *others = (np.asarray(rows)[kept] for rows in results)
                parts.append([reduce(first), *others])

        for batch in batches:
            results = _infer(self.network, self.task, output, self._on_device, batch)
            queue.append((is_kept[batch.nodes], results))
            collect(_QUEUED_BATCHES)
        collect(0)
        order = slice(None) if nodes is None else (np.cumsum(is_kept[:-1]) - 1)[nodes]
        return [np.concatenate(each)[order] for each in zip(*parts, strict=True)]


def gold_of(trees: Trees, task: Task) -> Gold:
    """What `Task.metrics` is given: the nodes that have a target."""
    known = has_target(targets := checked_targets(task, trees))
    return Gold(targets[known], trees.depths[known] == 0, trees.lengths[known], task.class_names)


def loss_targets(task: Task, batch: Batch) -> Array:
    """What `Task.loss` is given."""
    is_classes = task.class_names and jnp.issubdtype(batch.targets.dtype, jnp.integer)
    return distributions(batch.targets, len(task.class_names)) if is_classes else batch.targets


@partial(jax.jit, static_argnums=(0, 1, 2))
@full_precision()
def _infer(network: TreeModel, task: Task, output: str, params: Any, batch: Batch) -> list[Array]:
    forward: Any = network.apply(params, batch, method="forward")
    if output == "vectors":
        return [forward.vectors]
    predictions = task.predict(forward.outputs).reshape(len(forward.outputs), -1)
    if output == "predictions":
        return [predictions]
    return [predictions, one_per_node(task.loss(forward.outputs, loss_targets(task, batch)), batch)]
