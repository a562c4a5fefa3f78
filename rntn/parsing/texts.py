"""From lines of raw text, or of brackets, to blocks of trees that know their place in the input."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from rntn.errors import InputError
from rntn.overlap import in_background
from rntn.parsing.parser import Parser
from rntn.parsing.shapes import join
from rntn.text.lines import in_blocks, is_paused
from rntn.text.sentences import Sentence, split_sentences
from rntn.trees.labels import LabelReader
from rntn.trees.parents import parent_files
from rntn.trees.ptb import scan_file, scan_trees
from rntn.trees.tree import MAX_WORDS, pack
from rntn.trees.trees import Trees

Text = str | Iterable[str]
"""A string, or its lines: a list, an open file, a column of a table."""
Unit = tuple[int, list[Sentence]]
"""A line's number, and those of its sentences that make one tree."""

_BLOCK_WORDS = 24_000
BLOCK_CHARACTERS = 5 * _BLOCK_WORDS
_LINE_END = re.compile(r"\r\n?|\n")


class Block(NamedTuple):
    trees: Trees
    lines: list[int]
    """The line of the input, counted from 1, where each tree starts."""
    texts: list[str]


def parse_text(
    parser: Parser, text: Text, *, tokenized: bool = False, whole_lines: bool = False
) -> Iterator[Block]:
    """Stream the trees of a text whose lines are paragraphs.

    With `tokenized`, a line is one sentence with spaces between its words. With `whole_lines`, the
    sentences of a line are joined into one tree.
    """
    units = _units(text, tokenized, whole_lines)
    return in_background(partial(_parsed, parser), units, partial(is_paused, text))


def _units(text: Text, tokenized: bool, whole_lines: bool) -> Iterator[list[Unit]]:
    lines, source = enumerate(_lines(text), 1), getattr(text, "source", "<text>")
    for block in in_blocks(lines, lambda item: len(item[1]) + 1, BLOCK_CHARACTERS, text):
        numbers, paragraphs = zip(*block, strict=True)
        split = split_sentences(paragraphs, "whitespace" if tokenized else "treebank")
        units = [
            (number, unit)
            for number, sentences in zip(numbers, split, strict=True)
            for unit in ([sentences] if whole_lines else [[each] for each in sentences])
            if unit
        ]
        yield from within_limit(units, units, source)


def within_limit[Item](
    block: list[Item], units: Iterable[Unit], source: object
) -> Iterator[list[Item]]:
    """The block, which has an item for each unit. A unit that is too long cuts it, and fails."""
    for at, (line, sentences) in enumerate(units):
        if (words := sum(len(each.words) for each in sentences)) > MAX_WORDS:
            if at:
                yield block[:at]
            raise InputError(
                f"{source}:{line}: {words:,} words would be one tree; the limit is {MAX_WORDS:,}"
            )
    if block:
        yield block


def read_brackets(text: Text | Path, encoding: str = "utf-8") -> Iterator[Block]:
    """Stream the trees of a text, a file or a folder in any form, with features but no labels."""
    reader, source = LabelReader(None), getattr(text, "source", "<text>")
    if isinstance(text, Path):
        scanned = scan_file(text, reader, encoding)
    elif parent_files(Path(source)):
        scanned = scan_file(Path(source), reader, encoding)
    else:
        scanned = scan_trees(_lines(text), source, reader)
    for block in in_blocks(scanned, lambda tree: len(tree.words), _BLOCK_WORDS, text):
        trees = pack(block)
        yield Block(trees, [tree.line for tree in block], list(map(" ".join, trees.sentences())))


def read_treebank(path: Path, encoding: str = "utf-8") -> Trees:
    """The binary shapes of a treebank's trees, with no labels or categories."""
    trees = pack(scan_file(path, LabelReader(None), encoding), str(path))
    if trees.features.keys() & {"head", "pair"}:
        raise InputError(f"{path}: the parser learns from constituency trees of single sentences")
    return replace(trees, features={})


def _lines(text: Text) -> Iterator[str]:
    for number, line in enumerate(_LINE_END.split(text) if isinstance(text, str) else text, 1):
        if not isinstance(line, str):
            raise InputError(f"item {number} of the text is of type {type(line).__name__}, not str")
        yield line


def _parsed(parser: Parser, units: Sequence[Unit]) -> Block:
    trees = parser.parse([sentence.words for _, unit in units for sentence in unit])
    return Block(
        join(trees, [len(unit) for _, unit in units]),
        [number for number, _ in units],
        [" ".join(sentence.text for sentence in unit) for _, unit in units],
    )
