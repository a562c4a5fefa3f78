"""Lexicons and evaluation sets: lines of words, typed with spaces or saved from a spreadsheet."""

import csv
from pathlib import Path

from rntn.errors import InputError
from rntn.storage import reading


def read_rows(path: Path, separators: str) -> list[tuple[int, list[str]]]:
    """The number and the fields of each line that has any.

    Fields end at the first of `separators` that most lines hold, or else at white space.
    """
    with reading(path) as file:
        lines = [(number, line) for number, line in enumerate(file, 1) if line.strip()]
    common = (s for s in separators if 2 * sum(s in line for _, line in lines) > len(lines))
    separator, rows = next(common, None), []
    for number, line in lines:
        if "\0" in line:
            raise InputError(f"{path}:{number}: not UTF-8 text (it is binary, or UTF-16)")
        if separator is None:
            # Bytes split at ASCII white space alone, so that U+00A0 stays inside its word.
            fields = [field.decode() for field in line.encode().split()]
            if len(fields) == 1:  # Text copied from a web page may have no other kind of space.
                fields = line.split()
        else:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise InputError(f"{path}:{number}: {error}") from error
            fields = [cell.strip() for cell in cells]
            while fields and not fields[-1]:
                fields.pop()
        if fields:
            rows.append((number, fields))
    return rows
