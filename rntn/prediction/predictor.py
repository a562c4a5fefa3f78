"""Text in, sentiment trees out."""

import os
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from rntn import bundled
from rntn.errors import InputError
from rntn.models.model import Model
from rntn.parsing.parser import Parser
from rntn.parsing.texts import Block, Text, parse_text, read_brackets
from rntn.prediction.result import Prediction, Predictions
from rntn.trees.trees import Trees

Source = str | os.PathLike[str] | None


class Predictor:
    """A model and a parser, loaded once. Each is a run's folder; by default the bundled one."""

    def __init__(self, model: Model | Source = None, parser: Parser | Source = None) -> None:
        self.model = model if isinstance(model, Model) else Model.load(Path(model or bundled.MODEL))
        self._parser = parser

    @cached_property
    def parser(self) -> Parser:
        return self._parser if isinstance(self._parser, Parser) else Parser.load(self._parser)

    def __call__(self, text: Text, **options: bool) -> Predictions:
        """All that `stream` gives, as a list."""
        return Predictions(self.stream(text, **options))

    def stream(
        self, text: Text, *, trees: bool = False, tokenized: bool = False, whole_lines: bool = False
    ) -> Iterator[Prediction]:
        """A prediction for each sentence, in constant memory. A line is a paragraph.

        With `trees`, the text is PTB brackets. With `tokenized`, a line is one sentence with spaces
        between its words. With `whole_lines`, a line gets one tree, however many its sentences.
        """
        if trees and (tokenized or whole_lines):
            raise InputError("trees are taken as they are: leave out tokenized and whole_lines")
        blocks = (
            read_brackets(text)
            if trees
            else parse_text(self.parser, text, tokenized=tokenized, whole_lines=whole_lines)
        )
        for block in blocks:
            yield from self._predict(block)

    def _predict(self, block: Block) -> Iterator[Prediction]:
        trees = block.trees
        probabilities = np.asarray(self.model.probabilities(trees))
        labels = probabilities.argmax(axis=1).astype(np.int32)
        unknown = np.zeros(len(labels), bool)
        unknown[trees.is_leaf] = ~np.asarray(self.model.knows(trees.words))
        each = block.texts, block.lines, trees.sentences(), pairwise(trees.offsets.tolist())
        for text, line, words, (start, stop) in zip(*each, strict=True):
            nodes = slice(start, stop)
            tree = Trees(words, trees.lengths[nodes], labels[nodes], np.array([0, stop - start]))
            yield Prediction(text, line, tree, probabilities[nodes], unknown[nodes], self.model)


def predict(
    text: Text, model: Model | Source = None, parser: Parser | Source = None, **options: bool
) -> Predictions:
    """The sentiment of every phrase of every sentence. The options are `Predictor.stream`'s.

    >>> [result] = predict("A warm, funny, engaging film.")
    >>> result.label_name
    'very positive'
    """
    if model is None and parser is None:
        return _bundled_predictor()(text, **options)
    return Predictor(model, parser)(text, **options)


@cache
def _bundled_predictor() -> Predictor:
    return Predictor()
