"""Turning a section of a config into typed settings, with a message for each mistake."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Annotated, Any, cast, get_args, get_type_hints

from annotated_types import Ge, Lt

from rntn.errors import InputError

Config = dict[str, Any]

Seed = Annotated[int, Ge(0), Lt(2**32)]
File = Annotated[str, "file"]
"""A setting that names an input file or folder. Runs save it as an absolute path."""


def in_use(settings: Any) -> Config:
    """The fields of typed settings, less those at their dataclass's default, which means off."""
    off = {
        each.name: each.default_factory() if callable(each.default_factory) else each.default
        for each in dataclasses.fields(settings)
    }
    return {key: value for key, value in vars(settings).items() if value != off[key]}


def dotted(settings: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values of nested mappings, under dotted keys."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


@cache
def file_keys(schema: Any) -> list[str]:
    """The fields of a dataclass that are marked as `File`."""

    def has_file(hint: Any) -> bool:
        return hint == File or any(map(has_file, get_args(hint)))

    return [
        key for key, hint in get_type_hints(schema, include_extras=True).items() if has_file(hint)
    ]


def no_such_key(path: Sequence[str], valid: Sequence[str]) -> str:
    return f"there is no setting {'.'.join(path)!r}; the choices there are {', '.join(valid)}"


def validated[Schema](schema: type[Schema], values: Mapping[str, Any], where: str = "") -> Schema:
    """Build a dataclass from a config, or say what is wrong with every bad key and value."""
    import pydantic  # Opening a model needs this module, but not pydantic's 0.1 s.

    try:
        return _adapter(cast(Any, schema)).validate_python(values, extra="forbid")
    except pydantic.ValidationError as error:
        problems = [_problem(schema, where, each) for each in error.errors()]
        raise InputError("\n".join(dict.fromkeys(problems))) from error


@cache
def _adapter(schema: Any) -> Any:
    import pydantic

    return pydantic.TypeAdapter(schema)


def _problem(schema: Any, where: str, error: Mapping[str, Any]) -> str:
    path, valid = [where] if where else [], []
    for part in error["loc"]:
        owner = next(filter(dataclasses.is_dataclass, (schema, *get_args(schema))), None)
        if owner is None:
            break
        hints = get_type_hints(owner)
        path, valid, schema = [*path, str(part)], list(hints), hints.get(part)
    if error["type"] == "unexpected_keyword_argument":
        return no_such_key(path, valid)
    if error["type"] == "missing":
        return f"{'.'.join(path)} must be set"
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if isinstance(error["input"], Mapping):
        return message
    return f"{'.'.join(path)}={error['input']}: {message}"
