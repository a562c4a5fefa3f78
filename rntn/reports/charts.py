"""What a report plots: learning curves, and the effect of each setting."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rntn.errors import InputError
from rntn.reports import cells
from rntn.reports.grouping import VERSIONS, differing, heading, is_choice, overrides, value_text
from rntn.reports.plots import MAX_LINES, Curve, Plot
from rntn.reports.ranking import Ranking
from rntn.reports.systems import System
from rntn.reports.tables import Row

log = logging.getLogger(__name__)

_ONE_SCALE = 3  # Losses share an axis while they are within this factor of each other.
_MAX_PANELS = 3  # For one setting.


class Charts(NamedTuple):
    """Plots, and their data with nothing left out."""

    title: str
    plots: list[Plot]
    rows: list[Row]
    note: str


def learning_curves(rankings: Sequence[Ranking]) -> Charts:
    plots: list[Plot] = []
    rows: list[Row] = []
    note = "The mean of each system's runs, in a band from the lowest to the highest."
    for ranking in rankings:
        scores, losses = {}, {}
        for system in ranking.systems:
            lines = _history(system)
            scores[system] = _curve([(x["epoch"], x["dev"].get(ranking.ranked_by)) for x in lines])
            losses[system] = _curve([(x["epoch"], x.get("loss")) for x in lines])
        shown = [system for system in ranking.systems if system in ranking.ranked[:MAX_LINES]]
        for label, curves, panels in (
            (_axis_label(ranking), scores, [[each for each in shown if scores[each]]]),
            ("training loss", losses, _by_scale({s: losses[s] for s in shown if losses[s]})),
        ):
            for panel in filter(None, panels):
                lines_of = {system.label: curves[system] for system in panel}
                styles = [shown.index(system) for system in panel]
                plots.append(Plot("curves", lines_of, "epoch", label, styles))
            rows += [
                {"system": system.name, "measure": label, "epoch": epoch} | _spread(values)
                for system, curve in curves.items()
                for epoch, values in sorted(curve.items())
            ]
    if any(len(ranking.systems) > MAX_LINES for ranking in rankings):
        note += f" Only the {MAX_LINES} best systems on dev are drawn; curves.csv has them all."
    return Charts("Learning curves", plots, rows, note)


def effects(rankings: Sequence[Ranking], naming: Sequence[str]) -> Charts:
    plots: list[Plot] = []
    rows: list[Row] = []
    notes = [
        "A dot for each run, and a line through the means for each value of the other settings."
    ]
    for ranking in rankings:
        label = _axis_label(ranking)
        for key in (key for key in naming if key not in VERSIONS):
            others = [other for other in naming if other != key]
            kind, lines = "effect", _effect(ranking, key, others)
            if not lines:  # In a random search, no two systems agree in all the other settings.
                kind, lines = "scatter", _effect(ranking, key, list(filter(is_choice, others)))
                notes += ["Where no line is drawn, other settings vary too."] * bool(lines)
            names = list(lines)
            for at in range(0, len(names), MAX_LINES)[:_MAX_PANELS]:
                panel = {name: lines[name] for name in names[at : at + MAX_LINES]}
                plots.append(Plot(kind, panel, heading(key), label))
            if len(names) > MAX_LINES * _MAX_PANELS:
                notes.append("Not all lines are drawn; effects.csv has them all.")
            rows += [
                {"setting": heading(key), "value": x if isinstance(x, float) else value_text(x)}
                | {"others": name, "measure": label}
                | _spread(values)
                for name, line in lines.items()
                for x, values in line.items()
            ]
    return Charts("The effect of each setting", plots, rows, " ".join(dict.fromkeys(notes)))


def _effect(ranking: Ranking, key: str, fixed: Sequence[str]) -> dict[str, Curve]:
    """A line over the values of `key`, for each set of rivals that agree in the `fixed` keys."""
    lines: dict[Any, dict[Any, list[float]]] = defaultdict(lambda: defaultdict(list))
    for system in ranking.systems:
        others = tuple((other, system.settings.get(other)) for other in fixed)
        scores = system.scores("dev", ranking.ranked_by)
        lines[others, system.dev_sets][system.settings.get(key)] += scores
    kept = [(dict(others), line) for (others, _), line in lines.items() if len(line) > 1]
    telling = differing([others for others, _ in kept])
    named: dict[str, Curve] = {}
    for settings, line in kept:
        name = overrides((other, settings[other]) for other in telling)
        named[f"{name} (dev set {len(named) + 1})" if name in named else name] = line
    return named


def _by_scale(losses: Mapping[System, Curve]) -> Iterator[list[System]]:
    """Systems whose losses are of one kind and of about one size."""
    kinds = defaultdict(list)
    sizes = {s: abs(np.median([np.mean(v) for v in curve.values()])) for s, curve in losses.items()}
    for system in sorted(losses, key=sizes.__getitem__):
        kinds[tuple(map(system.settings.get, ("task.name", "data.supervision")))].append(system)
    for systems in kinds.values():
        while systems:
            near = [each for each in systems if sizes[each] <= _ONE_SCALE * sizes[systems[0]]]
            yield [system for system in losses if system in near]
            systems = systems[len(near) :]


def _axis_label(ranking: Ranking) -> str:
    unit = " (%)" * cells.is_percentage(ranking.ranked_by, ranking.systems)
    return f"dev {cells.title(ranking.ranked_by)}{unit}"


def _history(system: Any) -> list[dict[str, Any]]:
    try:
        return [line for run in system.runs for line in run.history]
    except InputError as error:
        log.warning("%s has no learning curve: %s", system.name, error)
        return []


def _curve(points: Sequence[tuple[int, float | None]]) -> Curve:
    curve = defaultdict(list)
    for epoch, value in points:
        if value is not None and math.isfinite(value):
            curve[epoch].append(value)
    return curve


def _spread(values: Sequence[float]) -> Row:
    mean = sum(values) / len(values)
    return {"mean": mean, "lowest": min(values), "highest": max(values), "runs": len(values)}
