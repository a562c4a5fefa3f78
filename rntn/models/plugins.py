"""Finding a composer's class by name, and importing only those that the user chose."""

import importlib
import importlib.util
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.models.composer import Composer
from rntn.models.source import OURS, source_hash
from rntn.storage import cache_dir, digest, read_json, write_json


def find_composer(target: str) -> type[Composer]:
    """Import `module.Class`. The working folder is searched too, so a user's file is found."""
    module, _, name = target.rpartition(".")
    if not target.startswith(OURS) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot import the composer {target}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Composer)):
        raise InputError(f"{target} is not a subclass of rntn.Composer")
    return found


def build_composer(settings: Mapping[str, Any]) -> Composer:
    """A composer from the `model` section of a config."""
    fields: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value  # A composer must be hashable.
        for key, value in settings.items()
        if key not in ("name", "_target_")
    }
    return find_composer(settings["_target_"])(**fields)


def remember(target: str) -> None:
    """Note that this user chose to run a composer, and where it is, so that its models open."""
    module = sys.modules[target.rpartition(".")[0]]
    if not target.startswith(OURS) and (file := getattr(module, "__file__", None)):
        root = (
            Path(file).resolve().parents[module.__name__.count(".") + file.endswith("__init__.py")]
        )
        with suppress(OSError):
            write_json(_record(target, source_hash(find_composer(target))), str(root))


def check_chosen(target: str, source: str) -> None:
    """A saved run names its composer. Importing it must be the user's choice, not the file's."""
    module = target.rpartition(".")[0]
    if _is_trusted(target) or module in sys.modules:
        return
    if not (record := _record(target, source)).is_file():
        raise InputError(
            f"this model needs the composer {target}, which is not part of rntn. If you have "
            f"that code and trust it, import it first, or set RNTN_TRUST={module}"
        )
    sys.path.insert(0, read_json(record))


def check_trusted(target: str, source: str) -> None:
    """Saved weights need the composer that they were trained with."""
    check_chosen(target, source)
    if not _is_trusted(target) and source_hash(find_composer(target)) != source:
        raise InputError(
            f"the source of {target} has changed since this model was trained. To use the model "
            f"with the new code all the same, set RNTN_TRUST={target.rpartition('.')[0]}"
        )


def _is_trusted(target: str) -> bool:
    trusted = os.environ.get("RNTN_TRUST", "").split(",")
    return target.startswith(OURS) or target.rpartition(".")[0] in trusted


def _record(target: str, source: str) -> Path:
    return cache_dir() / "composers" / f"{digest([target, source])}.json"
