"""Several models as one, by the mean of their probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from jaxtyping import Float

from rntn.errors import InputError
from rntn.trees.trees import Trees


class Classifier(Protocol):
    @property
    def class_names(self) -> Sequence[str]: ...

    def probabilities(self, trees: Trees) -> Float[np.ndarray, "nodes classes"]: ...


@dataclass(frozen=True)
class Ensemble:
    """`Ensemble([Model.load(run) for run in runs])`. Members may be different composers."""

    members: Sequence[Classifier]

    def __post_init__(self) -> None:
        if len({tuple(member.class_names) for member in self.members}) != 1:
            raise InputError("an ensemble needs one or more models, all with the same classes")

    @property
    def class_names(self) -> Sequence[str]:
        return self.members[0].class_names

    def probabilities(self, trees: Trees) -> Float[np.ndarray, "nodes classes"]:
        return np.mean([member.probabilities(trees) for member in self.members], axis=0)
