"""Tables of labelled text as trees: parsed once, and labelled where the table says."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from rntn.bundled import parser_file
from rntn.data.classes import number_classes
from rntn.data.tables import Row, read_table
from rntn.errors import InputError
from rntn.parsing.batches import Spans
from rntn.parsing.shapes import join
from rntn.progress import progress
from rntn.storage import cache_dir, digest, file_hash, read_arrays, write_arrays
from rntn.text.normal import normalise
from rntn.text.sentences import split_sentences
from rntn.trees.ptb import MAX_WORDS
from rntn.trees.trees import UNLABELLED, Trees

log = logging.getLogger(__name__)

_CACHE_FORMAT = "rntn parses 1"
_SENTENCES_A_CALL = 4096


def read_table_splits(
    paths: Mapping[str, Path],
    text_column: str = "text",
    label_column: str = "label",
    class_names: Sequence[str] | None = None,
    parser: Path | None = None,
) -> tuple[dict[str, Trees], list[str]]:
    """A tree for each text of each table, and the names of the classes, which `train` decides."""
    training_first = sorted(paths.values(), key=lambda path: path != paths.get("train"))
    tables = {path: read_table(Path(path), text_column, label_column) for path in training_first}
    names, classes = number_classes(tables, class_names)
    counts = Counter(classes[row.label] for row in tables[training_first[0]])
    log.info("classes: %s", ", ".join(f"{name} ({counts[at]:,})" for at, name in enumerate(names)))
    trees = {
        path: _trees(rows, classes, path, parser_file(parser)) for path, rows in tables.items()
    }
    return {split: trees[path] for split, path in paths.items()}, names


def _trees(rows: Sequence[Row], classes: Mapping[str, int], path: Path, parser: Path) -> Trees:
    examples = _examples(rows)
    paragraphs = split_sentences([example[0].text for example in examples])
    phrases = iter(split_sentences([row.phrase for each in examples for row in each if row.phrase]))
    labelled: list[tuple[int, int, Row]] = []
    start = 0
    for example, sentences in zip(examples, paragraphs, strict=True):
        words = [word for sentence in sentences for word in sentence.words]
        if not 0 < len(words) <= MAX_WORDS:
            cause = f"the text has {len(words):,} words; it may have 1 to {MAX_WORDS:,}"
            raise InputError(f"{path}:{example[0].line}: {cause}")
        for row in example:
            phrase = (
                [word for part in next(phrases) for word in part.words] if row.phrase else words
            )
            if not (found := _occurrences(phrase, words)):
                raise InputError(f"{path}:{row.line}: {row.phrase[:60]!r} is not in the text")
            labelled += [(start + at, len(phrase), row) for at in found]
        start += len(words)

    required = np.array([(at, size) for at, size, row in labelled if row.phrase], int).reshape(
        -1, 2
    )
    parses = _parses([each.words for each in chain(*paragraphs)], required, parser, path)
    trees = join(parses, [len(sentences) for sentences in paragraphs])
    return _with_labels(trees, labelled, classes, path)


def _examples(rows: Sequence[Row]) -> list[list[Row]]:
    """A row for a whole text is an example. A row for a phrase joins the example with its text."""
    examples: list[list[Row]] = []
    latest: dict[str, list[Row]] = {}
    for row in rows:
        example = latest.get(row.text)
        if example is None or not (row.phrase or all(each.phrase for each in example)):
            examples.append(example := [])
            latest[row.text] = example
        example.append(row)
    return examples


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
    trees: Trees, labelled: Sequence[tuple[int, int, Row]], classes: Mapping[str, int], path: Path
) -> Trees:
    spans = trees.starts.astype(np.int64) << 32 | trees.lengths
    order = np.argsort(spans)
    wanted = np.array([start << 32 | length for start, length, _ in labelled])
    nodes = order[np.searchsorted(spans, wanted, sorter=order).clip(max=len(order) - 1)]
    labels, placed = trees.labels.copy(), set()
    for node, found, (_, _, row) in zip(nodes, spans[nodes] == wanted, labelled, strict=True):
        if found:
            if labels[node] not in (UNLABELLED, classes[row.label]):
                raise InputError(f"{path}:{row.line}: this phrase already has another label")
            labels[node] = classes[row.label]
            placed.add(row.line)
    if lost := next((row for _, _, row in labelled if row.line not in placed), None):
        raise InputError(
            f"{path}:{lost.line}: {lost.phrase[:60]!r} cannot be a node of the text's tree: it "
            "runs past the end of a sentence, or partly overlaps another labelled phrase"
        )
    return trees.with_labels(labels)


def _parses(sentences: list[list[str]], required: Spans, parser: Path, source: Path) -> Trees:
    """The sentences' trees, cached under everything that they depend on."""
    content = hashlib.sha256(required.astype("<i8").tobytes())
    for sentence in sentences:
        content.update((" ".join(sentence) + "\n").encode())
    key = digest([_CACHE_FORMAT, content.hexdigest(), file_hash(parser)])
    path = cache_dir() / "parses" / f"{key}.safetensors"
    with suppress(InputError, KeyError, OSError):
        lengths = read_arrays(path)[0]["lengths"]
        offsets = np.cumsum([0, *(2 * len(sentence) - 1 for sentence in sentences)])
        labels = np.full_like(lengths, UNLABELLED)
        return Trees(list(chain.from_iterable(sentences)), lengths, labels, offsets)

    log.info("parsing %s sentences of %s", f"{len(sentences):,}", source)
    trees = _parse(sentences, required, parser)
    try:
        write_arrays(path, {"lengths": trees.lengths})
    except OSError as error:
        log.warning("could not keep the parses for next time: %s", error)
    return trees


def _parse(sentences: list[list[str]], required: Spans, source: Path) -> Trees:
    from rntn.parsing.parser import Parser

    parser, parts, start = Parser.load(source), [], 0
    with progress("parsing", len(sentences)) as advance:
        for first in range(0, len(sentences), _SENTENCES_A_CALL):
            chosen = sentences[first : first + _SENTENCES_A_CALL]
            stop = start + sum(map(len, chosen))
            here = required[(required[:, 0] >= start) & (required[:, 0] < stop)]
            parts.append(parser.parse(chosen, here - [start, 0]))
            start = stop
            advance(len(chosen))
    return Trees.concatenate(parts)
