"""CSV files that a spreadsheet opens with every cell as it was written."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from rntn.storage import printable

_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]\s*\S")
_SIGNED_NUMBER = re.compile(r"\s*[+-][\d.,]*\d(?:e[+-]?\d+)?%?\s*", re.ASCII | re.IGNORECASE)


def inert(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> [inert(cell) for cell in ("=1+1", "@user", "-0.5", "007")]
    ["'=1+1", "'@user", '-0.5', '007']
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell


def write_csv(file: IO[str], header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows to a file that was opened as UTF-8 with `newline=""`. None and NaN are empty."""
    is_terminal = file.isatty()

    def cell(value: Any) -> Any:
        if isinstance(value, float):
            return "" if math.isnan(value) else f"{value:.6g}"
        if isinstance(value, str):
            return printable(value) if is_terminal else inert(value)
        return value

    if not is_terminal:
        file.write("\ufeff")  # Without this mark, Excel reads UTF-8 as a legacy code page.
    writer = csv.writer(file)
    writer.writerow(map(cell, header))
    for row in rows:
        writer.writerow(map(cell, row))
