"""A table's rows as trees: parsed, and labelled where the table says."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from rntn.data.dataset import text_hashes
from rntn.data.parses import parsed
from rntn.errors import InputError
from rntn.parsing.shapes import join
from rntn.text.normal import normalise
from rntn.text.sentences import split_mixed
from rntn.text.tables import Record
from rntn.trees.pairs import paired
from rntn.trees.tree import MAX_WORDS
from rntn.trees.trees import UNLABELLED, Trees

Paragraph = list[list[str]]
"""The words of each sentence of a text."""
Span = tuple[int, int, int]
"""A labelled phrase: its first word's index in the whole table, its length, and its row."""


def table_trees(
    rows: Sequence[Record], labels: Sequence[int], path: Path, parser: Path | str | None
) -> Trees:
    """A tree for each text or pair of texts, with each row's label on its text or its phrase."""
    examples = _examples(rows)
    firsts = [rows[min(each, key=lambda at: bool(rows[at].phrase))] for each in examples]
    sides = [_paragraphs(firsts, side, path) for side in range(len(rows[0].texts))]
    if len(sides) == 2:
        if row := next((row for row in rows if row.phrase), None):
            raise InputError(f"{path}:{row.line}: a pair of texts cannot have labelled phrases")
        first, second = (_joined(side, [], path, parser) for side in sides)
        trees = paired(first, second, labels)
    else:
        spans = _spans(rows, examples, sides[0], path)
        trees = _joined(sides[0], [each for each in spans if rows[each[2]].phrase], path, parser)
        trees = _with_wholes(_with_labels(trees, spans, rows, labels, path), firsts)
    return trees.with_root_feature("row", [row.id for row in firsts])


def _examples(rows: Sequence[Record]) -> list[list[int]]:
    """A row for a whole text is an example. A row for a phrase joins the example with its text."""
    examples: list[list[int]] = []
    latest: dict[str, list[int]] = {}
    for at, row in enumerate(rows):
        example = latest.get(row.text)
        if example is None or not (row.phrase or all(rows[each].phrase for each in example)):
            examples.append(example := [])
            latest[row.text] = example
        example.append(at)
    return examples


def _split(texts: Sequence[str], rows: Sequence[Record]) -> list[Paragraph]:
    """Each text's sentences. The words of a row that lists them are taken as they are."""
    split = split_mixed([(text, row.tokenized) for text, row in zip(texts, rows, strict=True)])
    return [[sentence.words for sentence in sentences] for sentences in split]


def _paragraphs(rows: Sequence[Record], side: int, path: Path) -> list[Paragraph]:
    paragraphs = _split([row.texts[side] for row in rows], rows)
    for row, paragraph in zip(rows, paragraphs, strict=True):
        if not 0 < (words := sum(map(len, paragraph))) <= MAX_WORDS:
            cause = f"the text has {words:,} words; it may have 1 to {MAX_WORDS:,}"
            raise InputError(f"{path}:{row.line}: {cause}")
    return paragraphs


def _joined(
    paragraphs: list[Paragraph], required: list[Span], path: Path, parser: Path | str | None
) -> Trees:
    spans = np.array(required, int).reshape(-1, 3)[:, :2]
    sentences = parsed(list(chain.from_iterable(paragraphs)), parser, str(path), spans)
    return join(sentences, [len(paragraph) for paragraph in paragraphs])


def _spans(
    rows: Sequence[Record], examples: list[list[int]], paragraphs: list[Paragraph], path: Path
) -> list[Span]:
    phrase_rows = [rows[at] for example in examples for at in example if rows[at].phrase]
    phrases = iter(_split([row.phrase for row in phrase_rows], phrase_rows))
    spans: list[Span] = []
    start = 0
    for example, paragraph in zip(examples, paragraphs, strict=True):
        words = list(chain.from_iterable(paragraph))
        for at in example:
            row = rows[at]
            phrase = list(chain.from_iterable(next(phrases))) if row.phrase else words
            if not (found := _occurrences(phrase, words)):
                raise InputError(f"{path}:{row.line}: {row.phrase[:60]!r} is not in the text")
            spans += [(start + first, len(phrase), at) for first in found]
        start += len(words)
    return spans


def _occurrences(phrase: list[str], words: list[str]) -> list[int]:
    """Where a phrase starts in a text, whatever its case; occurrences do not overlap."""
    if phrase is words:
        return [0]
    wanted, normal = list(map(normalise, phrase)), list(map(normalise, words))
    found: list[int] = []
    for at, word in enumerate(normal if wanted else []):
        free = not found or at >= found[-1] + len(wanted)
        if word == wanted[0] and free and normal[at : at + len(wanted)] == wanted:
            found.append(at)
    return found


def _with_labels(
    trees: Trees, spans: list[Span], rows: Sequence[Record], labels: Sequence[int], path: Path
) -> Trees:
    known = trees.starts.astype(np.int64) << 32 | trees.lengths
    order = np.argsort(known)
    wanted = np.array([start << 32 | length for start, length, _ in spans])
    nodes = order[np.searchsorted(known, wanted, sorter=order).clip(max=len(order) - 1)]
    node_labels, placed = trees.labels.copy(), set()
    for node, found, (_, _, at) in zip(nodes, known[nodes] == wanted, spans, strict=True):
        if found:
            if node_labels[node] not in (UNLABELLED, labels[at]):
                raise InputError(f"{path}:{rows[at].line}: this phrase already has another label")
            node_labels[node] = labels[at]
            placed.add(at)
    if lost := next((rows[at] for _, _, at in spans if at not in placed), None):
        raise InputError(
            f"{path}:{lost.line}: {lost.phrase[:60]!r} cannot be a node of the text's tree: it "
            "runs past the end of a sentence, or partly overlaps another labelled phrase"
        )
    return trees.with_labels(node_labels)


def _with_wholes(trees: Trees, rows: Sequence[Record]) -> Trees:
    """Mark each text that is a part of the longest text with its sentence id, for the splits."""
    if not any(row.sentence_id for row in rows):
        return trees
    texts = ["".join(row.text.casefold().split()) for row in rows]
    longest = {
        rows[at].sentence_id: at for at in sorted(range(len(rows)), key=lambda at: len(texts[at]))
    }
    wholes = [longest[row.sentence_id] if row.sentence_id else at for at, row in enumerate(rows)]
    # Ids that only count the sentences of each document do not make one a part of another.
    wholes = [whole if texts[at] in texts[whole] else at for at, whole in enumerate(wholes)]
    return trees.with_root_feature("whole", text_hashes(trees)[wholes])
