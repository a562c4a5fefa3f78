"""Lexicons and evaluation sets: lines of words, typed with spaces or saved from a spreadsheet."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from rntn.errors import InputError
from rntn.storage import reading

_OPEN_CELL = re.compile(r'"[^"]*').fullmatch


def read_rows(path: Path, separators: str) -> list[tuple[int, list[str]]]:
    """The line's number and the fields of each row that has any.

    Fields end at the first of `separators` that most lines hold, or else at white space.
    """
    with reading(path) as file:
        lines = list(file)
    if number := next((number for number, line in enumerate(lines, 1) if "\0" in line), 0):
        raise InputError(f"{path}:{number}: not UTF-8 text (it is binary, or UTF-16)")
    # The rest of a row whose first cell has a line break in it is on the next line.
    filled = [line for line in lines if line.strip() and not _OPEN_CELL(line)]
    common = (s for s in separators if 2 * sum(s in line for line in filled) > len(filled))
    separator = next(common, None)
    rows = _cells(lines, separator, path) if separator else enumerate(map(_words, lines), 1)
    return [(number, fields) for number, fields in rows if fields]


def _words(line: str) -> list[str]:
    # Bytes split at ASCII white space alone, so that U+00A0 stays inside its word.
    fields = [field.decode() for field in line.encode().split()]
    # Text copied from a web page may have no other kind of space.
    return line.split() if len(fields) == 1 else fields


def _cells(lines: list[str], separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    """A line break inside a quoted cell becomes a space."""
    rows, number = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in rows:
            if any(separator in cell and "\n" in cell for cell in cells):
                raise csv.Error("a double quote is not closed in its row")
            fields = [" ".join(cell.split("\n")).strip() for cell in cells]
            while fields and not fields[-1]:
                fields.pop()
            yield number, fields
            number = rows.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{number}: {error}") from error
