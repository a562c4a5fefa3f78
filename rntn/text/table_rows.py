"""The rows of delimited text, of JSON and of fastText's format, each with its line."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from rntn.errors import InputError

MAX_ROW_CHARACTERS = 2_000_000
_JSON_PIECE = 1 << 16
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")

Rows = Iterator[tuple[int, list[Any]]]


def delimited_rows(
    lines: Iterable[str], separator: str, quoted: bool, path: Path, above: int = 0
) -> Rows:
    """The cells of each row. `above` lines of the file come before `lines`."""
    row_lines: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            if len(line) >= MAX_ROW_CHARACTERS:
                raise _too_long(path, number)
            row_lines.append(line)
            yield line

    dialect: Any = {
        "delimiter": separator,
        "quoting": csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    }
    number = above + 1
    try:
        for cells in csv.reader(recorded(), skipinitialspace=True, strict=True, **dialect):
            # Spaces are skipped only to find the opening quote in `1, "a, b"`. Others are kept.
            spaced = next(csv.reader(row_lines, **dialect), [])
            same = [cell.lstrip(" ") for cell in spaced] == [cell.lstrip(" ") for cell in cells]
            yield number, spaced if same else cells
            number += len(row_lines)
            row_lines.clear()
    except csv.Error as error:
        raise InputError(
            f"{path}:{number}: a stray or unclosed double quote, or a cell of over "
            f'{csv.field_size_limit():,} characters; inside quotes, write " as ""'
        ) from error


def is_quoted(lines: Iterable[str]) -> bool:
    """Whether quotation marks enclose a TSV's cells, as they do if a spreadsheet saved it.

    Most programs write a quotation mark as it is. Then reading it as quoted fails, or swallows
    whole rows.
    """
    rows = csv.reader(lines, delimiter="\t", skipinitialspace=True, strict=True)
    try:
        return not any("\t" in cell and re.search("[\r\n]", cell) for row in rows for cell in row)
    except csv.Error:
        return False


def fasttext_rows(lines: Iterable[str], path: Path) -> Rows:
    """The label and the text of each line."""
    for number, line in enumerate(lines, 1):
        if len(line) >= MAX_ROW_CHARACTERS:
            raise _too_long(path, number)
        if len(labels := _FASTTEXT_LABEL.findall(line)) > 1:
            raise InputError(f"{path}:{number}: {len(labels)} labels, but a text may have only one")
        if line.strip():
            yield number, ["".join(labels), _FASTTEXT_LABEL.sub("", line).strip()]


def json_objects(pieces: Iterable[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """The objects of JSON Lines or of a JSON array, which is never in memory as a whole."""
    pieces, decode = iter(pieces), json.JSONDecoder().raw_decode
    text, at, line, in_array = "", 0, 1, False

    def read_more() -> bool:
        nonlocal text, at
        parts, size = [text[at:]], 0
        while size < max(_JSON_PIECE, len(parts[0])) and (piece := next(pieces, "")):
            parts.append(re.sub(r"\r\n?", "\n", piece))
            size += len(piece)
        text, at = "".join(parts), 0
        return size > 0

    def fail(cause: str) -> InputError:
        return InputError(
            f"{path}:{line}: not one JSON object a line, or an array of them ({cause})"
        )

    while at < len(text) or read_more():
        if (character := text[at]).isspace() or character in (",]" if in_array else "["):
            in_array = {"[": True, "]": False}.get(character, in_array)
            at, line = at + 1, line + (character == "\n")
            continue
        try:
            record, stop = decode(text, at)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or a number is too long")
            if len(text) - at > MAX_ROW_CHARACTERS:
                raise fail(f"{cause}, or over {MAX_ROW_CHARACTERS:,} characters") from error
            if read_more():
                continue
            raise fail(cause) from error
        if not isinstance(record, dict):
            raise fail(f"found {text[at:stop][:40]!r}")
        yield line, record
        at, line = stop, line + text.count("\n", at, stop)
    if in_array:
        raise fail("the closing bracket is missing")


def _too_long(path: Path, line: int) -> InputError:
    return InputError(f"{path}:{line}: a row may have {MAX_ROW_CHARACTERS:,} characters at most")
