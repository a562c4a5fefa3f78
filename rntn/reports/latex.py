"""A table as LaTeX that pdflatex compiles with the booktabs package alone."""

import math
import re
import unicodedata

from rntn.reports.tables import Table
from rntn.storage import printable

_PAGE = 32  # Lines. A float cannot run over a page, so a longer table is cut into several.
_LINE = 110  # Characters of the legend, in its small type, that take the room of a row.
_SYMBOLS = (
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}
    | {"±": r"$\pm$", "†": r"\dag{}", "*": "{*}", "`": r"\`{}", '"': r"\texttt{\char34}"}
    | {"’": "'", "–": r"\textendash{}", "—": r"\textemdash{}", "…": r"\dots{}", "−": "$-$"}
    | {
        c: rf"\{name}{{}}"
        for c, name in zip(
            "ßæÆœŒøØłŁ", ["ss", "ae", "AE", "oe", "OE", "o", "O", "l", "L"], strict=True
        )
    }
)
# Combining marks, and the accents of LaTeX's default font encoding that draw them.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def to_latex(table: Table, label: str = "tab:results") -> str:
    """`table` floats. With the graphicx package, one that is too wide shrinks to fit."""
    head, *body = table.grid()
    lines = [
        " & ".join(
            rf"{{\bfseries\boldmath {latex_text(cell)}}}" if is_bold else latex_text(cell)
            for cell, is_bold in zip(cells, bold, strict=True)
        )
        + r" \\"
        for cells, bold in zip(body, table.boldness(), strict=True)
    ]
    columns = "".join("r" if right else "l" for right in table.numeric())
    floats = []
    notes = {name: latex_text(text) for name, text in table.legend.items()}
    longest = max((len(notes.get(cells[0], "")) for cells in body), default=0)
    rows = max(1, _PAGE // (1 + math.ceil(longest / _LINE)))
    for at in range(0, len(lines), rows):
        elsewhere = {cells[0] for cells in body[:at] + body[at + rows :]}
        legend = [
            rf"\par\emph{{{latex_text(name)}}}: " + text.replace("/", r"\slash{}")
            for name, text in notes.items()
            if name not in elsewhere
        ]
        caption = f"{table.title}, continued." if at else f"{table.title}. {table.note}".strip()
        floats += [
            r"\begin{table}[htbp]\centering\small",
            rf"\sbox0{{\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(map(_heading, head)) + r" \\",
            *[r"\midrule", *lines[at : at + rows], r"\bottomrule"],
            r"\end{tabular}}",
            r"\ifdefined\resizebox\ifdim\wd0>\linewidth"
            r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0",
            rf"\caption{{{latex_text(caption)}}}" + ("" if at else rf"\label{{{label}}}"),
            *([r"\smallskip\raggedright\scriptsize", *legend] if legend else []),
            r"\end{table}",
        ]
    return "\n".join(floats) + "\n"


def latex_text(text: str) -> str:
    """ASCII. A character that the default fonts lack is given by its code point."""
    text = re.sub(r"(?<![\w.-])-(?=\d)", "−", unicodedata.normalize("NFC", printable(text)))
    return re.sub(r"-(?=-)", "-{}", "".join(map(_character, text)))


def _character(character: str) -> str:
    if character in _SYMBOLS or character.isascii():
        return _SYMBOLS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return rf"\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(character):04X}{{]}}"


def _heading(text: str) -> str:
    """On two lines, so that a column is no wider than its numbers."""
    first, _, rest = text.partition(", " if ", " in text else " ")
    if len(rest) < 2:
        return latex_text(text)
    return rf"\shortstack{{{latex_text(first)}\\{latex_text(rest)}}}"
