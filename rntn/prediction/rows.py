"""Rows of a table, or items of a list, each parsed into one tree. A blank one keeps its place."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from numbers import Number
from typing import Any, NamedTuple

from rntn.errors import InputError
from rntn.overlap import in_background
from rntn.parsing.parser import Parser
from rntn.parsing.shapes import join
from rntn.parsing.texts import BLOCK_CHARACTERS, within_limit
from rntn.text.lines import in_blocks, is_paused
from rntn.text.sentences import Sentence, split_mixed
from rntn.text.tables import Table
from rntn.trees.trees import Trees

Texts = list[list[Sentence]]
"""The sentences of each text of a row."""

_CHARACTERS_A_ROW = 40  # Even an empty row takes memory.
_MISSING = ("None", "nan", "NaN", "<NA>", "NaT")


class Row(NamedTuple):
    line: int
    texts: Sequence[str]
    """One text, or the two of a pair."""
    cells: Sequence[str]
    """What a written table repeats before the prediction."""
    tokenized: bool = False


class ParsedRows(NamedTuple):
    rows: list[Row]
    filled: list[bool]
    """Whether each row has words in all its texts."""
    trees: Trees | None
    """A tree for each text of each filled row."""


def as_rows(items: Iterable[Any], tokenized: bool = False) -> Iterator[Row]:
    """Texts or pairs of texts, numbered from 1. None, NaN and pandas' NA are blank."""
    if hasattr(items, "columns"):
        raise InputError("give a column, as in frame['text'], or for pairs zip(frame.a, frame.b)")
    for number, item in enumerate([items] if isinstance(items, str) else items, 1):
        is_pair = isinstance(item, tuple | list) or getattr(item, "ndim", 0) == 1
        texts = [_as_text(each, number) for each in (item if is_pair else [item])]
        yield Row(number, texts, [str(number), *texts], tokenized)


def table_rows(table: Table, tokenized: bool = False) -> Iterator[Row]:
    for each in table.records:
        yield Row(each.line, each.texts, each.cells, tokenized or each.tokenized)


def parse_rows(parser: Parser, rows: Iterable[Row], source: object) -> Iterator[ParsedRows]:
    """Stream the trees of rows. `source` is their file's name, or the `Lines` that they are."""
    return in_background(partial(_parsed, parser), _split(rows, source), partial(is_paused, source))


def _parsed(parser: Parser, block: list[tuple[Row, Texts]]) -> ParsedRows:
    trees = None
    if kept := [text for _, texts in block if all(texts) for text in texts]:
        parses = parser.parse([each.words for text in kept for each in text])
        trees = join(parses, [len(text) for text in kept])
    return ParsedRows([row for row, _ in block], [all(texts) for _, texts in block], trees)


def _split(rows: Iterable[Row], source: object) -> Iterator[list[tuple[Row, Texts]]]:
    for block in in_blocks(rows, _size, BLOCK_CHARACTERS, source):
        split = list(zip(block, _sentences(block), strict=True))
        units = ((row.line, list(chain.from_iterable(texts))) for row, texts in split)
        yield from within_limit(split, units, getattr(source, "source", source))


def _as_text(item: Any, number: int) -> str:
    if isinstance(item, str):
        return item
    if str(item) in _MISSING:
        return ""
    if isinstance(item, Number):  # pandas reads a cell such as 10 as a number.
        return str(item)
    raise InputError(f"item {number} of the texts is of type {type(item).__name__}, not str")


def _size(row: Row) -> int:
    return _CHARACTERS_A_ROW + sum(map(len, row.texts)) + sum(map(len, row.cells)) // 16


def _sentences(rows: Sequence[Row]) -> list[Texts]:
    split = iter(split_mixed([(text, row.tokenized) for row in rows for text in row.texts]))
    return [[next(split) for _ in row.texts] for row in rows]
