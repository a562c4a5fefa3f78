"""One table of text, written for a terminal, Markdown or HTML; and rows as CSV."""

import csv
import html
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rntn.storage import printable
from rntn.text.spreadsheet import inert

Row = dict[str, Any]

_NUMBER = re.compile(r"[-+<\[(]*\.?\d.*|")


@dataclass(frozen=True)
class Table:
    """Rows that map a heading to a cell's text. A row may leave headings out."""

    title: str
    rows: list[dict[str, str]]
    note: str = ""
    legend: dict[str, str] = field(default_factory=dict)
    """The settings that a row's name, or a part of it, stands for."""
    bold: list[tuple[int, str]] = field(default_factory=list)
    """The row and the heading of each cell that is the best of its column."""

    def grid(self) -> list[list[str]]:
        """The headings, then the rows, with no control characters."""
        headings = _headings(self.rows)
        body = [[row.get(heading, "") for heading in headings] for row in self.rows]
        return [[printable(cell) for cell in line] for line in [headings, *body]]

    def boldness(self) -> list[list[bool]]:
        """Whether each cell of each row is bold."""
        headings, bold = _headings(self.rows), set(self.bold)
        return [[(at, heading) in bold for heading in headings] for at in range(len(self.rows))]

    def numeric(self) -> list[bool]:
        """Which columns hold numbers, and so are aligned to the right."""
        columns = zip(*self.grid()[1:], strict=True)
        return [all(map(_NUMBER.fullmatch, column)) for column in columns]


def to_terminal(table: Table) -> str:
    """Aligned plain text. Cells are never wrapped or cut, so that every number can be read."""
    grid, numeric = table.grid(), table.numeric()
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    grid.insert(1, ["-" * width for width in widths])
    lines = [
        "  ".join(
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        ).rstrip()
        for line in grid
    ]
    notes = [table.note, *(f"  {name}: {text}" for name, text in table.legend.items())]
    return "\n".join(filter(None, [printable(table.title), *lines, *map(printable, notes)])) + "\n"


def markdown_text(text: str) -> str:
    # An underscore inside a word starts no emphasis, and settings are full of them.
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def to_markdown(table: Table) -> str:
    grid = [[markdown_text(cell) for cell in line] for line in table.grid()]
    grid.insert(1, ["--:" if right else "---" for right in table.numeric()])
    body = "\n".join(f"| {' | '.join(line)} |" for line in grid)
    legend = "\n".join(f"- {markdown_text(f'{k}: {text}')}" for k, text in table.legend.items())
    parts = [f"## {markdown_text(table.title)}", body, markdown_text(table.note), legend]
    return "\n\n".join(filter(None, parts)) + "\n"


def to_html(table: Table) -> str:
    classes = [' class="number"' if right else "" for right in table.numeric()]
    head, *body = table.grid()
    heads = (f'<th scope="col"{c}>{html_text(x)}</th>' for x, c in zip(head, classes, strict=True))
    lines = []
    for (name, *cells), (_, *bold) in zip(body, table.boldness(), strict=True):
        texts = (
            f"<td{c}><b>{html_text(x)}</b></td>" if b else f"<td{c}>{html_text(x)}</td>"
            for x, c, b in zip(cells, classes[1:], bold, strict=True)
        )
        row_head = f'<th scope="row"><span>{html_text(name)}</span></th>'
        lines.append(f"<tr>{row_head}{''.join(texts)}</tr>\n")
    legend = "".join(
        f'<p class="note"><b>{html_text(name)}:</b> {html_text(text)}</p>\n'
        for name, text in table.legend.items()
    )
    title = html_text(table.title)
    return (
        f'<h2>{title}</h2>\n<div class="scroll" role="region" tabindex="0" aria-label="{title}">'
        f"<table>\n<thead><tr>{''.join(heads)}</tr></thead>\n<tbody>{''.join(lines)}</tbody>\n"
        f'</table></div>\n<p class="note">{html_text(table.note)}</p>\n{legend}'
    )


def html_text(text: str) -> str:
    return html.escape(printable(text))


def to_csv(rows: Sequence[Row]) -> str:
    def cell(value: Any) -> Any:
        return inert(printable(value)) if isinstance(value, str) else value

    text = io.StringIO()
    headings = _headings(rows)
    lines: list[list[Any]] = [
        headings,
        *([row.get(heading) for heading in headings] for row in rows),
    ]
    csv.writer(text, lineterminator="\n").writerows(map(cell, line) for line in lines)
    return text.getvalue()


def _headings(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(heading for row in rows for heading in row))
