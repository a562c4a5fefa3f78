"""Where the header of delimited text is, if it has one, and which separator it uses."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from rntn.errors import InputError
from rntn.text import forms
from rntn.text.columns import Columns, Places, find_places, listed, name_key
from rntn.text.labels import NO_LABEL, label_key
from rntn.text.table_rows import Rows, delimited_rows, is_quoted

HEAD_LINES = 200
"""How many of a table's first lines decide its layout."""


class Layout(NamedTuple):
    above: int
    """How many lines come before the first row."""
    separator: str
    header: list[str]
    has_header: bool


def _headers(head: list[str]) -> Iterator[Layout]:
    """Each of the first lines as a header, under each separator."""
    for number, line in enumerate(head[: forms.LINES_ABOVE_HEADER], 1):
        for separator in forms.SEPARATORS:
            cells = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
            if line.strip():
                yield Layout(number, separator, next(cells, []), True)


def names_a_text(head: list[str], text: Columns) -> bool:
    found = (find_places(each.header, text, None).texts for each in _headers(head[:1]))
    return _is_named(text) and any(found)


def find_layout(head: list[str], text: Columns, label: Columns | None, path: Path) -> Layout:
    """The first line that names the most of the wanted columns, or else the shape of the rows."""
    best, best_fit = None, (False, False, False)
    sought = "label" if label is None else label
    widest = dict.fromkeys(forms.SEPARATORS, 0)
    second = [number for number, line in enumerate(head, 1) if line.strip()][1:2]
    for layout in _headers(head):
        places = find_places(layout.header, text, sought)
        has_text = bool(places.texts) and _is_named(text)
        has_label = bool(places.labels) and _is_named(sought)
        width = sum(bool(name.strip()) for name in layout.header)
        # One name is weak evidence: `tweet` may be a title, or a cell below the true header.
        is_lone_name = len(layout.header) == 1 and layout.above in second  # Under its title.
        is_top = width > widest[layout.separator] or is_lone_name
        widest[layout.separator] = max(width, widest[layout.separator])
        fit = has_text, has_label, width > 1
        if has_text + has_label >= (1 if is_top else 2) and fit > best_fit:
            best, best_fit = layout, fit
    if best and (best_fit[0] or label is not None):
        return best
    return _layout_by_shape(head, lambda row: find_places(row, text, label), path)


def _is_named(columns: Columns | None) -> bool:
    return any(isinstance(each, str) for each in listed(columns))


def _layout_by_shape(head: list[str], find: Callable[[list[str]], Places], path: Path) -> Layout:
    """The separator that gives most rows one width. Narrower rows above them are titles."""
    tried = []
    for separator in "\t;|,":
        rows: list[tuple[int, list[str]]] = []
        with suppress(InputError):  # The head may end inside a quoted cell.
            rows.extend(delimited_rows(head, separator, separator != "\t" or is_quoted(head), path))
        rows = [(line, cells) for line, cells in rows if "".join(cells).strip()]
        for width, count in Counter(len(cells) for _, cells in rows).most_common(1):
            tried.append(((width > 1, count), separator, width, rows))
    if not tried:
        return Layout(0, ",", [], False)
    _, separator, width, rows = max(tried, key=lambda each: each[0])
    titles = (sum(bool(cell.strip()) for cell in cells) < min(width, 2) for _, cells in rows)
    first = next((at for at, title in enumerate(titles) if not title), 0)
    first += rows[first][1][0].startswith("sep=") and first + 1 < len(rows)
    (line, top), below = rows[first], [row for _, row in rows[first + 1 :] if len(row) == width]
    places = find(top)
    if not places.texts or _is_header(top, below, places):
        return Layout(line, separator, top, True)
    return Layout(line - 1, separator, list(map(str, range(width))), False)


def _is_header(top: list[str], below: Sequence[list[str]], places: Places) -> bool:
    """Whether a first row names the columns, which the user has given by position."""
    usual = find_places(top, "text", "label")
    if usual.texts[:1] == places.texts[:1] or usual.labels or usual.id:
        return True
    if any(len(top[at].split()) > 3 or re.search(r"[.!?]$", top[at]) for at in places.texts):
        return False
    for at, (name, *cells) in enumerate(zip(top, *below, strict=False)):
        counts = Counter(label_key(cell) for cell in cells if cell.casefold() not in NO_LABEL)
        numbers = all(isinstance(key, float) for key in counts)
        classes = at in places.labels and min(counts.values(), default=0) > 1
        odd = isinstance(label_key(name), str) and label_key(name) not in counts
        if counts and (numbers or classes) and odd and name.casefold() not in NO_LABEL:
            return True
    return [name for name in top if name] in (
        list(map(str, range(len(top) - blank))) for blank in (0, 1)
    )


def checked_rows(
    rows: Rows, header: list[str], has_header: bool, separator: str, path: Path
) -> Rows:
    """Rows as wide as the header, without empty rows and repeats of the header."""
    keys = [name_key(name) for name in header]
    width = max((at for at, key in enumerate(keys, 1) if key), default=0)
    filled = (row for row in rows if len(keys) == 1 or "".join(row[1]).strip())
    first = list(islice(filled, HEAD_LINES))
    # Some programs end every row with a separator. One row alone that does so has been shifted.
    widest = max(len(keys), min((len(cells) for _, cells in first), default=0))
    blanks = range(0)  # In a table of one column, blank lines above a row are empty texts.
    for line, cells in chain(first, filled):
        if not cells:
            blanks = range(blanks.start if blanks else line, line + 1)
            continue
        yield from ((blank, [""]) for blank in blanks)
        blanks = range(0)
        if (
            has_header
            and len(keys) > 1
            and all(map(_same_name, cells, keys, strict=False))
            and len(cells) > 1
        ):
            continue
        if not width <= len(cells) <= widest or "".join(cells[width:]).strip():
            raise InputError(
                f"{path}:{line}: {len(cells)} cells, but the table has {width} columns; put a "
                f"text that holds {separator!r} or a line break inside double quotes"
            )
        yield line, (cells + [""] * len(keys))[: len(keys)]


def _same_name(cell: str, key: str) -> bool:
    return name_key(cell) == key
