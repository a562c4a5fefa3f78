"""The report as one HTML page, with no scripts and nothing to fetch."""

import base64
import html
import logging
import math
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from rntn.errors import InputError
from rntn.reports import plots
from rntn.reports.cells import title
from rntn.reports.grouping import heading, value_text
from rntn.reports.systems import System
from rntn.reports.tables import Table, to_html

if TYPE_CHECKING:
    from rntn.reports.report import Report

log = logging.getLogger(__name__)

_MAX_CURVES = 10  # One for each colour.
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2128; background: white;
  max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .25rem .7rem; text-align: left; }
th { border-bottom: 2px solid #1c2128; vertical-align: bottom; }
tbody tr:nth-child(even) { background: #f3f5f7; }
.number { text-align: right; }
td.number { white-space: nowrap; }
.note { color: #57606a; font-size: .9rem; max-width: 52rem; }
img { max-width: 100%; vertical-align: top; margin: 0 1rem 1rem 0; }
"""


def page(report: "Report") -> str:
    name = html.escape(report.folder.resolve().name)
    varied = ", ".join(map(heading, report.varied)) or "nothing but seeds or folds"
    summary = (
        f"Systems: {len(report.systems)}. Finished runs: {len(report.runs)}. "
        f"Failed or left out: {len(report.failed)}. What varied: {varied}."
    )
    first, *others = map(to_html, report.tables)
    body = [first, _learning_curves(report), _effects(report), *others, _other_settings(report)]
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,">\n<title>{name}: report</title>\n<style>{_STYLE}</style>\n'
        f"<h1>{name}</h1>\n<p>{html.escape(summary)}</p>\n{''.join(body)}</html>\n"
    )


def _learning_curves(report: "Report") -> str:
    ranked = sorted(report.systems, key=lambda system: -_dev_mean(system, report.ranked_by))
    shown = [system for system in report.systems if system in ranked[:_MAX_CURVES]]
    histories = {system.name: _history(system) for system in shown}
    images = []
    for key, label in (
        (report.ranked_by, f"dev {title(report.ranked_by)} (%)"),
        ("loss", "training loss"),
    ):
        lines = {name: curve for name, lines in histories.items() if (curve := _curve(lines, key))}
        if lines:
            images.append(_image(plots.curves(lines, "epoch", label), f"{label} by epoch"))
    note = "The mean of each system's runs, in a band from the lowest to the highest."
    if len(shown) < len(ranked):
        note += f" Only the {len(shown)} best systems on dev are drawn."
    return _section("Learning curves", images, note)


def _dev_mean(system: System, figure: str) -> float:
    return summary.mean if (summary := system.summary("dev", figure)) else 0.0


def _history(system: Any) -> list[dict[str, Any]]:
    try:
        return [line for run in system.runs for line in run.history]
    except InputError as error:
        log.warning("%s has no learning curve: %s", system.name, error)
        return []


def _curve(history: list[dict[str, Any]], key: str) -> plots.Curve:
    curve = defaultdict(list)
    for line in history:
        value = (line | line["dev"]).get(key)
        if value is not None and math.isfinite(value):
            curve[line["epoch"]].append(value)
    return curve


def _effects(report: "Report") -> str:
    label, images = f"dev {title(report.ranked_by)} (%)", []
    for key in report.varied:
        levels: dict[Any, list[float]] = {}
        for system in report.systems:
            if scores := system.scores("dev", report.ranked_by):
                levels.setdefault(system.settings[key], []).extend(scores)
        if levels:
            svg = plots.effect(levels, heading(key), label)
            images.append(_image(svg, f"{label} by {heading(key)}"))
    note = "A dot for each run, and a bar at their mean, over all values of the other settings."
    return _section("The effect of each setting", images, note)


def _other_settings(report: "Report") -> str:
    keys = [key for system in report.systems[:1] for key in system.settings]
    rows = [
        {"system": system.name}
        | {heading(k): value_text(system.settings[k]) for k in keys if k not in report.varied}
        for system in report.systems
    ]
    table = Table(
        "Settings that came with each choice", rows, "All others were the same throughout."
    )
    return to_html(table) if len(keys) > len(report.varied) else ""


def _image(svg: str, description: str) -> str:
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return f'<img alt="{html.escape(description)}" src="{source}">\n'


def _section(name: str, images: list[str], note: str) -> str:
    return f'<h2>{name}</h2>\n{"".join(images)}<p class="note">{note}</p>\n' if images else ""
