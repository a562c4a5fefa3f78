"""Classification of every labelled node, as in Socher et al. 2013."""

from collections.abc import Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from rntn.errors import InputError
from rntn.tasks.accuracy import FIGURES, accuracies_of
from rntn.tasks.metrics import Gold, macro_f1, majority
from rntn.tasks.task import Task
from rntn.text.labels import is_scale
from rntn.trees.batches import Batch
from rntn.trees.trees import Trees

Logits = Float[Array, "nodes classes"]


class Classify(Task):
    """loss = −Σ_k target_k log softmax(z)_k, where the target is a label or a distribution.

    The metrics are the paper's accuracies and their `mean`, and at the roots `macro_f1` and
    `majority`, the accuracy of always giving the commonest class.

    Args:
        class_names: In the order of the labels.

    >>> rntn.Classify(class_names=("negative", "positive")).outputs
    2
    """

    select = "mean"

    def fitted(self, train: Trees, class_names: Sequence[str]) -> Self:
        if not (class_names or self.class_names):
            raise InputError("these labels are real numbers and not classes; use task=regress")
        return super().fitted(train, class_names)

    def targets(self, trees: Trees) -> np.ndarray:
        if trees.targets is None or trees.targets.ndim == 1:
            return trees.labels
        targets, only_labelled = (
            trees.targets.copy(),
            np.isnan(trees.targets[:, 0]) & trees.is_labelled,
        )
        targets[only_labelled] = np.eye(self.outputs)[trees.labels[only_labelled]]
        return targets

    def loss(self, outputs: Logits, targets: Logits) -> Float[Array, " nodes"]:
        return _cross_entropies(outputs, targets)

    def predict(self, outputs: Logits) -> Logits:
        return jax.nn.softmax(outputs.T, 0).T

    def metrics(self, predictions: Float[np.ndarray, "labelled k"], gold: Gold) -> dict[str, float]:
        labels = gold.targets if gold.targets.ndim == 1 else gold.targets.argmax(1)
        metrics = accuracies_of(labels, gold.is_root, predictions, is_scale(gold.class_names))
        metrics["mean"] = float(np.mean([metrics[name] for name in FIGURES if name in metrics]))
        nodes = gold.is_root if gold.is_root.any() else slice(None)
        metrics["macro_f1"] = macro_f1(labels[nodes], predictions[nodes].argmax(1))
        return metrics | {"majority": majority(labels[nodes])}


def cross_entropy(logits: Logits, batch: Batch) -> Float[Array, ""]:
    """The paper's loss: −(1 / trees) Σ_nodes Σ_k target_k log softmax(z)_k.

    Padding and unlabelled nodes count for nothing. A label that has no logit makes the loss NaN.

    Args:
        logits: What a `TreeModel` gave for the batch.
        batch: With labels, or with distributions as targets.

    >>> trees = rntn.parse_trees("(1 (-1 not) (0 bad))")
    >>> [batch] = rntn.batches(trees, rntn.Vocabulary.of(trees))
    >>> round(float(rntn.cross_entropy(np.zeros((3, 2)), batch)), 3)  # 2 log 2
    1.386
    """
    if batch.targets.ndim == 1:
        weights = batch.weights * (batch.labels >= 0)
        batch = batch.replace(targets=batch.labels, weights=weights)
    losses = _cross_entropies(logits, distributions(batch.targets, logits.shape[1]))
    return batch.total(jnp.where(batch.labels < logits.shape[1], losses, jnp.nan))


def distributions(targets: Array, classes: int) -> Logits:
    """Classes as one-hot rows. Distributions stay as they are."""
    return targets if targets.ndim > 1 else jax.nn.one_hot(targets, classes, axis=0).T


def _cross_entropies(logits: Logits, targets: Logits) -> Float[Array, " nodes"]:
    return -jnp.sum(targets.T * jax.nn.log_softmax(logits.T, 0), 0)
