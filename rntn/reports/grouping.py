"""Which runs are one system, and what varied between the systems."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from rntn.reports.origins import KINDS, Origins, traced, versions
from rntn.reports.systems import System
from rntn.reports.trials import Settings, Trial, repeat_of
from rntn.storage import digest

VERSIONS = tuple(f"{kind}_version" for kind in KINDS)

_PRESETS = ("experiment", "recipe")  # They act only through other settings.
_FOLLOWERS = ("optimizer.name", "schedule.name", "head.name")  # They often come with a preset.
_SHORT_NAME = 3  # With more settings than this, a name gives only the unusual ones.
_LONGEST_LABEL = 48


@dataclass
class _Group:
    settings: Settings
    format: int
    origins: Origins = field(default_factory=dict)
    runs: list[Trial] = field(default_factory=list)


def group_runs(runs: Sequence[Trial]) -> tuple[list[System], list[str]]:
    """The systems, each with all the settings that varied; and the settings that name them."""
    groups = _groups(runs)
    everything = [group.settings for group in groups]
    # A key that an older format lacks is no difference in itself.
    varied, keys_of_format = set(differing(everything, missing_counts=False)), {}
    for version in {group.format for group in groups}:
        alike = [group.settings for group in groups if group.format == version]
        varied.update(differing(alike))
        keys_of_format[version] = set().union(*alike)
    keys = [key for key in dict.fromkeys(k for each in everything for k in each) if key in varied]
    naming = _naming(everything, keys)
    usual = _usual(everything, naming)

    def order(group: _Group) -> list[Any]:
        values = map(group.settings.get, naming)
        return [(0, v) if isinstance(v, int | float) else (1, str(v)) for v in values]

    def system(group: _Group) -> System:
        # A key that only some runs of a format were given is null in the others.
        known = [key for key in naming if key in keys_of_format[group.format]]
        settings = {k: group.settings.get(k) for k in keys if k in group.settings or k in known}
        named = [(k, settings[k]) for k in known if (k, settings[k]) not in usual.items()]
        name = overrides(named or [("model.name", group.settings.get("model.name"))])
        runs = sorted(group.runs, key=lambda run: [(key, v or 0) for key, v in repeat_of(run)])
        return System(name, runs, settings, group.origins)

    systems = [system(group) for group in sorted(groups, key=order)]
    _label(systems)
    return systems, naming


def _groups(runs: Sequence[Trial]) -> list[_Group]:
    groups: dict[str, _Group] = {}
    for run, (settings, origins) in zip(runs, traced(runs), strict=True):
        effective = {key: value for key, value in settings.items() if key not in _PRESETS}
        new = _Group(settings, run.metrics.get("format_version", 1))
        group = groups.setdefault(digest([effective, sorted(origins.values())]), new)
        group.origins |= origins
        group.runs.append(run)
    for kind, key in zip(KINDS, VERSIONS, strict=True):
        numbers = versions([group.origins for group in groups.values()], kind)
        for group, number in zip(groups.values(), numbers, strict=True):
            group.settings[key] = number
    return list(groups.values())


def differing(everything: Sequence[Settings], missing_counts: bool = True) -> list[str]:
    """The keys that have more than one value."""
    return [
        key
        for key in dict.fromkeys(key for settings in everything for key in settings)
        if len({each.get(key) for each in everything if missing_counts or key in each}) > 1
    ]


def is_choice(key: str) -> bool:
    """Whether a setting picks a whole group of others, as `model=rnn` does."""
    return key.endswith(".name") or key in (*_PRESETS, *VERSIONS)


def _naming(everything: Sequence[Settings], varied: Sequence[str]) -> list[str]:
    """The varied settings, less those that only follow a choice."""

    def kinds(keys: Sequence[str]) -> int:
        return len({tuple(map(settings.get, keys)) for settings in everything})

    chosen: list[str] = []
    for key in sorted(
        filter(is_choice, varied), key=lambda k: (k != "model.name", k in _FOLLOWERS)
    ):
        if key not in _FOLLOWERS or kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    return chosen + [key for key in varied if kinds([*chosen, key]) > kinds(chosen)]


def _usual(everything: Sequence[Settings], naming: Sequence[str]) -> Settings:
    """The values that names leave out, since most systems have them."""
    keys = [key for key in naming[1:] if key not in VERSIONS] if len(naming) > _SHORT_NAME else []
    counts = Counter((key, settings.get(key)) for settings in everything for key in keys)
    return {key: value for (key, value), count in counts.items() if 2 * count > len(everything)}


def _label(systems: Sequence[System]) -> None:
    """Shorten paths to their last part. If a name is still too long, number all the systems."""
    labels = []
    for system in systems:
        label = system.name
        for value in system.settings.values():
            for path in value if isinstance(value, tuple) else [value]:
                if isinstance(path, str) and PurePath(path).is_absolute():
                    label = label.replace(path, PurePath(path).name)
        labels.append(label)
    if len(set(labels)) < len(labels) or any(len(label) > _LONGEST_LABEL for label in labels):
        labels = [f"S{number}" for number in range(1, len(labels) + 1)]
    for system, label in zip(systems, labels, strict=True):
        system.label = label


def legend(systems: Sequence[System], naming: Sequence[str]) -> dict[str, str]:
    """All that differs between these systems and that their labels do not say."""
    lines = {system.label: system.name for system in systems if system.label != system.name}
    everything = [system.settings for system in systems]
    varied = differing(everything, missing_counts=False)
    lines["Unless named"] = overrides(
        {
            key: value
            for system in systems
            for key, value in system.settings.items()
            if key in naming and f" {override(key, value)} " not in f" {system.name} "
        }.items()
    )
    followers = [key for key in varied if key not in naming and not key.endswith("._target_")]
    choices = [key for key in differing(everything) if key in naming and is_choice(key)]
    for settings in everything if followers else ():
        choice = overrides((key, settings[key]) for key in choices if key in settings)
        lines[f"With {choice}"] = overrides((k, settings[k]) for k in followers if k in settings)
    return {name: line for name, line in lines.items() if line}


def heading(key: str) -> str:
    """A setting as it is typed: `model` for `model.name`."""
    return key.removesuffix(".name")


def value_text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(value)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def override(key: str, value: Any) -> str:
    # `encoder.name` may name a model on a hub, and not a choice of the group.
    return f"{key if '/' in str(value) else heading(key)}={value_text(value)}"


def overrides(pairs: Iterable[tuple[str, Any]]) -> str:
    return " ".join(override(*pair) for pair in pairs)
