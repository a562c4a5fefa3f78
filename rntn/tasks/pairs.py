"""Sentence pairs (Tai et al. 2015, section 4.2): how related they are, or in which class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Self

import jax.numpy as jnp
import numpy as np
from annotated_types import Ge, Le
from jax.scipy.special import xlogy
from jaxtyping import Array, Float

from rntn.tasks.classify import Classify, Logits
from rntn.tasks.heads import Head, PairHead
from rntn.tasks.metrics import Gold
from rntn.tasks.regress import score_metrics, scores_of
from rntn.trees.trees import Trees


class Pairs(Classify):
    """With scores: score = rᵀ softmax(z), and loss = KL(p ‖ softmax(z))

    r is `points` equal steps from the lowest score to the highest. p is the distribution on the
    two points around the gold score that has that score as its mean. The metrics are `pearson`,
    `spearman` and `mse`. With classes, such as entailment, this is `Classify` on each pair.

    Args:
        points: The length of r.
        low: The lowest training score, set by `fitted`.
        high: The highest.

    >>> rntn.Pairs(low=1, high=5).predict(np.zeros((1, 5))).round(2).tolist()
    [[3.0]]
    """

    points: Annotated[int, Ge(2), Le(1000)] = 5
    low: float = 0.0
    high: float = 1.0

    pairs = True
    select = "pearson"

    @property
    def outputs(self) -> int:
        return len(self.class_names) or self.points

    def fitted(self, train: Trees, class_names: Sequence[str]) -> Self:
        if class_names:
            return super().fitted(train, class_names)
        low, high = np.nanmin(self.targets(train)), np.nanmax(self.targets(train))
        return replace(self, low=float(low), high=float(high if high > low else low + 1))

    def head(self) -> Head:
        return PairHead(self.outputs, symmetric=not self.class_names)

    def targets(self, trees: Trees) -> np.ndarray:
        """Only a pair has a target. The labels inside its sentences are not used."""
        targets = (super().targets(trees) if self.class_names else scores_of(trees, ())).copy()
        targets[trees.depths > 0] = np.nan if targets.dtype.kind == "f" else -1
        return targets

    def loss(self, outputs: Logits, targets: Array) -> Float[Array, " nodes"]:
        if self.class_names:
            return super().loss(outputs, targets)
        place = jnp.clip((targets - self.low) / (self.high - self.low), 0, 1) * (self.points - 1)
        p = jnp.maximum(1 - jnp.abs(place[:, None] - jnp.arange(self.points)), 0)
        return super().loss(outputs, p) + xlogy(p, p).sum(1)

    def predict(self, outputs: Logits) -> Float[Array, "nodes k"]:
        p = super().predict(outputs)
        return (
            p if self.class_names else p @ jnp.linspace(self.low, self.high, self.points)[:, None]
        )

    def metrics(self, predictions: Float[np.ndarray, "labelled k"], gold: Gold) -> dict[str, float]:
        return (super().metrics if self.class_names else score_metrics)(predictions, gold)
