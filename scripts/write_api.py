"""Write docs/api.md from the docstrings of the public names."""

import inspect
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

import rntn

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
# Each name goes under the first section whose pattern its module matches.
SECTIONS = {
    "Runs and reports": r"runs\.(?!embed|parser)|reports|errors|evaluation\.(?!word)",
    "Networks": r"models\.(network|batching|noise|model$|ensemble)|trees\.batches|text\.vocabulary",
    "Encoders and composers": r"models",
    "Heads, tasks and callbacks": r"tasks|training",
    "Trees and data": r"trees|data",
    "Prediction and parsing": r"prediction|parsing|runs\.parser",
    "Word vectors": r"",
}
_BLOCK = re.compile(r"^(Args|Attributes|Returns|Raises|Yields):\n((?:    .*\n?)+)", re.MULTILINE)
_EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


def page() -> str:
    names: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for name in sorted(rntn.__all__, key=str.lower):
        module = getattr(rntn, name).__module__.removeprefix("rntn.")
        names[next(t for t, pattern in SECTIONS.items() if re.match(pattern, module))].append(name)
    parts = [
        "# API reference",
        "`python scripts/write_api.py` writes this page from the docstrings.",
    ]
    parts.append(
        "\n".join(
            f"- **{title}:** " + ", ".join(f"[{name}](#{name.lower()})" for name in each)
            for title, each in names.items()
        )
    )
    for title, each in names.items():
        parts += [f"## {title}", *(part for name in each for part in _entry(name))]
    return "\n\n".join(parts) + "\n"


def _entry(name: str) -> Iterator[str]:
    thing = getattr(rntn, name)
    yield from (f"### {name}", f"`rntn.{name}{_signature(thing)}`", _markdown(thing.__doc__))
    # A base class that is not public has no entry of its own, so its members are listed here.
    owners = takewhile(
        lambda each: each is thing or each.__name__ not in rntn.__all__,
        getattr(thing, "__mro__", ()),
    )
    for key, member in (item for owner in owners for item in vars(owner).items()):
        function = getattr(member, "__func__", member)
        is_member = callable(function) or hasattr(member, "__get__")
        if is_member and (key[0] != "_" or key == "__call__") and _is_described(function):
            call = _signature(function) if inspect.isfunction(function) else ""
            yield f"**`{name}.{key}{call}`** {_markdown(function.__doc__)}"


def _is_described(member: Any) -> bool:
    """Leaves out what dataclasses, named tuples and Flax add."""
    source = getattr(member, "fget", None) or getattr(member, "func", member)
    return bool(member.__doc__) and str(getattr(source, "__module__", "")).startswith("rntn")


def _signature(thing: Any) -> str:
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        return ""
    hidden = ("self", "cls", *(("parent", "name") if hasattr(thing, "apply") else ()))
    shown = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(thing).parameters.values()
        if each.name not in hidden
    ]
    return re.sub(r"<function .*? at 0x\w+>|<factory>", "…", str(inspect.Signature(shown))).replace(
        "PosixPath", "Path"
    )


def _markdown(docstring: str) -> str:
    def as_list(block: re.Match[str]) -> str:
        items = re.split(r"\n(?=    \S)", block[2].rstrip())
        if block[1] in ("Returns", "Yields"):
            return f"{block[1]}: {' '.join(block[2].split())}\n"
        lines = (re.sub(r"^([\w*]+):", r"`\1`:", " ".join(item.split())) for item in items)
        return "".join(f"- {'Raises ' * (block[1] == 'Raises')}{line}\n" for line in lines)

    text = _BLOCK.sub(as_list, inspect.cleandoc(docstring))
    return _EXAMPLE.sub(r"```pycon\n\g<0>\n```", text).rstrip()


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
