"""What a report reads of a run: its settings, its metrics and its predictions."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from jaxtyping import Float

from rntn.errors import InputError
from rntn.reports.answers import recomputed
from rntn.settings import dotted
from rntn.trees.trees import Trees

Predictions = tuple[Trees, Float[np.ndarray, "rows outputs"]]
Settings = dict[str, Any]

_NO_EFFECT = ("out", "overwrite", "devices", "search", "sweep", "continued", "logger")


class Trial(Protocol):
    """A run, a linear baseline or an ensemble."""

    @property
    def config(self) -> dict[str, Any]: ...

    @property
    def metrics(self) -> dict[str, Any]: ...

    @property
    def identity(self) -> dict[str, Any]: ...

    def predictions(self, split: str) -> Predictions: ...

    def scored(self, split: str) -> Predictions: ...


@dataclass(frozen=True)
class Predicted:
    """A trial that is nothing but its predictions, for every node or for the scored ones."""

    splits: dict[str, Predictions]
    config: dict[str, Any]
    metrics: dict[str, Any]

    @classmethod
    def of(
        cls, splits: dict[str, Predictions], config: Any, scale: bool = True, **notes: Any
    ) -> "Predicted":
        """The trial with these predictions, and the metrics that follow from them."""
        made = cls(splits, config, notes)
        made.metrics.update({split: recomputed(*made.scored(split), scale) for split in splits})
        return made

    @property
    def identity(self) -> dict[str, Any]:
        return self.config

    def predictions(self, split: str) -> Predictions:
        return self.splits[split]

    def scored(self, split: str) -> Predictions:
        trees, rows = self.splits[split]
        return trees, rows[trees.scored] if len(rows) == len(trees.labels) else rows


def flattened(config: dict[str, Any]) -> Settings:
    """`{"model": {"dim": 25}}` as `{"model.dim": 25}`. A list becomes a tuple, to be hashable."""
    return {k: tuple(map(str, v)) if isinstance(v, list) else v for k, v in dotted(config)}


def is_repeat(key: str) -> bool:
    """Whether runs that differ only in this setting are repeats of one system."""
    return key.rpartition(".")[2] == "seed" or key == "split.fold"


def repeat_of(run: Trial) -> tuple[tuple[str, Any], ...]:
    """The run's seeds and its fold."""
    return tuple(sorted(item for item in flattened(run.config).items() if is_repeat(item[0])))


def identity_of(run: Trial) -> dict[str, Any]:
    """A run that has lost its identity.json can still be reported from its other files."""
    with suppress(InputError):
        if isinstance(run.identity, dict):
            return run.identity
    return {}


def settings_of(run: Trial) -> Settings:
    """The settings that the run read, other than its seeds and its fold."""
    flat = flattened(run.config)
    unread = {"split.dev_share" if flat.get("split.name") == "kfold" else "split.k"}
    if flat.get("data.name") != "files":
        unread |= {"data.train", "data.dev", "data.test"}
    if not flat.get("data.teacher"):
        unread |= {"data.gold_share"}
    if not flat.get("data.unlabelled"):
        unread |= {"data.unlabelled_words"}
    if not flat.get("train.init"):
        unread |= {key for key in flat if key.startswith("finetune.")}
    if used := identity_of(run).get("embedding"):
        unread |= {f"embedding.{key}" for key in run.config.get("embedding", {}) if key not in used}
    return {
        key: value
        for key, value in flat.items()
        if key not in unread and key.partition(".")[0] not in _NO_EFFECT and not is_repeat(key)
    }


def folds_of(runs: Iterable[Trial]) -> list[tuple[Any, Any]]:
    """Each run's split seed and fold. Runs on the very same trees are in one fold."""
    first: dict[str, tuple[Any, Any]] = {}
    folds = []
    for run in runs:
        split, hashes = run.config.get("split", {}), run.metrics.get("data")
        fold = split.get("seed", 0), split.get("fold", 0)
        folds.append(first.setdefault(str(hashes), fold) if hashes else fold)
    return folds


def held_out_ratio(run: Trial) -> float:
    """The size of a dev set that the run cut for itself, divided by that of the training set."""
    split = run.config.get("split", {})
    share = 1 / split["k"] if split.get("name") == "kfold" else split.get("dev_share", 0.2)
    return float(share / (1 - share))
