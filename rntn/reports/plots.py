"""Plots as SVG text, the same bytes for the same data."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from rntn.reports.grouping import value_text
from rntn.storage import printable

Curve = Mapping[Any, Sequence[float]]
"""For each x, the value in each run."""

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rntn",
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
_LONGEST_LABEL = 60


def curves(lines: Mapping[str, Curve], x_label: str, y_label: str) -> str:
    """A line through each mean, in a band from the lowest run to the highest."""
    with _plot(x_label, y_label, (6, 3.6)) as (axes, svg):
        for name, curve in lines.items():
            xs = sorted(curve)
            means, lows, highs = np.array([[f(curve[x]) for x in xs] for f in (np.mean, min, max)])
            [line] = axes.plot(xs, means, marker="o" if len(xs) < 30 else "", ms=3, label=name)
            axes.fill_between(xs, lows, highs, color=line.get_color(), alpha=0.15, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        axes.legend(
            axes.lines,
            map(_label, lines),
            loc="upper left",
            bbox_to_anchor=(0, -0.18),
            ncols=2 if max(map(len, lines)) < 34 else 1,
            frameon=False,
            fontsize=9,
        )
    return svg.getvalue()


def effect(levels: Curve, x_label: str, y_label: str) -> str:
    """A dot for each run, and a bar at the mean of each level of one setting."""
    scale = len(levels) > 2 and all(type(level) in (int, float) for level in levels)
    xs = list(levels) if scale else list(range(len(levels)))
    with _plot(x_label, y_label, (4, 2.8)) as (axes, svg):
        values = list(levels.values())
        axes.scatter(np.repeat(xs, list(map(len, values))), np.concatenate(values), 14, alpha=0.5)
        axes.scatter(
            xs, list(map(np.mean, values)), 260 if len(xs) < 9 else 40, "black", marker="_"
        )
        if not scale:
            names = [_label(value_text(level)) for level in levels]
            tilt: Any = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 32 else {}
            axes.set_xticks(xs, names, **tilt)
            axes.set_xlim(-0.5, len(xs) - 0.5)
        elif 0 < 10 * min(xs) <= max(xs):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
            if len(xs) < 7:
                axes.set_xticks(xs)
    return svg.getvalue()


@contextmanager
def _plot(
    x_label: str, y_label: str, size: tuple[float, float]
) -> Iterator[tuple[Axes, io.StringIO]]:
    svg = io.StringIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text, so it is the browser that needs the glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(size)
        yield figure.add_subplot(xlabel=_label(x_label), ylabel=y_label), svg
        unstamped = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata=unstamped)


def _label(text: str) -> str:
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
