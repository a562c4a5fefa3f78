"""Drawing plots as SVG text and as PDF, the same bytes for the same data."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from rntn.reports.grouping import value_text
from rntn.storage import printable

Curve = Mapping[Any, Sequence[float]]
"""For each x, the value in each run."""

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rntn",
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "text.parse_math": False,
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}
# Each line has its own marker as well as a colour and a dash, so that it survives grey print.
_MARKERS = "osD^vPX*"
_DASHES = ("-", "--", "-.", ":")
MAX_LINES = len(_MARKERS)
_LONGEST_LABEL = 50


class Plot(NamedTuple):
    kind: str
    """`curves` for means in bands, `effect` for runs and means, or `scatter` for runs alone."""
    lines: Mapping[str, Curve]
    x_label: str
    y_label: str
    styles: Sequence[int] = ()
    """A number for each line, so that a system looks the same in every plot."""


def curves(lines: Mapping[str, Curve], x_label: str, y_label: str) -> str:
    """SVG of a line through each mean, in a band from the lowest run to the highest."""
    return to_svg(Plot("curves", lines, x_label, y_label))


def to_svg(plot: Plot) -> str:
    svg = io.StringIO()
    with _drawn(plot) as figure:
        unstamped = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata=unstamped)
    return svg.getvalue()


def write_pdf(plots: Sequence[Plot], path: Path) -> None:
    """A page for each plot, cropped to it."""
    with _styled(), PdfPages(path, metadata={"CreationDate": None}) as pages:
        for plot in plots:
            with _drawn(plot) as figure:
                pages.savefig(figure, bbox_inches="tight")


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # A name may be in any script. In SVG it stays text, for the browser to find its glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@contextmanager
def _drawn(plot: Plot) -> Iterator[Figure]:
    with _styled():
        figure = Figure((4.8, 3))
        axes = figure.add_subplot(xlabel=_label(plot.x_label), ylabel=_label(plot.y_label))
        place = _x_axis(axes, plot)
        for at, curve in zip(
            plot.styles or range(len(plot.lines)), plot.lines.values(), strict=True
        ):
            _line(axes, plot.kind, {place[x]: values for x, values in curve.items()}, at)
        if any(plot.lines):
            axes.legend(
                axes.lines,
                map(_label, plot.lines),
                loc="upper left",
                bbox_to_anchor=(-0.1, -0.4 if axes.get_xticklabels()[0].get_rotation() else -0.2),
                ncols=max(1, min(4, 56 // (8 + max(map(len, plot.lines))))),
                frameon=False,
                fontsize=9,
                handlelength=3,
            )
        yield figure


def _line(axes: Axes, kind: str, curve: Curve, at: int) -> None:
    xs = sorted(curve)
    means, lows, highs = np.array([[f(curve[x]) for x in xs] for f in (np.mean, min, max)])
    colour, marker = f"C{at}", _MARKERS[at % MAX_LINES]
    dash = "none" if kind == "scatter" else _DASHES[at % len(_DASHES)]
    every = 1 + len(xs) // 12 if kind == "curves" else 1
    axes.plot(xs, means, color=colour, marker=marker, linestyle=dash, ms=4.5, markevery=every)
    if kind == "curves":
        axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)
    else:
        runs = np.array([(x, value) for x in xs for value in curve[x]])
        axes.scatter(runs[:, 0], runs[:, 1], 10, colour, marker=marker, alpha=0.4, linewidths=0)


def _x_axis(axes: Axes, plot: Plot) -> dict[Any, Any]:
    """Set the axis up, and give the place of each x on it."""
    levels = list(dict.fromkeys(x for curve in plot.lines.values() for x in curve))
    numeric = all(type(level) in (int, float) for level in levels)
    if plot.kind == "curves":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    elif not numeric or len(levels) < 3:
        levels = sorted(levels) if numeric else levels
        names = [_label(value_text(level)) for level in levels]
        tilt: Any = {"rotation": 20, "ha": "right"} if sum(map(len, names)) > 36 else {}
        axes.set_xticks(range(len(levels)), names, **tilt)
        axes.set_xlim(-0.3, len(levels) - 0.7)
        return {level: at for at, level in enumerate(levels)}
    elif 0 < 10 * min(levels) <= max(levels):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        if len(levels) < 7 and plot.kind == "effect":
            axes.set_xticks(levels)
    return {level: level for level in levels}


def _label(text: str) -> str:
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}"
