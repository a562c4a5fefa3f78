"""Knowing when a composer's source has changed."""

import ast
import hashlib
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, cast

from rntn.models import network
from rntn.models.composer import Composer

OURS = "rntn.models."


def source_hash(composer: type[Composer]) -> str:
    """Covers the composer, the fold, and whatever they import from their own projects."""
    return _first_hash(cast(Any, composer))


@cache  # After an edit, a class that is imported already still runs its old code.
def _first_hash(composer: type[Composer]) -> str:
    sources: dict[str, bytes] = {}
    pending = [sys.modules[composer.__module__], network]
    if not hasattr(pending[0], "__file__"):
        notebook = pending.pop(0)
        sources[notebook.__name__] = "\0".join(_typed_in(notebook, composer, set())).encode()
    while pending:
        if (module := pending.pop()).__name__ not in sources:
            sources[module.__name__] = Path(inspect.getfile(module)).read_bytes()
            pending += _own_imports(module, sources[module.__name__])
    return hashlib.sha256(b"\0".join(sorted(sources.values()))).hexdigest()[:16]


def _typed_in(notebook: ModuleType, thing: Any, seen: set[int]) -> Iterator[str]:
    """What stands in for source text in a notebook: code, and the values that it reaches there."""
    thing = inspect.unwrap(thing) if inspect.isfunction(thing) else thing
    parts: list[Any] = []
    if isinstance(thing, CodeType):
        yield f"{thing.co_code!r} {thing.co_names}"
        parts = [*thing.co_consts, *map(vars(notebook).get, thing.co_names)]
    elif isinstance(thing, list | tuple | dict):
        parts = list(thing.items() if isinstance(thing, dict) else thing)
    elif isinstance(thing, int | float | str) or hasattr(thing, "__array__"):
        yield repr(thing)
    elif getattr(thing, "__module__", None) != notebook.__name__:
        yield getattr(thing, "__name__", "")
    elif inspect.isfunction(thing):
        parts = [thing.__code__, thing.__defaults__]
    elif inspect.isclass(thing):
        parts = [*thing.__bases__, *(v for k, v in vars(thing).items() if not k.startswith("__"))]
    if id(thing) not in seen and parts:
        for part in parts:
            yield from _typed_in(notebook, part, seen | {id(thing)})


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
    for name in filter(lambda name: _is_own(name, module), names):
        # The name may be a function's, or that of a module which only a method imports.
        with suppress(ImportError):
            if str(getattr(found := importlib.import_module(name), "__file__", "")).endswith(".py"):
                yield found


def _is_own(name: str, importer: ModuleType) -> bool:
    package = name.partition(".")[0]
    if package == "rntn":
        return name.startswith(OURS)
    if package == importer.__name__.partition(".")[0]:
        return True
    if package in sys.stdlib_module_names or package == "__main__":
        return False
    spec = importlib.util.find_spec(package)
    places = [spec.origin or "", *(spec.submodule_search_locations or ())] if spec else []
    parts = {part for place in places for part in Path(place).parts}
    return bool(parts) and parts.isdisjoint({"site-packages", "dist-packages"})
