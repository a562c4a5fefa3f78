"""A report as one HTML page, with no scripts and nothing to fetch."""

import base64
from collections.abc import Sequence

from rntn.reports.charts import Charts
from rntn.reports.plots import to_svg
from rntn.reports.tables import Table, html_text, to_html

_STYLE = """
:root { color-scheme: light dark; --ink: #1c2128; --paper: white; --stripe: #f3f5f7;
  --faint: #57606a; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6e6e6; --paper: #1a1a1a; --stripe: #26282b; --faint: #a8b0b9; }
  img { filter: invert(.9) hue-rotate(180deg); }
}
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 76rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: .5rem; }
h2 { font-size: 1.15rem; margin: 1.8rem 0 .5rem; }
.verdict { font-size: 1.1rem; max-width: 60rem; margin: .5rem 0; }
.scroll { overflow-x: auto; margin-bottom: .6rem; }
table { border-spacing: 0; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .25rem .7rem; text-align: left; background: var(--paper); }
thead th { border-bottom: 2px solid var(--ink); vertical-align: bottom; }
tbody th { font-weight: normal; }
tbody tr:nth-child(even) > * { background: var(--stripe); }
tr > :first-child { position: sticky; left: 0; box-shadow: 1px 0 var(--stripe); }
tbody th span { display: block; width: max-content; max-width: 38vw; overflow-wrap: anywhere; }
.number { text-align: right; }
td.number { white-space: nowrap; }
.note { color: var(--faint); font-size: .9rem; max-width: 60rem; margin: .3rem 0; }
img { max-width: 100%; vertical-align: top; margin-bottom: 1rem; }
"""


def page(name: str, summary: Sequence[str], about: str, body: Sequence[Table | Charts]) -> str:
    verdicts = "".join(f'<p class="verdict">{html_text(line)}</p>\n' for line in summary)
    sections = (to_html(each) if isinstance(each, Table) else _section(each) for each in body)
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,">\n<title>{html_text(name)}: report</title>\n'
        f"<style>{_STYLE}</style>\n<h1>{html_text(name)}</h1>\n{verdicts}"
        f'<p class="note">{html_text(about)}</p>\n{"".join(sections)}</html>\n'
    )


def _section(charts: Charts) -> str:
    images = "".join(
        f'<img alt="{html_text(plot.y_label)} by {html_text(plot.x_label)}" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(to_svg(plot).encode()).decode()}">\n'
        for plot in charts.plots
    )
    note = f'<p class="note">{html_text(charts.note)}</p>\n'
    return f"<h2>{charts.title}</h2>\n{images}{note}" if images else ""
