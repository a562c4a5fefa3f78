"""What kind of file a user has given, told from its content as well as its name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from rntn.errors import InputError
from rntn.storage import reading
from rntn.text.columns import Columns, find_places
from rntn.trees.conll import is_conllu
from rntn.trees.parents import parent_files

Form = Literal["trees", "conllu", "parents", "table", "archive", "text"]

WORKBOOKS = {".xlsx", ".xls", ".ods", ".parquet"}
SEPARATORS = ",\t;|"
LINES_ABOVE_HEADER = 50
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]')
FASTTEXT_START = re.compile(r"\s*(.*[ \t])?__label__\S")

_BY_SUFFIX: dict[str, Form] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", *WORKBOOKS], "table"),
    **dict.fromkeys([".mrg", ".ptb", ".tree", ".trees"], "trees"),
    **dict.fromkeys([".conllu", ".conll"], "conllu"),
}
_HEAD_BYTES = 1 << 16
_ARCHIVE = re.compile(rb"PK\x03\x04|\x1f\x8b|\xfd7zXZ|BZh\d1AY|.{257}ustar[\0 ]", re.DOTALL)
# Brackets that open down to a leaf, or a tree of one labelled word. `(Spoilers ahead)` is neither.
_TREES = re.compile(
    r"\s*(\(\s*([^\s()]+\s*)?)+\([^\s()]+\s+[^\s()]+\s*\)\s*[()]|\s*\(-?\d+\s[^()]+\)\s*(\(|\Z)",
    re.ASCII,
)
# Bytes that failed to decode, and the zeros that fill UTF-16 and binary files.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


def form_of(path: Path | str, encoding: str = "utf-8", text_column: Columns = "text") -> Form:
    """The form of a file. What would be plain text is a table if its `text_column` is given.

    A table is CSV, TSV, JSON Lines, a JSON array or fastText's format. A pipe can be read only
    once, so its name alone decides.
    """
    path = Path(path)
    if parent_files(path):
        return "parents"
    named = _BY_SUFFIX.get(suffix_of(path), "text" if text_column == "text" else "table")
    if suffix_of(path) in WORKBOOKS or (path.exists() and not path.is_file()):
        return named
    with reading(path, "rb") as file:
        start = file.read(_HEAD_BYTES)
    if _ARCHIVE.match(start):
        return "archive"
    head = re.sub(r"\r\n?", "\n", start.decode(_known(encoding), "replace").lstrip("\ufeff"))
    if is_conllu(head.split("\n")):
        return "conllu"
    if _TREES.match(head[:2000]):
        return "trees"
    if JSON_START.match(head) or FASTTEXT_START.match(head.lstrip()) or _has_header(head):
        return "table"
    return named


def suffix_of(path: Path) -> str:
    """`.csv` for `a.CSV` and for `a.csv.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in (".gz", ".bz2", ".xz") else suffix


@contextmanager
def decoded_lines(
    path: Path, encoding: str = "utf-8", setting: str = "data.encoding", longest: int = -1
) -> Iterator[Iterator[str]]:
    """A file's lines, with their ends. A line of over `longest` characters comes in pieces.

    The error for a bad byte gives its line, and names `setting` as the cure.
    """

    def lines() -> Iterator[str]:
        number = 1
        try:
            while line := file.readline(longest):
                if _NOT_TEXT.search(line):
                    raise UnicodeError
                yield line.removeprefix("\ufeff")
                number += line[-1] in "\r\n"
        except UnicodeError as error:
            raise InputError(
                f"{path}:{number}: not {encoding.upper()} text; give its encoding, such as cp1252 "
                f"or utf-16, with {setting}"
            ) from error

    with reading(path, encoding=_known(encoding), errors="surrogateescape", newline="") as file:
        yield lines()


def _known(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(f"{encoding!r} is not an encoding; try utf-8, cp1252 or utf-16") from error
    return encoding


def _has_header(head: str) -> bool:
    """Whether a line near the top names the text's column and either the label's or the id's."""
    for line in head.split("\n")[:LINES_ABOVE_HEADER]:
        for separator in SEPARATORS:
            names = [name.strip(' "') for name in line.split(separator)]
            places = find_places(names, "text", "label")
            if places.texts and (places.labels or places.id or separator == "\t" in line):
                return True
    return False
