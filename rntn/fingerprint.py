"""A fingerprint of the code that decides a result.

It hashes syntax trees, so comments, docstrings and layout do not count. It follows imports within
a project and stops at installed libraries, wherever those are installed.
"""

import ast
import dis
import importlib.util
import inspect
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from rntn.storage import digest

_PACKAGE = Path(__file__).parent
# These parts of rntn move data and report on it, and decide no result.
_PLUMBING = {"cache", "downloads", "errors", "fingerprint", "progress", "settings", "storage"}


@cache
def fingerprint(*modules: str) -> str:
    """Of the named modules of rntn and all that they import from it. Nothing is imported."""
    return digest(sorted(_closure(modules, _PACKAGE.parent, ours=True)))


@cache  # A class that is imported already keeps running its old code after an edit.
def fingerprint_of(thing: Any) -> str:
    """Of a class or function, with its bases. For a user's class, rntn's code is left out."""
    if _is_ours(thing):
        return fingerprint(thing.__module__)
    hashes: set[str] = set()
    for each in inspect.getmro(thing) if inspect.isclass(thing) else [thing]:
        module = sys.modules[each.__module__]
        package = module.__name__.partition(".")[0]
        is_library = package != "__main__" and _root_of(package) is None
        if _is_ours(each) or (is_library and each is not thing):
            continue
        if file := getattr(module, "__file__", None):
            hashes |= _closure([module.__name__], import_root(module), False, Path(file))
        else:
            hashes.add(digest(list(_typed_in(module, each, set()))))
    return digest(sorted(hashes))


def inherited_fingerprint(thing: Any) -> str | None:
    """Of the code that a user's class inherits from rntn, which `fingerprint_of` leaves out."""
    bases = [] if _is_ours(thing) else getattr(thing, "__mro__", [])
    return (
        fingerprint(*modules) if (modules := [b.__module__ for b in bases if _is_ours(b)]) else None
    )


def import_root(module: ModuleType) -> Path:
    """The folder on `sys.path` from which a module was imported."""
    file = Path(str(module.__file__)).resolve()
    return file.parents[module.__name__.count(".") + (file.name == "__init__.py")]


def _is_ours(thing: Any) -> bool:
    return thing.__module__.partition(".")[0] == "rntn"


def _closure(names: Iterable[str], root: Path, ours: bool, first: Path | None = None) -> set[str]:
    """The hashes of modules under `root`, and of the project's modules that they import."""
    pending, hashes = list(names), {}
    own = pending[0].partition(".")[0]
    while pending:
        package, *parts = (name := pending.pop()).split(".")
        if (package == "rntn") != ours or (ours and (not parts or parts[0] in _PLUMBING)):
            continue
        if (folder := root if package == own else _root_of(package)) is None:
            continue
        stem = folder.joinpath(package, *parts)
        files = [first] if first else [stem.with_suffix(".py"), stem / "__init__.py"]
        first = None
        # The name may be that of a function, which has no file.
        if (file := next(filter(Path.is_file, files), None)) and file not in hashes:
            hashes[file], imported = _read(file.read_bytes(), name, file.name == "__init__.py")
            pending += imported
    return set(hashes.values())


@cache
def _read(source: bytes, name: str, is_package: bool) -> tuple[str, list[str]]:
    """A module's hash, and the names that it imports."""
    imported: list[str] = []

    def plain(node: Any) -> Any:
        # Empty fields are left out, since each version of Python adds some.
        if isinstance(node, list):
            return [plain(each) for each in node if not _is_remark(each)]
        if not isinstance(node, ast.AST):
            return repr(node)
        if isinstance(node, ast.Import):
            imported.extend(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = name.split(".")
            above = parts[: len(parts) + is_package - node.level] if node.level else []
            base = ".".join(filter(None, [*above, node.module]))
            imported.extend([base, *(f"{base}.{alias.name}" for alias in node.names)])
        fields = ((k, plain(v)) for k, v in ast.iter_fields(node) if v is not None)
        return [type(node).__name__, *(field for field in fields if field[1])]

    return digest(plain(ast.parse(source))), [each for each in imported if each[:1].strip(".")]


def _is_remark(node: Any) -> bool:
    """A docstring, or any other statement that does nothing."""
    bare = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return bare or isinstance(node, ast.Pass)


def _root_of(package: str) -> Path | None:
    """The folder that holds a top-level package of the user's. None for a library."""
    if package in sys.stdlib_module_names or package == "__main__":
        return None
    if package in sys.modules and sys.modules[package].__spec__ is None:
        return Path()  # A notebook.
    if (spec := importlib.util.find_spec(package)) is None:
        return None
    root = Path(next(iter(spec.submodule_search_locations or [spec.origin or ""]))).parent
    if {"site-packages", "dist-packages"}.intersection(root.parts):
        return None
    # `pip install --target` puts a library anywhere, beside the record of its files.
    records = (file.read_text("utf-8") for file in root.glob("*.dist-info/RECORD"))
    starts = f"{package}/", f"{package}.py,"
    installed = any(line.startswith(starts) for text in records for line in text.splitlines())
    return None if installed else root


def _typed_in(notebook: ModuleType, thing: Any, seen: set[int]) -> Iterator[str]:
    """A notebook has no source file. This gives the bytecode, and the values that it uses."""
    thing = inspect.unwrap(thing) if inspect.isfunction(thing) else thing
    parts: list[Any] = []
    if isinstance(thing, CodeType):
        steps = list(dis.get_instructions(thing))
        yield " ".join(step.opname for step in steps)
        parts = [*(step.argval for step in steps), *map(vars(notebook).get, thing.co_names)]
    elif isinstance(thing, list | tuple | dict):
        parts = list(thing.items() if isinstance(thing, dict) else thing)
    elif isinstance(thing, int | float | str) or hasattr(thing, "__array__"):
        yield repr(thing)
    elif getattr(thing, "__module__", None) != notebook.__name__:
        yield getattr(thing, "__name__", "")
    elif inspect.isfunction(thing):
        parts = [thing.__code__, thing.__defaults__]
    elif inspect.isclass(thing):
        members = vars(thing).items()
        parts = [*thing.__bases__, *(v for k, v in members if k == "__call__" or k[:2] != "__")]
    if id(thing) not in seen:
        for part in parts:
            yield from _typed_in(notebook, part, seen | {id(thing)})
