"""What a tree model's run depends on: its settings, the content of its inputs, and the code."""

from dataclasses import replace
from typing import Any

from rntn.config.schema import TrainSettings
from rntn.data.dataset import Dataset
from rntn.fingerprint import fingerprint, inherited_fingerprint
from rntn.models import plugins
from rntn.runs.starting import StartingModel
from rntn.settings import in_use
from rntn.storage import digest
from rntn.trees.trees import Trees

_SYNTAX = ("partial", "head", "category", "relation")
_SPLIT_KEYS = {"kfold": ("k", "fold", "seed"), "random": ("dev_share", "seed"), "standard": ()}
_USUAL_PARTS = ("rntn.models.encoders.words.WordEncoder", "rntn.tasks.classify.Classify", None)


def code_of(settings: TrainSettings) -> dict[str, str]:
    """The fingerprints of the engine and of each part that a config can replace.

    Data enters an identity by its content, so the code that reads it need not.
    """
    targets = {
        key: getattr(settings, key).get("_target_") for key in ("model", "encoder", "head", "task")
    }
    targets["optimizer"] = settings.optimizer.target
    parts = {key: plugins.remember(target) for key, target in targets.items() if target}
    bases = {f"{key}_bases": inherited_fingerprint(plugins.find(targets[key])) for key in parts}
    inherited = {key: value for key, value in bases.items() if value}
    return {"engine": fingerprint("rntn.training.trial")} | parts | inherited


def identity_of(
    settings: TrainSettings,
    dataset: Dataset,
    reads_syntax: bool,
    embedding: dict[str, Any],
    init: StartingModel | None,
    code: dict[str, str],
) -> dict[str, Any]:
    """All that the weights depend on, but for the number of epochs, which can be raised later."""
    data, split, train = settings.data, settings.split, in_use(settings.train)
    hashes = {name: _hash(trees, reads_syntax) for name, trees in dataset.splits.items()}
    identity = {
        "model": settings.model,
        "source": digest(code),
        "embedding": embedding,
        "data": hashes | {"classes": list(dataset.class_names), "lowercase": data.lowercase},
        # Two settings may give the same trees. They stay two runs, so that a report has both rows.
        "split": {
            key: getattr(split, key) for key in ("name", "fraction", *_SPLIT_KEYS[split.name])
        }
        | {"shape": data.shape, "labels": data.supervision},
        "init": init and init.hashes,
        "batch_size": train.pop("batch_size"),
        "train": {key: value for key, value in train.items() if key not in ("epochs", "init")},
        "optimizer": in_use(settings.optimizer),
        "regularise": in_use(settings.regularise),
        "seed": settings.seed,
        "data_seed": settings.data_seed,
    }
    for key in ("encoder", "head", "task"):
        part = {k: v for k, v in getattr(settings, key).items() if v is not None and k != "name"}
        if part.get("_target_") not in _USUAL_PARTS or len(part) > 1:
            identity[key] = part
    if schedule := in_use(settings.schedule):  # Its shape depends on the length of the run.
        identity["schedule"] = schedule | {"epochs": settings.train.epochs}
    if data.informal:
        identity["data"] |= {"informal": True}  # type: ignore[operator]
    if init:
        identity["finetune"] = in_use(settings.finetune)
    return identity


def _hash(trees: Trees, reads_syntax: bool) -> str:
    if reads_syntax or not trees.features.keys() & set(_SYNTAX):
        return trees.content_hash
    kept = {name: values for name, values in trees.features.items() if name not in _SYNTAX}
    return replace(trees, features=kept).content_hash
