"""What kind of file a user has given, told from its content as well as its name."""

import re
from pathlib import Path
from typing import Literal

from rntn.archives import members
from rntn.storage import codec
from rntn.text.columns import Columns, find_places
from rntn.trees.conll import is_conllu
from rntn.trees.parents import parent_files

Form = Literal["trees", "conllu", "parents", "table", "archive", "text"]

WORKBOOKS = {".xlsx", ".xls", ".ods", ".parquet"}
SEPARATORS = ",\t;|"
HEAD_BYTES = 1 << 16
LINES_ABOVE_HEADER = 50
JSON_START = re.compile(r'\s*(\[\s*)?\{\s*["}]')
FASTTEXT_START = re.compile(r"\s*(.*[ \t])?__label__\S")

_BY_SUFFIX: dict[str, Form] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", *WORKBOOKS], "table"),
    **dict.fromkeys([".mrg", ".ptb", ".tree", ".trees"], "trees"),
    **dict.fromkeys([".conllu", ".conll"], "conllu"),
}
# `(Spoilers ahead)` and `(1 star) Awful.` are not trees.
_TREES = re.compile(
    r"""\s*( (\(\s*([^\s()]+\s*)?)+ \([^\s()]+\s+[^\s()]+\s*\) \s*[()]  # brackets down to a leaf
           | (\(\s*([^\s()]+\s+)?){8}  # a leaf too deep to be in sight
           | \(-?[\d.]+\s[^()]+\) \s*(\(|\Z) )  # a tree of one node""",
    re.ASCII | re.VERBOSE,
)


def form_of(path: Path | str, encoding: str = "utf-8", text_column: Columns = "text") -> Form:
    """The form of a file. What would be plain text is a table if its `text_column` is given.

    A table is CSV, TSV, JSON Lines, a JSON array or fastText's format. An archive of one file has
    that file's form. A pipe can be read only once, so its name alone decides.
    """
    path = Path(path)
    if parent_files(path):
        return "parents"
    named = _BY_SUFFIX.get(suffix_of(path), "text" if text_column == "text" else "table")
    if suffix_of(path) in WORKBOOKS or (path.exists() and not path.is_file()):
        return named
    with members(path) as found:
        if len(found) != 1:
            return "archive"
        with found[0][1]() as file:
            start = file.read(HEAD_BYTES)
    return form_in(start, encoding) or _BY_SUFFIX.get(suffix_of(Path(found[0][0])), named)


def form_in(start: bytes, encoding: str = "utf-8") -> Form | None:
    """The form that the first bytes of a file or a stream show, if they show one."""
    head = re.sub(r"\r\n?", "\n", start.decode(codec(encoding), "replace").lstrip("\ufeff"))
    if is_conllu(head.split("\n")):
        return "conllu"
    if _TREES.match(head[:2000]):
        return "trees"
    if JSON_START.match(head) or FASTTEXT_START.match(head.lstrip()) or _has_header(head):
        return "table"
    return None


def suffix_of(path: Path) -> str:
    """`.csv` for `a.CSV` and for `a.csv.gz`."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() if suffix in (".gz", ".bz2", ".xz", ".zip") else suffix


def _has_header(head: str) -> bool:
    """Whether a line near the top names the text's column and either the label's or the id's."""
    for line in head.split("\n")[:LINES_ABOVE_HEADER]:
        for separator in SEPARATORS:
            names = [name.strip(' "') for name in line.split(separator)]
            places = find_places(names, "text", "label")
            if places.texts and (places.labels or places.id or separator == "\t" in line):
                return True
    return False
