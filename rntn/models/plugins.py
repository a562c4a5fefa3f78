"""Encoders, composers, heads, tasks, optimisers and callbacks by name.

A saved file can name any module, so nothing is imported for one unless the user chose that code.
"""

import dataclasses
import importlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rntn.errors import InputError
from rntn.fingerprint import fingerprint_of, import_root
from rntn.settings import Config, validated
from rntn.storage import cache_dir, digest, read_json, write_json

_OURS = re.compile(
    r"rntn\.([A-Z]\w*|(models|tasks)\.[\w.]+|training\.callbacks\.\w+|training\.optimizers\.\w+)"
    r"|optax\.(contrib\.)?[a-z]\w*"
)
# Flax's own fields, and those that training fills in from the data.
_NOT_SETTINGS = ("parent", "name", "vocabulary", "outputs", "assets")


def find(target: str, base: type | None = None) -> Any:
    """Import `module.name`. The working folder is searched too, so a user's file is found."""
    module, _, name = target.rpartition(".")
    if not _OURS.fullmatch(target) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        reason = "its code is in a script, not in a module" if module == "__main__" else error
        raise InputError(f"cannot import {target}: {reason}") from error
    if base and not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{target} is not a subclass of rntn.{base.__name__}")
    return found


def checked(section: Config, base: type, group: str) -> Config:
    """A section of a config, with its keys and values checked against its class's fields."""
    if "_target_" not in section:
        raise InputError(f"{group}._target_ must name a class, as in my_file.My{base.__name__}")
    found = find(target := str(section["_target_"]), base)
    given = _fields(section)
    values = vars(validated(_schema(found), given, group))
    kept = {key: value for key, value in values.items() if key in (*given, "reconstruction")}
    return {"name": str(section.get("name", found.__name__.lower())), "_target_": target} | kept


@cache
def _schema(found: Any) -> Any:
    fields = [
        (
            each.name,
            each.type,
            dataclasses.field(default=each.default, default_factory=each.default_factory),
        )
        for each in _settings(found)
    ]
    namespace = {"__module__": found.__module__}
    return dataclasses.make_dataclass(found.__name__, fields, kw_only=True, namespace=namespace)


def _settings(part: Any) -> list[dataclasses.Field[Any]]:
    others = *_NOT_SETTINGS, getattr(part, "named_by", None)
    return [each for each in dataclasses.fields(part) if each.name not in others]


def build[Part](section: Mapping[str, Any], base: type[Part], **from_data: Any) -> Part:
    """The object that a section of a config, or of a saved model, describes."""
    found = find(section["_target_"], base)
    if field := getattr(found, "named_by", None):
        from_data[field] = section["name"]
    return found(**_hashable(_fields(section)), **from_data)


def described(part: Any) -> Config:
    """The inverse of `build`."""
    kind, values = type(part), {each.name: getattr(part, each.name) for each in _settings(part)}
    # A function, such as an activation, cannot be saved. As a default it need not be.
    fields = {k: v for k, v in values.items() if not (callable(v) and v is getattr(kind, k, None))}
    named_by = getattr(part, "named_by", None)
    return {
        "name": getattr(part, named_by) if named_by else kind.__name__.lower(),
        "_target_": f"{kind.__module__}.{kind.__name__}",
    } | _plain(fields)


def source_of(target: str) -> str:
    """The fingerprint of a target's code."""
    return target if target.startswith("optax.") else fingerprint_of(find(target))


def remember(target: str, source: str | None = None) -> str:
    """Note that this user chose to run a target, and where it is.

    The note is filed under `source`, by default the target's fingerprint, which is returned.
    """
    source, module = source or source_of(target), sys.modules[target.rpartition(".")[0]]
    is_importable = getattr(module, "__file__", None) and module.__name__ != "__main__"
    if is_importable and not _OURS.fullmatch(target) and not _record(target, source).exists():
        with suppress(OSError):
            write_json(_record(target, source), str(import_root(module)))
    return source


def check_chosen(target: str, source: str, is_class: bool = True) -> None:
    """Refuse to import a target that a saved file names, unless the user chose it."""
    module = target.rpartition(".")[0]
    # A class is checked against its base before it is used. A function could be `os.system`.
    if _is_trusted(target) or (is_class and module in sys.modules):
        return
    if not (record := _record(target, source)).is_file():
        advice = "import it first, or " * is_class + f"set RNTN_TRUST={module}"
        raise InputError(
            f"this needs {target}, which is not part of rntn. If you have that code and trust it, "
            + advice
        )
    sys.path.insert(0, read_json(record))


def check_chosen_by(config: Config, metrics: Config) -> None:
    """`check_chosen` for every `_target_` in a saved run's config."""
    for group, target in _targets(config):
        source: Any = (metrics.get("code") or {}).get(group, metrics.get("source", ""))
        check_chosen(target, source, is_class=group != "optimizer")


def check_unchanged(target: str, source: str) -> None:
    """Saved weights need the code that they were trained with."""
    if not _is_trusted(target) and source_of(target) != source:
        raise InputError(
            f"the source of {target} has changed since this model was trained. To use the model "
            f"with the new code all the same, set RNTN_TRUST={target.rpartition('.')[0]}"
        )


def _targets(node: Any, group: str = "") -> Iterator[tuple[str, str]]:
    items = enumerate(node) if isinstance(node, list) else ()
    for key, value in node.items() if isinstance(node, Mapping) else items:
        if key == "_target_" and value is not None:
            yield group, str(value)
        yield from _targets(value, group or str(key))


def _fields(section: Mapping[str, Any]) -> Config:
    return {key: value for key, value in section.items() if key not in ("name", "_target_")}


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _hashable(each) for key, each in value.items()}
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def _plain(value: Any) -> Any:
    """Flax freezes a module's dicts, and NumPy has numbers of its own. JSON takes neither."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return value.item() if isinstance(value, np.generic) else value


def _is_trusted(target: str) -> bool:
    trusted = os.environ.get("RNTN_TRUST", "").split(",")
    return bool(_OURS.fullmatch(target)) or target.rpartition(".")[0] in filter(None, trusted)


def _record(target: str, source: str) -> Path:
    return cache_dir() / "composers" / f"{digest([target, source])}.json"
