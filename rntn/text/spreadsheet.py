"""Cells that a spreadsheet shows as they are."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]\s*\S")
_SIGNED_NUMBER = re.compile(r"\s*[+-][\d.,]*\d(?:e[+-]?\d+)?%?\s*", re.ASCII | re.IGNORECASE)


def inert(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> [inert(cell) for cell in ("=1+1", "@user", "-0.5", "007")]
    ["'=1+1", "'@user", '-0.5', '007']
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else cell
