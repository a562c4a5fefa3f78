"""The folder of a vectors or parser run: made once, checked by hashes, and replaced safely."""

import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.runs.claiming import claimed, holds, write_config
from rntn.settings import Config
from rntn.storage import digest, file_hash, read_json, write_json
from rntn.training.settings import STATE

log = logging.getLogger(__name__)

RECORD = "result.json"
_STAGE = ".overwrite"


@dataclass(frozen=True)
class Outputs:
    """The files that a run makes."""

    names: Sequence[str]
    identity: Mapping[str, Any]
    make: Callable[[Path], None]
    """Writes them to a folder, resuming from the state that is there."""
    check: Callable[[Path], None]
    """Reads them, and raises `InputError` for damage. Format 1 recorded no hashes."""


def produce(outputs: Outputs, folder: Path, config: Config) -> None:
    """Finish the run in `folder`. Under `overwrite`, its old result stays until the new is made."""
    if not (config["overwrite"] and any(folder.glob("[!.]*"))):
        _finish(outputs, folder, config, config["overwrite"])
        return
    stage = folder / _STAGE
    # A replacement that was killed resumes, like any other run.
    resumable = holds(stage, outputs.identity)
    try:
        _finish(outputs, stage, config | {"continued": False}, not resumable)
    except InputError:
        shutil.rmtree(stage, ignore_errors=True)
        raise
    with claimed(folder, outputs.identity, True):
        for name in (*outputs.names, "config.yaml", "history.jsonl", RECORD):
            (stage / name).replace(folder / name)
    shutil.rmtree(stage, ignore_errors=True)


def check_hash(path: Path) -> None:
    """Refuse a file in a run's folder if it is not the one that the run wrote."""
    if (record := path.with_name(RECORD)).exists():
        wanted = _read_record(record).get("sha256", {}).get(path.name)
        if wanted not in (None, file_hash(path)):
            raise InputError(f"{path}: damaged, or not the file that this run wrote")


def _finish(outputs: Outputs, folder: Path, config: Config, overwrite: bool) -> None:
    with claimed(folder, outputs.identity, overwrite, config.get("continued", False)):
        old = _read_record(folder / RECORD) if (folder / RECORD).exists() else {}
        record: dict[str, Any] = {"identity": digest(outputs.identity)}
        if _is_finished(outputs, folder, old):
            log.info("%s is finished already", folder)
        else:
            write_config(folder, config)
            write_json(folder / RECORD, record)
            outputs.make(folder)
        record["sha256"] = {name: file_hash(folder / name) for name in outputs.names}
        if record != old:
            write_json(folder / RECORD, record)
        (folder / STATE).unlink(missing_ok=True)


def _is_finished(outputs: Outputs, folder: Path, record: Mapping[str, Any]) -> bool:
    if not all((folder / name).exists() for name in outputs.names):
        return False
    try:
        if not record:
            outputs.check(folder)
            return True
        if "sha256" not in record or record.get("identity") != digest(outputs.identity):
            return False
        for name in outputs.names:
            check_hash(folder / name)
    except InputError as error:
        log.warning("%s; making it again", error)
        return False
    return True


def _read_record(path: Path) -> dict[str, Any]:
    try:
        record = read_json(path)
    except InputError:
        record = None
    return record if isinstance(record, dict) else {"damaged": True}
