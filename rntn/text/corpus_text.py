"""A corpus's text, a block at a time: from text files, tables, archives and folders of them."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from rntn.archives import is_hidden, members
from rntn.errors import InputError
from rntn.storage import decoding, not_text
from rntn.text.columns import Columns
from rntn.text.forms import JSON_START, form_of
from rntn.text.tables import open_table

MAX_PIECE = 2**20
"""The most characters in a row with no white space."""

_BLOCK = 2**18
_ROWS_A_BLOCK = 256
_OPEN_BREAK_TAG = re.compile(r"(?:<|&(?:amp;)?lt;)br\Z", re.IGNORECASE)
_TABLE_NAME = re.compile(r"\.(csv|tsv|jsonl?|ndjson)\Z", re.IGNORECASE)


def corpus_files(path: Path) -> list[Path]:
    """The file itself, or those under the folder in order of name, hidden ones left out."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not is_hidden(file.relative_to(path).as_posix())
    )
    if not files:
        raise InputError(f"{path}: the folder holds no files")
    return files


def text_blocks(path: Path, encoding: str, text_column: Columns, prefix: str) -> Iterator[str]:
    """A file's text in blocks that end at white space. A row of a table is one line.

    Errors name settings with `prefix`, such as `embedding.` or `--`.
    """
    setting = f"{prefix}encoding"
    with members(path) as files:
        form = form_of(path, encoding, text_column) if len(files) == 1 else "text"
        if form == "table":
            yield from _rows(path, encoding, text_column, prefix)
            return
        if form != "text":
            advice = "unpack it"
            if form != "archive":
                advice = "give it as data=files data.train=FILE, or write its words as plain text"
            raise InputError(f"{path}: not running text (its form is {form!r}); {advice}")
        for name, opened in files:
            with opened() as stream, decoding(stream, name, encoding, setting) as file:
                for at, block in enumerate(_blocks(file, name)):
                    if block.count("\0") > len(block) / 8:  # It is binary, or UTF-16.
                        raise not_text(name, encoding, setting)
                    if not at and (_TABLE_NAME.search(name) or JSON_START.match(block)):
                        raise InputError(f"{name}: a table in an archive or a pipe; save it first")
                    yield block


def _rows(path: Path, encoding: str, text_column: Columns, prefix: str) -> Iterator[str]:
    with open_table(
        path, text_column, None, encoding, flags=prefix == "--", prefix=prefix
    ) as table:
        texts = (text for record in table.records for text in record.texts)
        while block := list(islice(texts, _ROWS_A_BLOCK)):
            yield "".join(text.replace("\r", " ").replace("\n", " ") + "\n" for text in block)


def _blocks(file: IO[str], name: str) -> Iterator[str]:
    rest = ""
    while more := file.read(_BLOCK):
        text = rest + more
        cut = max(map(text.rfind, " \t\n"))
        if tag := _OPEN_BREAK_TAG.search(text, max(cut - 10, 0), max(cut, 0)):
            cut = tag.start() - 1  # The rest of `<br />` is still to come.
        rest = text[cut + 1 :]
        if len(rest) > MAX_PIECE:
            raise InputError(
                f"{name}: over {MAX_PIECE:,} characters with no white space, from "
                f"{rest[:30]!r} on; words must be set apart by spaces"
            )
        yield text[: cut + 1]
    yield rest + "\n"
