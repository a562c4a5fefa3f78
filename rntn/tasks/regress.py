"""Regression on real-valued scores."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from jaxtyping import Array, Float

from rntn.errors import InputError
from rntn.tasks.metrics import Gold, mse, pearson, spearman
from rntn.tasks.task import Task
from rntn.text.labels import is_scale, label_key
from rntn.trees.trees import Trees


class Regress(Task):
    """score = centre + spread · z, and loss = ((score − target) / spread)² / 2

    The metrics are `pearson`, `spearman` and `mse`, at the roots. Where phrases have scores too,
    `pearson_all` and the like count every labelled node.

    Args:
        centre: The mean of the training scores, set by `fitted`.
        spread: Their standard deviation. It lets one learning rate suit scores of any size.
        values: If the data has classes and no scores, the score of each class.

    >>> rntn.Regress().fitted(rntn.parse_trees("(1 bad) (3 good)"), "01234").centre
    2.0
    """

    centre: float = 0.0
    spread: float = 1.0
    values: tuple[float, ...] = ()

    select = "pearson"
    wants_scores = True

    def fitted(self, train: Trees, class_names: Sequence[str]) -> Self:
        task = replace(self, values=class_values(train, class_names))
        scores = task.targets(train).astype(float)
        return replace(
            task, centre=float(np.nanmean(scores)), spread=float(np.nanstd(scores)) or 1.0
        )

    def targets(self, trees: Trees) -> Float[np.ndarray, " nodes"]:
        return scores_of(trees, self.values)

    def loss(self, outputs: Float[Array, "nodes 1"], targets: Array) -> Float[Array, " nodes"]:
        return (outputs[:, 0] - (targets - self.centre) / self.spread) ** 2 / 2

    def predict(self, outputs: Float[Array, "nodes 1"]) -> Float[Array, "nodes 1"]:
        return self.centre + self.spread * outputs

    def metrics(self, predictions: Float[np.ndarray, "labelled 1"], gold: Gold) -> dict[str, float]:
        return score_metrics(predictions, gold)


def score_metrics(predictions: Float[np.ndarray, "labelled 1"], gold: Gold) -> dict[str, float]:
    has_both = gold.is_root.any() and not gold.is_root.all()
    scopes: dict[str, Any] = (
        {"": gold.is_root, "_all": slice(None)} if has_both else {"": slice(None)}
    )
    return {
        metric.__name__ + suffix: metric(gold.targets[nodes], predictions[nodes, 0])
        for suffix, nodes in scopes.items()
        for metric in (pearson, spearman, mse)
    }


def class_values(train: Trees, class_names: Sequence[str]) -> tuple[float, ...]:
    """The score of each class: the number that names it, or else its place on the scale."""
    if train.targets is not None and train.targets.ndim == 1:
        return ()
    if not is_scale(class_names):
        raise InputError(f"the classes {', '.join(class_names)} have no order, and so no scores")
    keys = [key for key in map(label_key, class_names) if isinstance(key, float)]
    return tuple(keys if len(keys) == len(class_names) else map(float, range(len(class_names))))


def scores_of(trees: Trees, values: Sequence[float]) -> Float[np.ndarray, " nodes"]:
    """The trees' own scores, or else the value of each label or the mean of each distribution."""
    if trees.targets is not None:
        return (
            trees.targets
            if trees.targets.ndim == 1
            else trees.targets @ np.array(values, np.float32)
        )
    if not values:
        return np.where(trees.is_labelled, trees.labels, np.nan).astype(np.float32)
    return np.array([*values, np.nan], np.float32)[trees.labels]
