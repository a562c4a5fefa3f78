"""Reads labelled text from CSV, TSV and JSON Lines, as people and spreadsheets save them."""

import csv
import json
import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from rntn.errors import InputError
from rntn.storage import reading

log = logging.getLogger(__name__)

PHRASE_COLUMN = "phrase"

_JSON = {".jsonl", ".ndjson", ".json"}
_DELIMITED = {".csv", ".tsv", ".tab"}
_WORKBOOKS = {".xlsx", ".xls", ".ods", ".parquet"}
_SEPARATORS = ",\t;|"
_LINES_ABOVE_HEADER = 50
_NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null"}


class Row(NamedTuple):
    line: int
    text: str
    label: str
    phrase: str
    """The part of the text that the label is for; empty for the whole."""


def is_table(path: Path | str) -> bool:
    return _suffix(Path(path)) in _JSON | _DELIMITED | _WORKBOOKS


def read_table(path: Path, text_column: str = "text", label_column: str = "label") -> list[Row]:
    """The rows that have both a text and a label. Those with only one are counted in the log."""
    if _suffix(path) in _WORKBOOKS:
        raise InputError(f"{path}: save this table as CSV (UTF-8)")
    if _key(text_column) == _key(label_column):
        raise InputError(f"the text and the label cannot both be the column {text_column!r}")
    columns = [_key(text_column), _key(label_column)]
    columns += [] if PHRASE_COLUMN in columns else [PHRASE_COLUMN]
    with reading(path) as file:
        lines = list(file)
    read = _json_rows if _suffix(path) in _JSON else _delimited_rows
    rows, incomplete = [], []
    for line, cells in read(lines, columns, path):
        text, label, phrase = [cell.strip() for cell in [*cells, ""][:3]]
        if text and label.casefold() not in _NO_LABEL:
            rows.append(Row(line, text, label, phrase))
        elif text or label:
            incomplete.append(line)
    if not rows:
        raise InputError(f"{path}: no row has both a text and a label")
    if incomplete:
        message = "%s: left out %d rows with no text or no label, the first on line %d"
        log.warning(message, path, len(incomplete), incomplete[0])
    return rows


def _suffix(path: Path) -> str:
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in (".gz", ".bz2", ".xz") else suffix


def _key(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").casefold().split())


def _no_columns(place: str, wanted: Sequence[str], found: str) -> InputError:
    return InputError(
        f"{place}: expected columns named {wanted[0]!r} and {wanted[1]!r}, but found "
        f"{found.strip()[:200]!r}; name yours with data.text_column and data.label_column"
    )


def _json_rows(lines: list[str], columns: list[str], path: Path) -> Iterator[tuple[int, list[str]]]:
    named: set[str] = set()
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line, parse_int=str, parse_float=str, parse_constant=str)
        except (json.JSONDecodeError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply")
            raise InputError(f"{path}:{number}: not one JSON object a line ({cause})") from error
        if not isinstance(record, dict):
            raise InputError(f"{path}:{number}: not one JSON object a line")
        fields = {_key(name): value for name, value in record.items()}
        named |= fields.keys()
        if columns[0] not in fields:
            raise _no_columns(f"{path}:{number}", columns, ", ".join(record))
        yield number, [_cell(fields.get(name), f"{path}:{number}: {name}") for name in columns]
    if named and columns[1] not in named:
        raise _no_columns(str(path), columns, ", ".join(sorted(named)))


def _cell(value: Any, place: str) -> str:
    if isinstance(value, list | dict):
        raise InputError(f"{place} must be one string or number, not a list or an object")
    text = "" if value is None else json.dumps(value) if isinstance(value, bool) else value
    # JSON can spell half an emoji, as a tweet cut short does, which UTF-8 cannot hold.
    return text.encode(errors="replace").decode()


def _delimited_rows(
    lines: list[str], columns: list[str], path: Path
) -> Iterator[tuple[int, list[str]]]:
    above, separator, header = _find_header(lines, columns, path)
    if repeated := [name for name in columns if header.count(name) > 1]:
        raise InputError(f"{path}:{above}: two columns are named {repeated[0]!r}")
    places = [header.index(name) for name in columns if name in header]
    width = max(at for at, name in enumerate(header) if name) + 1
    for line, cells in _records(lines, above, separator, path):
        if not "".join(cells).strip() or list(map(_key, cells)) == header:
            continue
        if "".join(cells[width:]).strip() or len(cells) <= max(places[:2]):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells, but the header has {width}; put a text "
                f"that holds {separator!r} or a line break inside double quotes"
            )
        yield line, [cells[at] if at < len(cells) else "" for at in places]


def _find_header(lines: list[str], columns: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The first line that names both columns: its number, its separator and its names."""
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        for separator in _SEPARATORS:
            cells = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
            header = [_key(cell) for cell in next(cells, [])]
            if columns[0] in header and columns[1] in header:
                return number, separator, header
    raise _no_columns(str(path), columns, next((line for line in lines if line.strip()), ""))


def _records(lines: list[str], above: int, separator: str, path: Path) -> list[tuple[int, list]]:
    def read(quoting: Any) -> list[tuple[int, list[str]]]:
        reader = csv.reader(
            islice(lines, above, None),
            delimiter=separator,
            quoting=quoting,
            skipinitialspace=True,
            strict=True,
        )
        records, line = [], above + 1
        try:
            for cells in reader:
                records.append((line, cells))
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}:{line}: a stray or unclosed double quote, or a cell of over "
                f'{csv.field_size_limit():,} characters; inside quotes, write " as ""'
            ) from error
        return records

    if separator != "\t":
        return read(csv.QUOTE_MINIMAL)
    # Spreadsheets quote a TSV's cells, but most programs write a quotation mark as it is. Then
    # reading it as quoted fails, or swallows whole rows.
    try:
        records = read(csv.QUOTE_MINIMAL)
        if not any("\n" in cell and "\t" in cell for _, cells in records for cell in cells):
            return records
    except InputError:
        pass
    return read(csv.QUOTE_NONE)
