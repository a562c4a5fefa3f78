"""From lines of raw text, or of brackets, to blocks of trees that know their place in the input."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rntn.errors import InputError
from rntn.parsing.parser import Parser
from rntn.parsing.shapes import join
from rntn.storage import reading
from rntn.text.lines import in_blocks
from rntn.text.sentences import Sentence, split_sentences
from rntn.trees.ptb import MAX_WORDS, parse_trees, scan_trees
from rntn.trees.trees import UNLABELLED, Trees

Text = str | Iterable[str]
"""A string, or its lines: a list, an open file, a column of a table."""

_BLOCK_WORDS = 40_000
_CHARACTERS_A_WORD = 5
_LINE_END = re.compile(r"\r\n?|\n")
_NODE_LABEL = re.compile(r"\([^\s()]+(?=[\s(]|$)", re.ASCII)
# The white space is kept, so that line numbers hold.
_TRACE = re.compile(r"\(-NONE-(\s+)[^\s()]+\)")
_EMPTIED = re.compile(r"\([^\s()]*(\s+)\)")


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
    limit, source = _BLOCK_WORDS * _CHARACTERS_A_WORD, getattr(text, "source", "<text>")
    for block in in_blocks(enumerate(_lines(text), 1), lambda item: len(item[1]) + 1, limit, text):
        numbers, paragraphs = zip(*block, strict=True)
        split = split_sentences(paragraphs, "whitespace" if tokenized else "treebank")
        units = [
            (number, unit)
            for number, sentences in zip(numbers, split, strict=True)
            for unit in ([sentences] if whole_lines else [[each] for each in sentences])
            if unit
        ]
        fitting = next((at for at, (_, u) in enumerate(units) if _size(u) > MAX_WORDS), len(units))
        if fitting:
            yield _parsed(parser, units[:fitting])
        if fitting < len(units):
            number, unit = units[fitting]
            raise InputError(
                f"{source}:{number}: {_size(unit):,} words would be one tree; "
                f"the limit is {MAX_WORDS:,}"
            )


def read_brackets(text: Text) -> Iterator[Block]:
    """Stream PTB trees. Their labels, numbers or syntactic categories, are dropped."""
    scanned = scan_trees(map(_without_labels, _lines(text)), getattr(text, "source", "<text>"))
    for block in in_blocks(scanned, lambda tree: len(tree[1]), _BLOCK_WORDS, text):
        numbers, words, lengths, *_ = zip(*block, strict=True)
        nodes = np.fromiter(chain.from_iterable(lengths), np.int32)
        offsets = np.cumsum([0, *map(len, lengths)])
        labels = np.full_like(nodes, UNLABELLED)
        trees = Trees(list(chain.from_iterable(words)), nodes, labels, offsets)
        yield Block(trees, list(numbers), [" ".join(each) for each in words])


def read_treebank(path: Path) -> Trees:
    """The shapes of a treebank's trees, without the Penn Treebank's categories and traces."""
    with reading(path) as file:
        text, found = _TRACE.subn(r"\1", file.read())
    while found:
        text, found = _EMPTIED.subn(r"\1", text)
    return parse_trees(_without_labels(text), str(path))


def _without_labels(brackets: str) -> str:
    """`(NP (DT a) (3 treat))` as `(-1 (-1 a) (-1 treat))`."""
    return _NODE_LABEL.sub(f"({UNLABELLED}", brackets)


def _lines(text: Text) -> Iterator[str]:
    for number, line in enumerate(_LINE_END.split(text) if isinstance(text, str) else text, 1):
        if not isinstance(line, str):
            raise InputError(f"item {number} of the text is of type {type(line).__name__}, not str")
        yield line


def _size(sentences: Sequence[Sentence]) -> int:
    return sum(len(sentence.words) for sentence in sentences)


def _parsed(parser: Parser, units: Sequence[tuple[int, list[Sentence]]]) -> Block:
    trees = parser.parse([sentence.words for _, unit in units for sentence in unit])
    return Block(
        join(trees, [len(unit) for _, unit in units]),
        [number for number, _ in units],
        [" ".join(sentence.text for sentence in unit) for _, unit in units],
    )
