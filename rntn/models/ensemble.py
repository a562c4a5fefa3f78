"""Several models as one, by the mean of their predictions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from jaxtyping import Bool, Float, Int, UInt64

from rntn.errors import InputError
from rntn.models.model import Model, gold_of
from rntn.models.saving import ENSEMBLE_INDEX
from rntn.storage import read_json, write_json
from rntn.tasks.task import Task
from rntn.trees.batches import has_target
from rntn.trees.trees import Trees

FORMAT_VERSION = 1

Folder = str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The mean of its members' probabilities or scores: p(y | x) = Σᵢ pᵢ(y | x) / n.

    `rntn.predict` and `rntn.evaluate` take it wherever they take a `Model`.

    Args:
        members: Models of one task, with the same classes. Their composers and words may differ.

    >>> ensemble = rntn.Ensemble.load("bundled", "bundled")
    >>> rntn.predict("A fine film.", ensemble, classes=2)[0].label_name
    'positive'
    """

    members: Sequence[Model]

    def __post_init__(self) -> None:
        object.__setattr__(self, "members", tuple(self.members))
        if len(found := {tuple(member.class_names) for member in self.members}) != 1:
            raise InputError(
                "an ensemble needs one or more models, all with the same classes"
                + "".join(f"; one has {list(names[:9]) or 'scores'}" for names in sorted(found))
            )
        if len({getattr(member, "task", Task).pairs for member in self.members}) > 1:
            raise InputError("an ensemble cannot mix models of pairs with models of single texts")

    @property
    def class_names(self) -> Sequence[str]:
        """The members' classes; empty if they predict scores."""
        return self.members[0].class_names

    @property
    def task(self) -> Task:
        """The first member's task, whose metrics score the ensemble."""
        return self.members[0].task

    @property
    def trained_on(self) -> UInt64[np.ndarray, " texts"]:
        """The hashes of the texts that any member was trained on."""
        return np.unique(np.concatenate([member.trained_on for member in self.members]))

    @property
    def needs_dependencies(self) -> bool:
        """Whether any member was trained on dependency trees."""
        return any(member.needs_dependencies for member in self.members)

    def predict(
        self, trees: Trees, nodes: Int[np.ndarray, " chosen"] | None = None
    ) -> Float[np.ndarray, "chosen outputs"]:
        """The mean of the members' `Model.predict`.

        Args:
            trees: The trees to run the members on.
            nodes: The nodes to keep; by default all.

        >>> trees = rntn.parse_trees("(1 (2 not) (3 good))")
        >>> rntn.Ensemble.load("bundled").predict(trees, trees.roots).shape
        (1, 5)
        """
        return np.divide(sum(m.predict(trees, nodes) for m in self.members), len(self.members))

    def probabilities(self, trees: Trees) -> Float[np.ndarray, "nodes classes"]:
        """The mean of the members' probabilities at every node of `trees`.

        >>> rntn.Ensemble.load("bundled").probabilities(rntn.parse_trees("(3 good)")).shape
        (1, 5)
        """
        return np.divide(sum(m.probabilities(trees) for m in self.members), len(self.members))

    def metrics(self, trees: Trees) -> dict[str, float]:
        """The task's metrics of the mean predictions on labelled `trees`.

        >>> rntn.Ensemble.load("bundled").metrics(rntn.parse_trees("(4 superb)"))["fine_root"]
        100.0
        """
        return self.scored(trees)[0]

    def scored(self, trees: Trees) -> tuple[dict[str, float], Float[np.ndarray, "scored outputs"]]:
        """`metrics`, and the predictions for `trees.scored`.

        >>> rntn.Ensemble.load("bundled").scored(rntn.parse_trees("(4 superb)"))[1].shape
        (1, 5)
        """
        known = has_target(self.task.targets(trees))
        nodes = np.union1d(trees.scored, np.flatnonzero(known))
        rows, found = self.predict(trees, nodes), {}
        if known.any():
            found = self.task.metrics(rows[known[nodes]], gold_of(trees, self.task))
        plain = {name: np.asarray(value).item() for name, value in found.items()}
        return plain, rows[nodes.searchsorted(trees.scored)]

    def vectors(self, trees: Trees) -> Float[np.ndarray, "nodes dim"]:
        """The members' vectors for every node of `trees`, side by side.

        >>> rntn.Ensemble.load("bundled", "bundled").vectors(rntn.parse_trees("(3 good)")).shape
        (1, 300)
        """
        return np.hstack([member.vectors(trees) for member in self.members])

    def knows(self, words: Sequence[str]) -> Bool[np.ndarray, " words"]:
        """Whether any member has a vector for each of `words`.

        >>> rntn.Ensemble.load("bundled").knows(["good", "zqxjkly"]).tolist()
        [True, False]
        """
        return np.any([member.knows(words) for member in self.members], axis=0)

    def save(self, folder: Folder) -> None:
        """Write a copy of every member, so that the folder does not depend on their runs.

        Args:
            folder: A new folder, or that of an ensemble to replace.

        >>> rntn.Ensemble.load("bundled", "bundled").save("both")
        >>> len(rntn.Ensemble.load("both").members)
        2
        """
        if any(Path(folder, each, "model.json").exists() for each in (".", "model")):
            raise InputError(f"{folder} holds a model; save the ensemble in another folder")
        # The index goes first and comes back last, so a half-written ensemble cannot be opened.
        Path(folder, ENSEMBLE_INDEX).unlink(missing_ok=True)
        for number, member in enumerate(self.members):
            member.save(Path(folder, f"member-{number}"))
        index = {"format_version": FORMAT_VERSION, "members": len(self.members)}
        write_json(Path(folder, ENSEMBLE_INDEX), index)

    @classmethod
    def load(cls, *folders: Folder) -> "Ensemble":
        """All the models in these folders, with equal weight.

        Args:
            *folders: Each is a saved ensemble, a run, a saved model, or `bundled`.

        >>> len(rntn.Ensemble.load("bundled", "bundled").members)
        2
        """
        return cls([Model.load(each) for folder in folders for each in _member_folders(folder)])


AnyModel = Model | Ensemble
ModelSource = AnyModel | Folder | Sequence[AnyModel | Folder] | None
"""A model, an ensemble, the folder of either, or a list of those; by default the bundled model."""


def load_model(source: ModelSource) -> AnyModel:
    """The one model that a source names, or the ensemble of all of them."""
    members: list[Model] = []
    for each in source if isinstance(source, list | tuple) else [source]:
        is_loaded = isinstance(each, Model | Ensemble)
        loaded: Any = each if is_loaded else Ensemble.load(cast(Folder, each or "bundled"))
        members += loaded.members if isinstance(loaded, Ensemble) else [loaded]
    return members[0] if len(members) == 1 else Ensemble(members)


def _member_folders(folder: Folder) -> list[Folder]:
    if not (path := Path(folder, ENSEMBLE_INDEX)).is_file():
        return [folder]
    match read_json(path):
        case {"format_version": 1, "members": int(count)} if 0 < count < 10_000:
            return [Path(folder, f"member-{number}") for number in range(count)]
    raise InputError(f"{path}: damaged, or written by a later release of rntn")
