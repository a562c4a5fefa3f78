"""A run of any kind and its folder: naming it, locking it, and recording whose it is."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from rntn.data.settings import DataSettings, Treebank
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import InputError
from rntn.settings import file_keys
from rntn.storage import (
    digest,
    locked,
    read_json,
    write_json,
    write_text,
)
from rntn.training.settings import STATE, LoopSettings

FORMAT_VERSION = 2
OUTPUTS = Path("outputs")
ADVICE = "Give another out=, or overwrite=true to replace it"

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


def write_config(folder: Path, config: Mapping[str, Any]) -> None:
    """Save a config that repeats the run from any working folder."""
    kept = {
        key: value for key, value in config.items() if key not in ("sweep", "search", "continued")
    }
    for group, key, paths in _inputs(config):
        several = isinstance(config[group][key], list | tuple)
        kept[group] = kept[group] | {key: list(map(str, paths)) if several else str(paths[0])}
    kept |= {"out": None, "overwrite": False} | ({"devices": "auto"} if "devices" in kept else {})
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


def _inputs(config: Mapping[str, Any]) -> Iterator[tuple[str, str, list[Any]]]:
    for group, schema in _READ_FILES.items():
        for key in file_keys(schema):
            if (given := config.get(group, {}).get(key)) not in _NOT_FILES:
                names = given if isinstance(given, list | tuple) else [given]
                yield (
                    group,
                    key,
                    [
                        name if name in _NOT_FILES else Path(str(name)).expanduser().resolve()
                        for name in names
                    ],
                )


def _check_apart(config: Mapping[str, Any], folder: Path) -> None:
    """A run must neither replace its own input nor read its own output."""
    for group, key, paths in _inputs(config):
        ours = {(folder / name).resolve() for name in (".", "model", *_RESULTS)}
        given = f"{group}.{key}={config[group][key]}"
        if key in ("corpus", "unlabelled") and any(map(folder.resolve().is_relative_to, paths)):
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
    advice = ADVICE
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
