"""Streams tables of text, as people and spreadsheets save them, in constant memory."""

import json
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from rntn.errors import InputError
from rntn.storage import not_text, reading
from rntn.text import forms
from rntn.text.columns import Columns, Places, find_places, name_key
from rntn.text.labels import NO_LABEL
from rntn.text.table_layout import HEAD_LINES, checked_rows, find_layout, names_a_text
from rntn.text.table_rows import (
    MAX_ROW_CHARACTERS,
    Rows,
    delimited_rows,
    fasttext_rows,
    is_quoted,
    json_objects,
)


class Record(NamedTuple):
    line: int
    cells: list[str]
    """One for each name of the header, unchanged. A JSON value other than a string is its JSON."""
    texts: list[str]
    """The text, which may be empty, or the two texts of a pair."""
    labels: list[str]
    """One for each label column. A missing value, such as `NA`, is empty."""
    id: str
    """The cell of a column such as `id` or `idx`, or else the line number."""
    tokenized: bool
    """Whether the text was a list of words, which spaces now separate."""
    phrase: str
    """The part of the text that the label is for; empty for the whole."""
    sentence_id: str
    """In a table whose rows are phrases, the sentence that this one comes from."""

    @property
    def text(self) -> str:
        return self.texts[0]

    @property
    def label(self) -> str:
        return self.labels[0] if self.labels else ""


class Table(NamedTuple):
    header: list[str]
    """The names of the columns. With no header in the file, they are `0`, `1` and so on."""
    separator: str
    """A comma for JSON and fastText."""
    places: Places
    records: Iterator[Record]
    has_header: bool


@contextmanager
def open_table(
    path: Path | str,
    text_column: Columns = "text",
    label_column: Columns | None = None,
    encoding: str = "utf-8",
    *,
    needs_label: bool = True,
    flags: bool = False,
    prefix: str = "data.",
) -> Iterator[Table]:
    """Open CSV, TSV, JSON Lines, a JSON array or fastText's format, which may be compressed.

    Args:
        path: The file.
        text_column: A name, a position from 0, or two of those for sentence pairs. `text` also
            finds other usual names, such as `sentence`, and pairs such as `sentence1`, `sentence2`.
        label_column: The same, or None for no label. `label` also finds `sentiment` and the like.
        encoding: The file's encoding.
        needs_label: Whether it is an error if the table lacks `label_column`.
        flags: Whether errors advise `--text-column` in place of `data.text_column`, and so on.
        prefix: What errors put before the name of a setting otherwise.
    """
    path = Path(path)
    if forms.suffix_of(path) in forms.WORKBOOKS:
        raise InputError(f"{path}: save this table as CSV (UTF-8)")

    def setting(name: str) -> str:
        return "--" + name.replace("_", "-") if flags else prefix + name

    with ExitStack() as stack:

        def read() -> Iterator[str]:
            return stack.enter_context(closing(_lines(path, encoding, setting("encoding"))))

        lines = read()
        head = _head(lines)
        lines = chain(head, lines)
        # A first pass finds the keys of JSON and the quoting of TSV. A pipe allows no second one.
        survey = read() if path.is_file() else iter(head)
        start, separator, has_header = "".join(head).lstrip(), ",", True
        if forms.JSON_START.match(start) or "json" in forms.suffix_of(path):
            header, rows = _json_table(survey, lines, path)
        elif forms.FASTTEXT_START.match(start) and not names_a_text(head, text_column):
            header, rows = ["label", "text"], fasttext_rows(lines, path)
        else:
            layout = find_layout(head, text_column, label_column, path)
            above, separator, header, has_header = layout
            quoted = separator != "\t" or is_quoted(islice(survey, above, None))
            rows = delimited_rows(islice(lines, above, None), separator, quoted, path, above)
            rows = checked_rows(rows, header, has_header, separator, path)

        places = find_places(header, text_column, label_column)
        wanted = {} if places.texts else {"text_column": text_column}
        if label_column is not None and needs_label and not places.labels:
            wanted["label_column"] = label_column
        if wanted:
            raise InputError(
                f"{path}: expected columns {' and '.join(map(repr, wanted.values()))}, but found "
                f"{separator.join(header)[:200]!r}; give names, or positions from 0, with "
                f"{' and '.join(map(setting, wanted))}"
            )
        _check_places(places, header, path)
        yield Table(header, separator, places, _records(rows, places, header, path), has_header)


def _lines(path: Path, encoding: str, setting: str) -> Generator[str]:
    """The file's lines with their ends. One that is longer than a row may be comes in pieces."""
    with reading(path, encoding=encoding, setting=setting, newline="") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_ROW_CHARACTERS), ""), 1):
            if number == 1 and line.count("\0") > 1:  # Zeros fill UTF-16 and binary files.
                raise not_text(f"{path}:{number}", encoding, setting)
            yield line.removeprefix("\ufeff")


def _head(lines: Iterator[str]) -> list[str]:
    head, size = [], 0
    for line in islice(lines, HEAD_LINES):
        head.append(line)
        if (size := size + len(line)) >= MAX_ROW_CHARACTERS:
            break
    return head


def _check_places(places: Places, header: list[str], path: Path) -> None:
    chosen, keys = places.texts + places.labels, list(map(name_key, header))
    if len(places.texts) > 2:
        raise InputError(
            f"{len(places.texts)} text columns are too many: give one, or two for pairs"
        )
    for at in chosen + places.phrase:
        if chosen.count(at) > 1:
            raise InputError(f"{path}: the column {header[at]!r} is given twice, as text or label")
        if keys[at] and keys.count(keys[at]) > 1:
            raise InputError(f"{path}: two columns are named {header[at].strip()!r}")


def _records(rows: Rows, places: Places, header: list[str], path: Path) -> Iterator[Record]:
    previous = 0
    for count, (line, values) in enumerate(rows, 1):
        cells = [value if isinstance(value, str) else _spelt(value) for value in values]
        texts = [_text(values[at], f"{path}:{line}: {header[at]!r}") for at in places.texts]
        labels = [cells[at].strip() for at in places.labels]
        labels = ["" if label.casefold() in NO_LABEL else label for label in labels]
        name, phrase, sentence = (cells[at[0]].strip() if at else "" for at in places[2:])
        # The rows of a JSON array may all be on one line. Then they are counted.
        name = name or str(line if line != previous else count)
        tokenized = all(isinstance(values[at], list) for at in places.texts)
        yield Record(line, cells, texts, labels, name, tokenized, phrase, sentence)
        previous = line


def _text(value: Any, place: str) -> str:
    parts = value if isinstance(value, list) else [value]
    if any(isinstance(part, list | dict) for part in parts):
        raise InputError(f"{place} must be a string or a list of words")
    if isinstance(value, list):
        return " ".join("\xa0".join(_spelt(word).split()) for word in value).strip()
    return _spelt(value).strip()


def _spelt(value: Any) -> str:
    if not isinstance(value, str):
        value = "" if value is None else json.dumps(value, ensure_ascii=False)
    # JSON can spell half an emoji, as a tweet cut short does, which UTF-8 cannot hold.
    return value.encode(errors="replace").decode()


def _json_table(survey: Iterable[str], lines: Iterable[str], path: Path) -> tuple[list[str], Rows]:
    keys: dict[str, str] = {}
    with suppress(*[] if path.is_file() else [InputError]):  # A pipe's head may end in mid-row.
        for _, record in json_objects(survey, path):
            keys |= {name: name_key(name) for name in record if name not in keys}
    names: dict[str, str] = {}
    for name, key in keys.items():
        names.setdefault(key, _spelt(name))

    def rows() -> Rows:
        for line, record in json_objects(lines, path):
            fields = {keys.get(name): value for name, value in record.items()}
            values = map(fields.get, names)
            yield line, [_spelt(each) if isinstance(each, str) else each for each in values]

    return list(names.values()), rows()
