"""A run's folder: its name, its lock and identity, and reading what it holds."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from jaxtyping import Float

from rntn.errors import InputError
from rntn.storage import (
    digest,
    locked,
    read_arrays,
    read_json,
    reading,
    write_arrays,
    write_json,
    write_text,
)
from rntn.trees.ptb import format_trees
from rntn.trees.trees import Trees

if TYPE_CHECKING:
    from rntn.models.model import Model

FORMAT_VERSION = 1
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

_KEYS_OF_FILES = {
    "data": ("train", "dev", "test", "parser"),
    "treebank": ("train", "dev", "test"),
    "embedding": ("path", "corpus", "init", "retrofit"),
    "train": ("init",),
}
_NOT_FILES = (None, "imdb", "bundled", "wordnet", "ppdb", "framenet")


@dataclass(frozen=True)
class Run:
    """The folder of a `train` run."""

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def config(self) -> dict[str, Any]:
        with reading(self.path / "config.yaml") as file:
            try:
                return yaml.safe_load(file)
            except yaml.YAMLError as error:
                raise InputError(f"{self.path / 'config.yaml'}: damaged ({error})") from error

    @cached_property
    def metrics(self) -> dict[str, Any]:
        return read_json(self.path / "metrics.json")

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The settings that the run used, and hashes of its inputs and source."""
        return read_json(self.path / "identity.json")

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        if not (path := self.path / "history.jsonl").exists():
            return []
        with reading(path) as file:
            try:
                return [json.loads(line) for line in file]
            except json.JSONDecodeError as error:
                raise InputError(f"{path}: damaged ({error.msg})") from error

    @cached_property
    def model(self) -> "Model":
        from rntn.models.model import Model

        return Model.load(self.path)

    def predictions(self, split: str) -> tuple[Trees, Float[np.ndarray, "nodes classes"]]:
        """The `dev` or `test` trees with their gold labels, and the model's probabilities."""
        arrays, words = read_arrays(self.path / "predictions" / f"{split}.safetensors")
        probabilities = arrays.pop("probabilities")
        return Trees(words, **arrays), probabilities

    def scored(self, split: str) -> tuple[Trees, Float[np.ndarray, "scored outputs"]]:
        """The `dev` or `test` trees, and the stored prediction for each of `trees.scored`."""
        trees, predictions = self.predictions(split)
        return trees, predictions[trees.scored]


def outputs_are_whole(run: Run) -> bool:
    """Whether a finished run's model and predictions are there, and undamaged."""
    try:
        read_json(run.path / "model" / "model.json")
        read_arrays(run.path / "model" / "weights.safetensors")
        for split in {"dev", "test"}.intersection(run.metrics):
            run.predictions(split)
    except InputError:
        return False
    return True


def write_predictions(
    folder: Path, split: str, gold: Trees, probabilities: Float[np.ndarray, "nodes classes"]
) -> None:
    lines = format_trees(gold.with_labels(probabilities.argmax(1)))
    write_text(folder / "predictions" / f"{split}.txt", "\n".join(lines) + "\n")
    arrays = {name: getattr(gold, name) for name in ("lengths", "labels", "offsets")}
    path = folder / "predictions" / f"{split}.safetensors"
    write_arrays(path, arrays | {"probabilities": probabilities}, list(gold.words))


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    """Save a config that repeats the run from any working folder."""
    kept = {
        key: value for key, value in config.items() if key not in ("sweep", "search", "continued")
    }
    for group, key, path in _inputs(config):
        kept[group] = kept[group] | {key: str(path)}
    kept |= {"out": None, "overwrite": False}
    write_text(folder / "config.yaml", yaml.safe_dump(kept, sort_keys=False, allow_unicode=True))


def folder_for(config: Mapping[str, Any], label: str, identity: Any, suffix: str = "") -> Path:
    """`out` for a lone run that names it; otherwise a folder named after the identity."""
    if not config.get("sweep") and config["out"] is not None:
        folder = Path(str(config["out"])).expanduser()
    else:
        name = re.sub(r"[^\w.-]", "_", label) + f"-{digest(identity)[:10]}{suffix}"
        folder = Path(config.get("sweep") or OUTPUTS) / name
    _check_apart(config, folder)
    return folder


def _inputs(config: Mapping[str, Any]) -> Iterator[tuple[str, str, Path]]:
    for group, keys in _KEYS_OF_FILES.items():
        for key in keys:
            if (name := config.get(group, {}).get(key)) not in _NOT_FILES:
                yield group, key, Path(name).expanduser().resolve()


def _check_apart(config: Mapping[str, Any], folder: Path) -> None:
    """A run must neither replace its own input nor read its own output."""
    ours = {(folder / name).resolve() for name in (".", "model", *_RESULTS)}
    for group, key, path in _inputs(config):
        given = f"{group}.{key}={config[group][key]}"
        if key == "corpus" and folder.resolve().is_relative_to(path):
            raise InputError(f"{folder} would become part of the corpus, {given}; move out=")
        if path in ours:
            raise InputError(f"this run would replace {given}; give another out=")


@contextmanager
def claimed(
    folder: Path, identity: Mapping[str, Any], overwrite: bool, continued: bool = False
) -> Iterator[dict[str, Any] | None]:
    """Lock a folder for a run. What it holds afterwards was made by a run of this identity.

    A `continued` run may differ from the folder's in its code. Then the old identity is yielded.
    """
    with locked(folder):
        record, identity = folder / "identity.json", json.loads(json.dumps(identity))
        earlier = read_json(record) if continued and not overwrite and record.exists() else None
        if earlier and list(_differences(earlier, identity)) == ["source"]:
            write_json(record, identity)
        else:
            earlier = None
        if overwrite or not record.exists() or read_json(record) != identity:
            if not overwrite:
                _refuse_if_used(folder, identity)
            for name in (*_RESULTS, *_NOTES):
                (folder / name).unlink(missing_ok=True)
            write_json(record, identity)
        for pattern in (".partial-*", "model/.partial-*", "predictions/.partial-*"):
            for leftover in folder.glob(pattern):
                leftover.unlink()
        yield earlier


def _refuse_if_used(folder: Path, identity: Mapping[str, Any]) -> None:
    advice = "Give another out=, or overwrite=true to replace it"
    if (record := folder / "identity.json").exists():
        # Of a run that failed before its first epoch there is nothing to lose.
        if any((folder / name).exists() for name in _RESULTS[1:]):
            changed = ", ".join(_differences(read_json(record), identity))
            raise InputError(f"{folder} holds another run, which differs in {changed}. {advice}")
    elif found := [name for name in (*_RESULTS, *_NOTES) if (folder / name).exists()]:
        raise InputError(f"{folder} already has a {found[0]} that this run did not write. {advice}")


def _differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for inner in old | new:
            yield from _differences(old.get(inner), new.get(inner), f"{key}.{inner}".lstrip("."))
    elif old != new:
        yield key
