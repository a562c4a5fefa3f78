"""A model on disk: `model.json` describes it, and `weights.safetensors` has its arrays."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
from flax.core import unfreeze
from flax.traverse_util import flatten_dict, unflatten_dict

from rntn import bundled
from rntn.errors import InputError
from rntn.models import plugins
from rntn.models.composer import Composer
from rntn.models.encoders.words import Encoder
from rntn.models.network import TreeModel
from rntn.storage import read_arrays, read_json, write_arrays, write_text
from rntn.tasks.heads import Head
from rntn.tasks.task import Task
from rntn.text.vocabulary import Vocabulary

FORMAT_VERSION = 2
ENSEMBLE_INDEX = "ensemble.json"
_PARTS = ("encoder", "composer", "head", "task")
_ASSETS = "assets/"


def save(
    folder: Path,
    network: TreeModel,
    params: Any,
    task: Task,
    trained_on: np.ndarray,
    needs_dependencies: bool,
    half: bool,
) -> str:
    """Both files carry a hash of the whole, so that neither passes for another model's."""
    if (folder / "model" / "model.json").exists() or (folder / ENSEMBLE_INDEX).exists():
        raise InputError(f"{folder} holds a run or an ensemble; save the model in another folder")
    arrays = {
        name: np.asarray(array, "f2" if half and name.startswith("encoder/tables/") else "f4")
        for name, array in flatten_dict(unfreeze(params["params"]), sep="/").items()
    }
    encoder = network.encoder.pinned()
    arrays |= {_ASSETS + name: array for name, array in encoder.to_arrays().items()}
    parts = encoder, network.composer, network.head, task
    described = dict(zip(_PARTS, map(plugins.described, parts), strict=True))
    targets = [each["_target_"] for each in described.values()]
    vocabulary = network.encoder.vocabulary
    description = {
        "format_version": FORMAT_VERSION,
        **described,
        "sources": {each: plugins.remember(each) for each in targets if each[:5] != "rntn."},
        "outputs": int(network.head.outputs),
        "class_names": list(task.class_names),
        "needs_dependencies": needs_dependencies,
        "lowercase": vocabulary.lowercase,
        "informal": vocabulary.informal,
        "features": dict(vocabulary.features),
        "words": list(vocabulary.forms),
    }
    try:
        content = hashlib.sha256(json.dumps(description).encode())
    except TypeError as error:
        raise InputError(f"a model's fields must be numbers, strings or tuples: {error}") from error
    for name in sorted(arrays):
        content.update(arrays[name].tobytes())
    description = {"id": content.hexdigest()[:16]} | description
    arrays["trained_on"] = trained_on
    write_arrays(folder / "weights.safetensors", arrays, {"id": description["id"]})
    write_text(folder / "model.json", json.dumps(description, ensure_ascii=False) + "\n")
    return str(description["id"])


def load(path: str | os.PathLike[str]) -> tuple[TreeModel, dict[str, Any], Task, np.ndarray, bool]:
    folder = model_folder(path)
    try:
        described, arrays = read_whole(folder)
        if described["format_version"] == 1:
            described, arrays = _from_version_1(described, arrays)
        for part in _PARTS:
            target = described[part]["_target_"]
            plugins.check_chosen(target, described["sources"].get(target, ""))
            if described["format_version"] > 1:  # Version 1's hash covered rntn's files too.
                plugins.check_unchanged(target, described["sources"].get(target, ""))
        vocabulary = Vocabulary(
            described["words"],
            described["lowercase"],
            described["features"],
            bool(described.get("informal")),
        )
        assets = {x[len(_ASSETS) :]: arrays.pop(x) for x in list(arrays) if x.startswith(_ASSETS)}
        network = TreeModel(
            plugins.build(described["encoder"], Encoder, vocabulary=vocabulary).from_arrays(assets),
            plugins.build(described["composer"], Composer),
            plugins.build(described["head"], Head, outputs=described["outputs"]),
        )
        trained_on = arrays.pop("trained_on", np.zeros(0, np.uint64))
        floats = {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}
        params = unflatten_dict(floats, sep="/")
        if max(map(len, params["encoder"]["tables"].values())) != len(vocabulary):
            raise InputError(f"{folder}: model.json and weights.safetensors do not match")
        task = plugins.build(described["task"], Task)
        return (
            network,
            {"params": params},
            task,
            trained_on,
            bool(described.get("needs_dependencies")),
        )
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder}: not a model of rntn, or a damaged one ({error!r})") from error


def read_whole(folder: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """A model's two files, checked against each other and against the run that they are in."""
    described = read_json(folder / "model.json")
    if not isinstance(described, dict) or not isinstance(described.get("format_version"), int):
        raise InputError(f"{folder}: not a model of rntn, or a damaged one")
    if described["format_version"] > FORMAT_VERSION:
        raise InputError(f"{folder}: written by a later release of rntn; upgrade to open it")
    arrays, header = read_arrays(folder / "weights.safetensors")
    if (header or {}).get("id") != described.get("id"):
        raise InputError(f"{folder}: weights.safetensors belongs to another model")
    in_run = folder.name == "model" and (folder.parent / "metrics.json").is_file()
    metrics = read_json(folder.parent / "metrics.json") if in_run else {}
    if metrics.get("status") == "finished" and metrics.get("model") != described.get("id"):
        raise InputError(f"{folder}: not the model that this run trained")
    return described, arrays


def model_folder(path: str | os.PathLike[str]) -> Path:
    path = bundled.MODEL if os.fspath(path) == "bundled" else Path(path).expanduser()
    for folder in (path / "model", path):
        if (folder / "model.json").is_file():
            return folder
    raise InputError(f"{path}: no model here; give the folder of a finished run")


def version_2_name(name: str) -> str:
    """Today's name for a weight of format version 1."""
    first, slash, rest = name.partition("/")
    moved = {"classifier": "head", "projection": "encoder/projection", "tables": "encoder/tables"}
    return moved.get(first, first) + slash + rest


def _from_version_1(described: dict[str, Any], arrays: dict[str, np.ndarray]) -> Any:
    names = described["class_names"]
    if len(arrays["params/classifier/bias"]) != len(names):
        raise KeyError("class_names")
    described = described | {
        "encoder": {"_target_": "rntn.models.encoders.words.WordEncoder"},
        "head": {"_target_": "rntn.tasks.heads.Softmax"},
        "task": {"_target_": "rntn.tasks.classify.Classify", "class_names": names},
        "sources": {described["composer"]["_target_"]: described["source"]},
        "outputs": len(names),
        "features": {},
    }
    renamed = {version_2_name(name.removeprefix("params/")): x for name, x in arrays.items()}
    return described, renamed
