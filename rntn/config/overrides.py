"""Hydra's overrides, from what people type and from Python values."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from rntn.errors import InputError
from rntn.settings import dotted

MAX_JOBS = 100_000

_CALL = re.compile(r"(choice|range|interval|glob|tag|sort|shuffle|int|float|str|bool)\(")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^(){}]*[)}])")


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def check_size(jobs: int) -> None:
    """Refuse a sweep of this many jobs. Call it before their overrides are made or parsed."""
    if jobs > MAX_JOBS:
        raise InputError(f"this sweep has at least {jobs:,} jobs; the limit is {MAX_JOBS:,}")


def quoted(override: str) -> str:
    """Quote what Hydra's grammar would refuse bare, such as `reviews (1).csv` or `runs/lr=0.1`."""
    key, equals, values = override.partition("=")
    if not equals or _parsed(override) or _CALL.match(values) or values.startswith(("'", '"', "{")):
        return override
    opening, closing = ("[", "]") if re.fullmatch(r"\[[^][]*\]", values) else ("", "")
    parts = _COMMA_OUTSIDE_BRACKETS.split(values.removeprefix(opening).removesuffix(closing))
    safe = [part if _parsed(f"key={part}") else _in_quotes(part.strip()) for part in parts]
    return f"{key}={opening}{','.join(safe)}{closing}"


def literal(value: Any) -> str:
    """A Python value in Hydra's grammar."""
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays.
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return _in_quotes(os.fspath(value))
    if isinstance(value, Mapping):
        return "{" + ",".join(f"{key}:{literal(each)}" for key, each in value.items()) + "}"
    if isinstance(value, Sequence):
        return f"[{','.join(map(literal, value))}]"
    if value is None or isinstance(value, int | float):
        return "null" if value is None else str(value)
    raise InputError(f"a setting cannot be a {type(value).__name__}: {value!r}")


def from_mapping(
    settings: Mapping[str, Any], options: Callable[[str], Sequence[str]], sweep: bool
) -> list[str]:
    """Overrides for nested or dotted keys. `options` lists a group's options, if it is one.

    A group's section chooses the option of its `name`. With any other name and a `_target_`, it
    stands alone, as a user's own YAML file would.
    """
    overrides = []
    values = dict(dotted(settings))
    for key, value in values.items():
        group, _, inner = key.partition(".")
        if key.startswith(("+", "~")):
            overrides.append(f"{key}={_as_given(value, sweep)}")
        elif options(key):
            overrides += [] if value is None else [f"{key}={_as_given(value, sweep)}"]
        elif inner == "name" and group not in values and value in options(group):
            overrides.append(f"{group}={literal(value)}")
        else:
            chosen = group in values or values.get(f"{group}.name") in options(group)
            overrides += [f"~{group}"] * (inner == "_target_" and not chosen)
            # Spaces and grids have dotted keys of their own, and their sweeps are text.
            swept = sweep and not key.startswith(("search.space.", "hydra."))
            overrides.append(f"++{key}={_as_given(value, swept)}")
    return overrides


def _as_given(value: Any, sweep: bool) -> str:
    if not sweep:
        return literal(value)
    if isinstance(value, range):
        return f"range({value.start},{value.stop},{value.step})"
    if isinstance(value, str):
        override = _parsed(f"key={value}")
        return value if override and override.is_sweep_override() else literal(value)
    if isinstance(value, Sequence) or getattr(value, "ndim", 0) > 0:
        if not len(value):
            raise InputError("a sweep needs at least one value for each setting")
        check_size(len(value))
        return ",".join(map(literal, value))
    return literal(value)


def _in_quotes(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@lru_cache(1024)
def _parsed(override: str) -> Override | None:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException:
        return None
