"""One table of text, written for a terminal, Markdown, LaTeX or HTML; and rows as CSV."""

import csv
import html
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rntn.storage import printable

Row = dict[str, Any]

_NUMBER = re.compile(r"[-+<\[(]*\.?\d.*|")
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "†": r"\dag{}", "*": "{*}"}
)


@dataclass(frozen=True)
class Table:
    """Rows that map a heading to a cell's text. A row may leave headings out."""

    title: str
    rows: list[dict[str, str]]
    note: str = ""

    def grid(self) -> list[list[str]]:
        """The headings, then the rows, with no control characters."""
        headings = _headings(self.rows)
        body = [[row.get(heading, "") for heading in headings] for row in self.rows]
        return [[printable(cell) for cell in line] for line in [headings, *body]]

    def numeric(self) -> list[bool]:
        """Which columns hold figures, and so are aligned to the right."""
        columns = zip(*self.grid()[1:], strict=True)
        return [all(map(_NUMBER.fullmatch, column)) for column in columns]


def to_terminal(table: Table) -> str:
    """Aligned plain text. Cells are never wrapped or cut, so that every figure can be read."""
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
    return "\n".join(filter(None, [table.title, *lines, printable(table.note)])) + "\n"


def markdown_text(text: str) -> str:
    # An underscore inside a word starts no emphasis, and settings are full of them.
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def to_markdown(table: Table) -> str:
    grid = [[markdown_text(cell) for cell in line] for line in table.grid()]
    grid.insert(1, ["--:" if right else "---" for right in table.numeric()])
    body = "\n".join(f"| {' | '.join(line)} |" for line in grid)
    return "\n\n".join(filter(None, [f"## {table.title}", body, markdown_text(table.note)])) + "\n"


def to_latex(table: Table) -> str:
    """A `table` float, which needs the booktabs package."""
    head, *body = (
        " & ".join(cell.translate(_LATEX) for cell in line) + r" \\" for line in table.grid()
    )
    columns = "".join("r" if right else "l" for right in table.numeric())
    caption = printable(f"{table.title}. {table.note}").strip().translate(_LATEX)
    lines = [
        r"\begin{table}\centering",
        rf"\begin{{tabular}}{{{columns}}}",
        *[r"\toprule", head, r"\midrule", *body, r"\bottomrule"],
        r"\end{tabular}",
        rf"\caption{{{caption}}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def to_html(table: Table) -> str:
    classes = [' class="number"' if right else "" for right in table.numeric()]

    def line(cells: Sequence[str], tag: str) -> str:
        pairs = zip(cells, classes, strict=True)
        return "<tr>" + "".join(f"<{tag}{c}>{html.escape(x)}</{tag}>" for x, c in pairs) + "</tr>\n"

    head, *body = table.grid()
    return (
        f'<h2>{html.escape(table.title)}</h2>\n<div class="scroll"><table>\n'
        f"<thead>{line(head, 'th')}</thead>\n"
        f"<tbody>{''.join(line(cells, 'td') for cells in body)}</tbody>\n"
        f'</table></div>\n<p class="note">{html.escape(table.note)}</p>\n'
    )


def to_csv(rows: Sequence[Row]) -> str:
    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        # A spreadsheet would run such text as a formula.
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)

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
