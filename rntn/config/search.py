"""A sweep's overrides as its jobs' overrides: Hydra's grid, times seeded draws from ranges."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated, Any, cast

from annotated_types import Ge, Le
from hydra.core.override_parser.types import IntervalSweep, Override, RangeSweep

from rntn.config.overrides import MAX_JOBS, check_size, quoted
from rntn.errors import InputError
from rntn.settings import Seed, dotted


@dataclass(frozen=True)
class SearchSettings:
    samples: Annotated[int, Ge(0), Le(MAX_JOBS)] = 0
    seed: Seed = 0
    space: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class GridSettings:
    max_batch_size: Annotated[int, Ge(1)] | None = None


@dataclass(frozen=True)
class Interval:
    """A range of numbers to draw from. They are whole if its ends are."""

    low: float
    high: float
    log: bool

    def draw(self, rng: random.Random) -> str:
        if self.log:
            return self.format(math.exp(rng.uniform(math.log(self.low), math.log(self.high))))
        return self.format(rng.uniform(self.low, self.high))

    def format(self, value: float) -> str:
        """Three significant digits, or more in a narrow range, such as 0.999 to 0.9999."""
        if isinstance(self.low, int):
            return str(round(value))
        low, high = sorted((self.low, self.high))
        narrowness = max(abs(low), abs(high)) / (high - low) if high > low else 1
        digits = 3 + max(0, int(math.log10(narrowness)))
        rounded = format(value, f".{digits}g")
        return rounded if low <= float(rounded) <= high else str(min(max(value, low), high))


@dataclass(frozen=True)
class Space:
    """What a sweep varies."""

    grid: dict[str, list[str]]
    """For each key, its overrides. Every combination is a job."""
    drawn: dict[str, Interval | list[str]]
    """For each key, the values to draw from."""
    search: SearchSettings

    @classmethod
    def of(
        cls,
        overrides: Sequence[str],
        search: SearchSettings,
        parse: Callable[[list[str]], list[Override]],
    ) -> "Space":
        """A key's last override wins, and an override wins over the search space."""
        given = {each.key_or_group + f"@{each.package}": each for each in parse(list(overrides))}
        typed = {each.key_or_group for each in given.values()}
        space = parse([quoted(f"{key}={value}") for key, value in dotted(search.space)])
        drawn = [each for each in space if each.key_or_group not in typed]
        drawn += [each for each in given.values() if each.is_interval_sweep()]
        grid = [each for each in given.values() if not each.is_interval_sweep()]
        return cls(
            {each.get_key_element(): _overrides(each) for each in grid},
            {each.get_key_element(): _interval(each) or _values(each) for each in drawn},
            search,
        )

    def jobs(self) -> list[list[str]]:
        """The grid, for each of the seeded draws."""
        if self.drawn and not self.search.samples:
            raise InputError("a range needs the number of draws, as in search.samples=20")
        samples = self.search.samples if self.drawn else 1
        points = self.points(samples)
        draws = ([self._draw(key, sample) for key in self.drawn] for sample in range(samples))
        return [[*point, *draw] for draw in draws for point in points]

    def points(self, repeats: int) -> list[tuple[str, ...]]:
        """The grid's combinations, unless that many of each would be too many jobs."""
        check_size(repeats * math.prod(map(len, self.grid.values())))
        return list(product(*self.grid.values()))

    def _draw(self, key: str, sample: int) -> str:
        """Seeded by key and sample, so that more samples or more keys leave earlier draws alone."""
        rng, values = random.Random(f"{self.search.seed} {key} {sample}"), self.drawn[key]
        return f"{key}={values.draw(rng) if isinstance(values, Interval) else rng.choice(values)}"


def _overrides(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [str(override.input_line)]
    return [f"{override.get_key_element()}={value}" for value in _values(override)]


def _values(override: Override) -> list[str]:
    if not override.is_sweep_override():
        return [override.get_value_element_as_str()]
    if isinstance(sweep := override.value(), RangeSweep):
        start, stop, step = cast(Iterable[float], (sweep.start, sweep.stop, sweep.step))
        if not step or not abs(steps := -((start - stop) // step)) < math.inf:
            raise InputError(f"{override.input_line}: this range has no end")
        check_size(int(steps))
    if not (values := list(override.sweep_string_iterator())):
        raise InputError(f"{override.input_line} gives no values")
    return values


def _interval(override: Override) -> Interval | None:
    if not isinstance(sweep := override.value(), IntervalSweep):
        return None
    low, high = cast(tuple[float, float], (sweep.start, sweep.end))
    if not math.isfinite(high - low):
        raise InputError(f"{override.input_line}: this range has no end")
    if "log" in sweep.tags and min(low, high) <= 0:
        raise InputError(f"{override.get_key_element()}: a log range must lie above zero")
    return Interval(low, high, "log" in sweep.tags)
