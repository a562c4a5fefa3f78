"""The parser's trees for a data set's sentences, made once and cached."""

import hashlib
import logging
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from rntn.bundled import parser_file
from rntn.cache import cached
from rntn.fingerprint import fingerprint
from rntn.parsing.batches import Spans
from rntn.progress import progress
from rntn.storage import file_hash, read_arrays, write_arrays
from rntn.trees.pairs import paired, unpaired
from rntn.trees.trees import UNLABELLED, Trees

log = logging.getLogger(__name__)

_SENTENCES_A_CALL = 4096
_FILE = "lengths.safetensors"


def parsed(
    sentences: Sequence[Sequence[str]],
    parser: Path | str | None,
    source: str,
    required: Spans | None = None,
) -> Trees:
    """The sentences' trees, in which each `required` span is a node. `source` is for the log."""
    file = parser_file(parser or None)
    spans = np.zeros((0, 2), int) if required is None else required
    content = hashlib.sha256(spans.astype("<i8").tobytes())
    for sentence in sentences:
        content.update((" ".join(sentence) + "\n").encode())

    def make(_: Path | None) -> np.ndarray:
        log.info("parsing %s sentences of %s", f"{len(sentences):,}", source)
        return _parse(sentences, spans, file).lengths

    lengths = cached(
        "parses",
        [content.hexdigest(), file_hash(file), fingerprint("rntn.parsing.parser")],
        make,
        lambda folder: read_arrays(folder / _FILE)[0]["lengths"],
        lambda lengths, folder: write_arrays(folder / _FILE, {"lengths": lengths}),
    )
    offsets = np.cumsum([0, *(2 * len(sentence) - 1 for sentence in sentences)])
    labels = np.full_like(lengths, UNLABELLED)
    return Trees(list(chain.from_iterable(sentences)), lengths, labels, offsets)


def reparsed(trees: Trees, parser: Path | str | None, source: str) -> Trees:
    """Sentences or pairs with the parser's trees in place of their own. Roots keep their labels."""
    parts = unpaired(trees) if trees.has_pairs else [trees]
    sides = [parsed(part.sentences(), parser, source) for part in parts]
    new = paired(sides[0], sides[1]) if trees.has_pairs else sides[0]
    new.labels[new.roots] = trees.labels[trees.roots]
    for name in trees.features.keys() & {"target", "row", "whole"}:
        new = new.with_root_feature(name, trees.features[name][trees.roots])
    return new


def _parse(sentences: Sequence[Sequence[str]], required: Spans, source: Path) -> Trees:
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
