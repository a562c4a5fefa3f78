"""A sweep's overrides as its jobs' overrides: Hydra's grid, times seeded draws from ranges."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, cast

from annotated_types import Ge, Le
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import IntervalSweep, Override

from rntn.errors import InputError
from rntn.settings import Seed

MAX_JOBS = 100_000


@dataclass(frozen=True)
class SearchSettings:
    samples: Annotated[int, Ge(0), Le(100_000)]
    seed: Seed
    space: dict[str, Any]


def expand(overrides: Sequence[str], search: SearchSettings | None) -> list[list[str]]:
    """A key's last override wins, and an override wins over the search space."""
    parse = OverridesParser.create().parse_overrides
    given = {each.get_key_element(): each for each in parse(list(overrides))}
    space = parse(list(_flattened(search.space))) if search else []
    drawn = [each for each in space if each.get_key_element() not in given]
    drawn += [given.pop(key) for key in list(given) if given[key].is_interval_sweep()]
    samples: list[list[str]] = [[]]
    if drawn:
        if not (search and search.samples):
            raise InputError("a range needs the number of draws, as in search.samples=20")
        samples = [[_draw(each, search.seed, n) for each in drawn] for n in range(search.samples)]
    grid = [[f"{key}={value}" for value in _values(each)] for key, each in given.items()]
    if (count := len(samples) * math.prod(map(len, grid))) > MAX_JOBS:
        raise InputError(f"this sweep has {count:,} jobs; the limit is {MAX_JOBS:,}")
    return [[*point, *sample] for sample in samples for point in product(*grid)]


def _values(override: Override) -> list[str]:
    if override.is_sweep_override():
        return list(override.sweep_string_iterator())
    return [override.get_value_element_as_str()]


def _draw(override: Override, seed: int, sample: int) -> str:
    """Seeded by key and sample, so that more samples or more keys leave earlier draws alone."""
    key, interval = override.get_key_element(), override.value()
    rng = random.Random(f"{seed} {key} {sample}")
    if not isinstance(interval, IntervalSweep):
        return f"{key}={rng.choice(_values(override))}"
    low, high = cast(tuple[float, float], (interval.start, interval.end))
    if "log" not in interval.tags:
        value = rng.uniform(low, high)
    elif min(low, high) > 0:
        value = math.exp(rng.uniform(math.log(low), math.log(high)))
    else:
        raise InputError(f"{key}: a log range must lie above zero")
    return f"{key}={round(value) if isinstance(low, int) else format(value, '.3g')}"


def _flattened(space: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in space.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}={value}"
