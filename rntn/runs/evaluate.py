"""`rntn.evaluate`: a trained model's scores on labelled trees."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Int

from rntn.errors import InputError
from rntn.runs.folder import Run
from rntn.storage import read_json
from rntn.tasks.accuracy import accuracies, accuracy_by_length, confusion_matrix
from rntn.text.labels import is_scale
from rntn.trees.ptb import read_trees
from rntn.trees.trees import Trees


@dataclass(frozen=True)
class Evaluation:
    source: str
    """`test`, `dev`, or what was given."""
    class_names: list[str]
    accuracies: dict[str, float]
    confusion: Int[np.ndarray, "gold predicted"]
    by_length: dict[int, tuple[float, int]]
    """For each phrase length: the percentage right, and the number of phrases."""


def evaluate(
    run: str | os.PathLike[str], trees: Trees | str | os.PathLike[str] | None = None
) -> Evaluation:
    """Score a run on trees or a PTB file; by default on its own test set, or else its dev set."""
    if trees is None:
        folder = Run(Path(run))
        if "dev" not in folder.metrics:
            status = folder.metrics["status"]
            raise InputError(f"{folder.path} is not a finished run: its status is {status}")
        source = "test" if "test" in folder.metrics else "dev"
        gold, probabilities = folder.predictions(source)
        names = read_json(folder.path / "model" / "model.json")["class_names"]
    else:
        from rntn.models.model import Model

        model, source = Model.load(Path(run)), str(trees)
        names = list(model.class_names)
        gold = trees if isinstance(trees, Trees) else read_trees(Path(trees), len(names))
        if gold.labels.max() >= len(names):
            raise InputError(f"the label {gold.labels.max()} is beyond the model's classes")
        probabilities = model.probabilities(gold)
    if not (figures := accuracies(gold, probabilities, is_scale(names))):
        raise InputError(f"{source}: no node has a label; `rntn predict --trees` gives them one")
    breakdowns = confusion_matrix(gold, probabilities), accuracy_by_length(gold, probabilities)
    return Evaluation(source, names, figures, *breakdowns)
