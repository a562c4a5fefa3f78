"""A run's folder: its name, its lock and identity, and reading what it holds."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from jaxtyping import Float, Int

from rntn.data.settings import DataSettings, Treebank
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import InputError
from rntn.settings import file_keys
from rntn.storage import (
    digest,
    file_hash,
    locked,
    read_arrays,
    read_json,
    reading,
    write_arrays,
    write_json,
    write_text,
)
from rntn.training.settings import LoopSettings
from rntn.trees.ptb import format_trees
from rntn.trees.trees import Trees

if TYPE_CHECKING:
    from rntn.models.model import Model

FORMAT_VERSION = 2
OUTPUTS = Path("outputs")
STATE = "state.safetensors"

# All that a run of any kind writes. Nothing else in a folder is ever deleted.
_RESULTS = (
    "metrics.json",
    "scores.json",
    "vectors.txt",
    "parser.safetensors",
    "history.jsonl",
    STATE,
    "model/model.json",
    "model/weights.safetensors",
    *(
        f"predictions/{split}.{kind}"
        for split in ("dev", "test")
        for kind in ("txt", "safetensors")
    ),
)
_NOTES = ("config.yaml", "train.log", "result.json")

_READ_FILES = {
    "data": DataSettings,
    "treebank": Treebank,
    "embedding": EmbeddingSettings,
    "train": LoopSettings,
}
_NOT_FILES = (None, "imdb", "bundled", "wordnet", "ppdb", "framenet")


@dataclass(frozen=True)
class Run:
    """The folder of a `train` run. Its files are read when they are first asked for.

    Args:
        path: The folder.

    >>> run = rntn.train("data=sample", "model=rnn", "train.epochs=1")
    >>> rntn.Run(run.path).metrics["status"], len(run.history)
    ('finished', 1)
    """

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def config(self) -> dict[str, Any]:
        """Every setting."""
        with reading(self.path / "config.yaml") as file:
            try:
                # A report reads hundreds of these, and libyaml is ten times faster.
                return yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            except yaml.YAMLError as error:
                raise InputError(f"{self.path / 'config.yaml'}: damaged ({error})") from error

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The status, the `dev` and `test` metrics, and where they came from."""
        return read_json(self.path / "metrics.json")

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The settings that the run used, and hashes of its inputs and source."""
        return read_json(self.path / "identity.json")

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """A line for each epoch."""
        if not (path := self.path / "history.jsonl").exists():
            return []
        with reading(path) as file:
            try:
                return [json.loads(line) for line in file]
            except json.JSONDecodeError as error:
                raise InputError(f"{path}: damaged ({error.msg})") from error

    @cached_property
    def model(self) -> "Model":
        """The model that was best on dev."""
        from rntn.models.model import Model

        return Model.load(self.path)

    @property
    def score(self) -> float:
        """The dev metric that chose the epoch."""
        select = self.metrics.get("select") or self.config["train"]["select"]
        dev = self.metrics["dev"]
        return dev[select if select in dev else select.replace("fine", "binary")]

    def predictions(self, split: str) -> tuple[Trees, Float[np.ndarray, "nodes outputs"]]:
        """The `dev` or `test` trees with their gold labels, and the prediction for every node."""
        trees, stored = self._stored(split)
        return trees, stored if len(stored) == len(trees.labels) else self.model.predict(trees)

    def scored(self, split: str) -> tuple[Trees, Float[np.ndarray, "scored outputs"]]:
        """As `predictions`, but only for `trees.scored`, so the model is never run."""
        trees, stored = self._stored(split)
        return trees, stored[trees.scored] if len(stored) == len(trees.labels) else stored

    def _stored(self, split: str) -> tuple[Trees, np.ndarray]:
        arrays, header = read_arrays(path := self.path / "predictions" / f"{split}.safetensors")
        is_version_1 = isinstance(header, list)  # It kept the words in the header.
        if self.metrics.get("model") != (None if is_version_1 else (header or {}).get("model")):
            raise InputError(f"{path}: not the predictions of this run")
        predictions = arrays.pop("probabilities")
        return Trees(header, **arrays) if is_version_1 else Trees.from_arrays(arrays), predictions


def outputs_are_whole(run: Run) -> bool:
    """Whether a finished run's model and predictions are there, undamaged, and its own."""
    try:
        if "files" in run.metrics:
            return all(
                file_hash(run.path / k) == known for k, known in run.metrics["files"].items()
            )
        read_json(run.path / "model" / "model.json")  # Format version 1 recorded no hashes.
        read_arrays(run.path / "model" / "weights.safetensors")
        for split in {"dev", "test"}.intersection(run.metrics):
            with reading(run.path / "predictions" / f"{split}.txt") as file:
                if file.read().count("\n") != len(run.predictions(split)[0]):
                    return False
    except InputError:
        return False
    return True


def write_predictions(
    folder: Path,
    split: str,
    gold: Trees,
    predictions: Float[np.ndarray, "scored outputs"],
    labels: Int[np.ndarray, " nodes"] | None,
    model_id: str,
) -> None:
    """The trees with their predicted `labels` as text, or without classes a score for each tree."""
    if labels is None:
        roots = predictions[np.searchsorted(gold.scored, gold.roots)]
        lines = [" ".join(f"{value:.6g}" for value in row) for row in roots.tolist()]
    else:
        shown = {name: values for name, values in gold.features.items() if name != "target"}
        lines = format_trees(replace(gold, features=shown).with_labels(labels))
    write_text(folder / "predictions" / f"{split}.txt", "\n".join(lines) + "\n")
    arrays = gold.to_arrays() | {"probabilities": predictions}
    write_arrays(folder / "predictions" / f"{split}.safetensors", arrays, {"model": model_id})


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    """Save a config that repeats the run from any working folder."""
    kept = {
        key: value for key, value in config.items() if key not in ("sweep", "search", "continued")
    }
    for group, key, paths in _inputs(config):
        several = isinstance(config[group][key], list | tuple)
        kept[group] = kept[group] | {key: list(map(str, paths)) if several else str(paths[0])}
    kept |= {"out": None, "overwrite": False}
    write_text(
        folder / "config.yaml",
        yaml.safe_dump(json.loads(json.dumps(kept)), sort_keys=False, allow_unicode=True),
    )


def folder_for(config: Mapping[str, Any], label: str, identity: Any, suffix: str = "") -> Path:
    """`out` for a lone run that names it; otherwise a folder named after the identity."""
    if not config.get("sweep") and config["out"] is not None:
        folder = Path(str(config["out"])).expanduser()
    else:
        name = re.sub(r"[^\w.-]", "_", label) + f"-{digest(identity)[:10]}{suffix}"
        folder = Path(config.get("sweep") or OUTPUTS) / name
    _check_apart(config, folder)
    return folder


def _inputs(config: Mapping[str, Any]) -> Iterator[tuple[str, str, list[Path]]]:
    for group, schema in _READ_FILES.items():
        for key in file_keys(schema):
            if (given := config.get(group, {}).get(key)) not in _NOT_FILES:
                names = given if isinstance(given, list | tuple) else [given]
                yield group, key, [Path(str(name)).expanduser().resolve() for name in names]


def _check_apart(config: Mapping[str, Any], folder: Path) -> None:
    """A run must neither replace its own input nor read its own output."""
    ours = {(folder / name).resolve() for name in (".", "model", *_RESULTS)}
    for group, key, paths in _inputs(config):
        given = f"{group}.{key}={config[group][key]}"
        if key == "corpus" and any(map(folder.resolve().is_relative_to, paths)):
            raise InputError(f"{folder} would become part of the corpus, {given}; move out=")
        if ours.intersection(paths):
            raise InputError(f"this run would replace {given}; give another out=")


@contextmanager
def claimed(
    folder: Path, identity: Mapping[str, Any], overwrite: bool, continued: bool = False
) -> Iterator[dict[str, Any] | None]:
    """Lock a folder for a run. What it holds afterwards was made by a run of this identity.

    A `continued` run takes over a folder from an earlier release, if only the code differs. Then
    the old identity is yielded, and the record lists the old code under `continued_from`.
    """
    with locked(folder):
        record, earlier = folder / "identity.json", None
        stamped = {**identity, "format_version": FORMAT_VERSION}
        if continued and not overwrite and _can_take_over(folder, identity):
            earlier = read_json(record)
            write_json(record, stamped | {"continued_from": [earlier["source"]]})
        elif overwrite or not holds(folder, identity):
            if not overwrite:
                _refuse_if_used(folder, identity)
            for name in (*_RESULTS, *_NOTES):
                (folder / name).unlink(missing_ok=True)
            write_json(record, stamped)
        for pattern in (".partial-*", "model/.partial-*", "predictions/.partial-*"):
            for leftover in list(folder.glob(pattern)):
                shutil.rmtree(leftover) if leftover.is_dir() else leftover.unlink()
        yield earlier


def holds(folder: Path, identity: Mapping[str, Any]) -> bool:
    """Whether a run of this identity has claimed the folder."""
    return (folder / "identity.json").exists() and not _changes(folder, identity)


def _changes(folder: Path, identity: Mapping[str, Any]) -> list[str]:
    changed = _differences(read_json(folder / "identity.json"), json.loads(json.dumps(identity)))
    return [key for key in changed if key not in ("format_version", "continued_from")]


def _can_take_over(folder: Path, identity: Mapping[str, Any]) -> bool:
    if not (record := folder / "identity.json").exists():
        return False
    # Format version 1 had no settings for fine-tuning.
    only_code = set(_changes(folder, identity)) <= {"source", "embedding.source", "finetune"}
    return only_code and read_json(record).get("format_version", 1) < FORMAT_VERSION


def _refuse_if_used(folder: Path, identity: Mapping[str, Any]) -> None:
    advice = "Give another out=, or overwrite=true to replace it"
    if _can_take_over(folder, identity):
        advice = f"An earlier release wrote it: continue it with --config-path {folder}. {advice}"
    if (folder / "identity.json").exists():
        # A run that failed before its first epoch has nothing to lose.
        if any((folder / name).exists() for name in _RESULTS[1:]):
            changed = ", ".join(_changes(folder, identity))
            raise InputError(f"{folder} holds another run, which differs in {changed}. {advice}")
    elif found := [name for name in (*_RESULTS, *_NOTES) if (folder / name).exists()]:
        raise InputError(f"{folder} already has a {found[0]} that this run did not write. {advice}")


def _differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _differences(old.get(inner), new.get(inner), f"{key}.{inner}".lstrip("."))
    elif old != new:
        yield key
