"""Finding a composer's class by name, and knowing when its source has changed."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import marshal
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from rntn.errors import InputError
from rntn.models import network
from rntn.models.composer import Composer
from rntn.storage import cache_dir, digest, read_json, write_json

_OURS = "rntn.models."


def find_composer(target: str) -> type[Composer]:
    """Import `module.Class`. The working folder is searched too, so a user's file is found."""
    module, _, name = target.rpartition(".")
    if not target.startswith(_OURS) and str(Path.cwd()) not in sys.path:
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


def source_hash(composer: type[Composer]) -> str:
    """Covers the composer, the fold, and whatever they import from their own projects."""
    return _first_hash(cast(Any, composer))


@cache  # After an edit, a class that is imported already still runs its old code.
def _first_hash(composer: type[Composer]) -> str:
    sources: dict[str, bytes] = {}
    pending = [sys.modules[composer.__module__], network]
    if not hasattr(pending[0], "__file__"):  # typed into a notebook
        methods = filter(inspect.isfunction, vars(composer).values())
        code = (marshal.dumps(inspect.unwrap(method).__code__, 2) for method in methods)
        sources[pending.pop(0).__name__] = b"".join(code)
    while pending:
        if (module := pending.pop()).__name__ not in sources:
            sources[module.__name__] = Path(inspect.getfile(module)).read_bytes()
            pending += _own_imports(module, sources[module.__name__])
    return hashlib.sha256(b"\0".join(sorted(sources.values()))).hexdigest()[:16]


def remember(target: str) -> None:
    """Note that this user chose to run a composer, and where it is, so that its models open."""
    module = sys.modules[target.rpartition(".")[0]]
    if not target.startswith(_OURS) and (file := getattr(module, "__file__", None)):
        root = (
            Path(file).resolve().parents[module.__name__.count(".") + file.endswith("__init__.py")]
        )
        with suppress(OSError):
            write_json(_record(target, source_hash(find_composer(target))), str(root))


def check_trusted(target: str, source: str) -> None:
    """A saved model names its composer. Importing it must be the user's choice, not the file's."""
    module = target.rpartition(".")[0]
    if target.startswith(_OURS) or module in os.environ.get("RNTN_TRUST", "").split(","):
        return
    if module not in sys.modules:
        if not (record := _record(target, source)).is_file():
            raise InputError(
                f"this model needs the composer {target}, which is not part of rntn. If you have "
                f"that code and trust it, import it first, or set RNTN_TRUST={module}"
            )
        sys.path.insert(0, read_json(record))
    if source_hash(find_composer(target)) != source:
        raise InputError(
            f"the source of {target} has changed since this model was trained. To use the model "
            f"with the new code all the same, set RNTN_TRUST={module}"
        )


def _record(target: str, source: str) -> Path:
    return cache_dir() / "composers" / f"{digest([target, source])}.json"


def _own_imports(module: ModuleType, source: bytes) -> Iterator[ModuleType]:
    names = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), module.__package__
            )
            names += [base, *(f"{base}.{alias.name}" for alias in node.names)]
    for name in names:
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        package = name.partition(".")[0]
        installed = "site-packages" in file or file.startswith(sysconfig.get_path("stdlib"))
        own = package == module.__name__.partition(".")[0] or not installed
        if file.endswith(".py") and (name.startswith(_OURS) if package == "rntn" else own):
            yield sys.modules[name]
