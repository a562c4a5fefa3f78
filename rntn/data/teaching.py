"""Distillation: a teacher's probabilities, mixed with the gold labels, as every phrase's target."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, UInt64

from rntn.bundled import parser_file
from rntn.data.corpora import corpus_hash, corpus_path
from rntn.data.dataset import Dataset
from rntn.data.kept import cached_trees
from rntn.data.settings import DataSettings
from rntn.data.unlabelled import Text, read_texts, repeats
from rntn.errors import InputError
from rntn.fingerprint import fingerprint
from rntn.models.model import Model
from rntn.parsing.parser import Parser
from rntn.parsing.shapes import join
from rntn.progress import progress
from rntn.storage import digest, file_hash
from rntn.tasks.classify import Classify
from rntn.tasks.schemes import Sources, listing, merged
from rntn.text.labels import class_sources
from rntn.text.normal import normalise
from rntn.trees.batches import has_target
from rntn.trees.shapes import reshaped
from rntn.trees.trees import UNLABELLED, Trees

log = logging.getLogger(__name__)

TEXTS_A_BLOCK = 2048
"""Labels are cached by the block, so a kill loses one at most, and more text reuses the others."""

Targets = Float[np.ndarray, "nodes *classes"]


@dataclass(frozen=True, eq=False)
class Teaching:
    """A teacher, and what it is to label for a student."""

    teacher: Model
    hashes: Sequence[str]
    """Of the teacher's files."""
    data: DataSettings
    dataset: Dataset

    def identity(self) -> dict[str, Any]:
        """All that the targets depend on, besides the data set. Nothing is labelled yet."""
        self._check()
        data, text = self.data, {}
        if data.corpora:
            text = {
                "unlabelled": [corpus_hash(corpus_path(each)) for each in data.corpora],
                "words": data.unlabelled_words,
                "encoding": data.encoding,
                "column": data.text_column,
                "parser": file_hash(parser_file(data.parser or None)),
            }
        own = {"teacher": list(self.hashes), "gold_share": data.gold_share}
        return own | text | {"source": fingerprint(__name__)}

    def trees(self) -> Trees:
        """The training trees and then the unlabelled text's, with a target at every node."""
        train = self.dataset.train
        blocks = (np.arange(len(train))[each] for each in _blocks(len(train)))
        parts = [
            self._labelled(train.select(each).content_hash, partial(train.select, each))
            for each in blocks
        ]
        parts += map(self._of_corpus, self.data.corpora)
        trees = Trees.concatenate(parts)
        taught, gold = trees.features["target"], train.feature("target")
        if names := self.dataset.class_names:
            taught = merged(taught, self._sources())
            gold = Classify(class_names=tuple(names)).targets(train)
            if gold.ndim == 1:
                gold = np.where(gold[:, None] < 0, np.nan, np.eye(len(names))[gold])
        targets = with_gold(trees, taught, train, gold, self.data.gold_share)
        labels = targets.argmax(1) if names else np.full(len(targets), UNLABELLED)
        return trees.with_labels(labels).with_features(target=targets)

    def _of_corpus(self, source: str) -> Trees:
        data, splits = self.data, self.dataset.splits
        like = splits.pop("train")
        texts = read_texts(source, data.encoding, data.unlabelled_words, like, data.text_column)
        file = parser_file(data.parser or None)
        parser, parsed_by = cache(partial(Parser.load, file)), [file_hash(file), data.shape]

        def parse(block: Sequence[Text]) -> Trees:
            sentences = parser().parse(list(chain.from_iterable(block)))
            return reshaped(join(sentences, list(map(len, block))), data.shape)

        log.info("the teacher's labels for %s texts of %s", f"{len(texts):,}", source)
        parts = []
        with progress("labelling", len(texts)) as advance:
            for block in map(texts.__getitem__, _blocks(len(texts))):
                parts.append(self._labelled([digest(block), parsed_by], partial(parse, block)))
                advance(len(block))
        is_repeat = repeats(texts, Trees.concatenate(splits.values()))
        if is_repeat.any():
            log.info("left out %d of them that repeat dev or test text", is_repeat.sum())
        return Trees.concatenate(parts).select(np.flatnonzero(~is_repeat))

    def _labelled(self, key: Any, trees: Callable[[], Trees]) -> Trees:
        def make(_: Path | None) -> Trees:
            outputs = self.teacher.predict(made := trees())
            return made.with_features(target=outputs if self.teacher.class_names else outputs[:, 0])

        code = fingerprint("rntn.models.model", "rntn.parsing.parser")
        return cached_trees("labels", [list(self.hashes), key, code], make)

    def _sources(self) -> Sources | None:
        theirs, ours = list(self.teacher.class_names), list(self.dataset.class_names)
        if theirs == ours:
            return None
        if not (theirs and ours) or (sources := class_sources(theirs, ours)) is None:
            raise InputError(
                f"data.teacher predicts {listing(theirs)}, but the data has {listing(ours)}"
            )
        return sources

    def _check(self) -> None:
        train = self.dataset.train
        if self.teacher.task.pairs or train.has_pairs:
            raise InputError("data.teacher labels the phrases of single texts, not pairs")
        self._sources()
        has_heads = "head" in train.features
        if self.teacher.needs_dependencies and not has_heads:
            raise InputError("data.teacher needs dependency trees, and the data has others")
        if self.data.corpora and has_heads:
            raise InputError(
                "data.unlabelled gets the parser's constituency trees, and the data has dependency "
                "trees; add data.trees=parser"
            )


def with_gold(trees: Trees, taught: Targets, train: Trees, gold: Targets, share: float) -> Targets:
    """Wherever a phrase with a gold target occurs, that target gets its share.

    Otherwise the teacher, who sees each word in context, would outvote the gold labels of common
    words a hundred to one. `trees` begin with `train`, whose nodes keep their own gold targets.
    """
    known, hashes = np.flatnonzero(has_target(gold)), phrase_hashes(trees)
    phrases, which, counts = np.unique(hashes[known], return_inverse=True, return_counts=True)
    means = np.zeros((len(phrases), *gold.shape[1:]), np.float32)
    np.add.at(means, which, gold[known])
    means = (means.T / counts).T
    places = np.minimum(np.searchsorted(phrases, hashes), len(phrases) - 1)
    found = np.flatnonzero(phrases[places] == hashes)
    targets = taught.astype(np.float32)
    targets[found] = share * means[places[found]] + (1 - share) * taught[found]
    targets[known] = share * gold[known] + (1 - share) * taught[known]
    return targets


def phrase_hashes(trees: Trees) -> UInt64[np.ndarray, " nodes"]:
    """A polynomial hash of each node's words, whatever their case."""
    codes = {
        word: int.from_bytes(hashlib.sha256(normalise(word).encode(errors="replace")).digest()[:8])
        for word in set(trees.words)
    }
    base, size = 0x9E3779B97F4A7C15, len(trees.words)
    powers, inverses = (np.full(size, x, np.uint64).cumprod() for x in (base, pow(base, -1, 2**64)))
    terms = np.fromiter(map(codes.__getitem__, trees.words), np.uint64, size) * powers
    sums = np.append(np.uint64(0), terms.cumsum())
    return (sums[trees.starts + trees.lengths] - sums[trees.starts]) * inverses[trees.starts]


def _blocks(size: int) -> list[slice]:
    return [slice(start, start + TEXTS_A_BLOCK) for start in range(0, size, TEXTS_A_BLOCK)]
