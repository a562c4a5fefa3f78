"""Text in, sentiment trees out."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain, compress, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from rntn.errors import InputError
from rntn.models.ensemble import ModelSource, load_model
from rntn.parsing.parser import Parser
from rntn.parsing.texts import Block, Text, parse_text, read_brackets
from rntn.prediction.display import Prediction, Predictions
from rntn.prediction.fitting import check_can_parse, checked_row, fitted
from rntn.prediction.records import added_columns, added_values
from rntn.prediction.rows import Row, as_rows, parse_rows
from rntn.tasks.schemes import merged, scale_of
from rntn.trees.trees import UNLABELLED, Trees

ParserSource = Parser | str | os.PathLike[str] | None
Input = Text | Iterable[tuple[str, str]] | Trees | Path

_OUTPUTS_AT_ONCE = 1 << 23


class Predictor:
    """A model and a parser, loaded once. Calling it is `rntn.predict`.

    Args:
        model: A `Model`, an `Ensemble`, the folder of either or of a run, or a list of those to
            average. By default `bundled`.
        parser: A `Parser` or its run's folder. By default `bundled`.
        classes: 2, 3 or 5, to merge the model's classes into that many.

    >>> predictor = rntn.Predictor(classes=3)
    >>> [result.label_name for result in predictor("A superb film. The ending is awful.")]
    ['positive', 'negative']
    """

    def __init__(
        self, model: ModelSource = None, parser: ParserSource = None, classes: int | None = None
    ) -> None:
        self.model, self._parser = load_model(model), parser
        names = self.model.class_names
        self.class_names, self._sources = scale_of(names, classes) if classes else (names, None)

    @cached_property
    def parser(self) -> Parser:
        """The parser, which is loaded when text first needs it."""
        check_can_parse(self.model)
        return self._parser if isinstance(self._parser, Parser) else Parser.load(self._parser)

    def __call__(self, text: Input, **options: bool) -> Predictions:
        """All that `stream` gives, as a list."""
        return Predictions(self.stream(text, **options))

    def stream(
        self,
        text: Input,
        *,
        trees: bool = False,
        tokenized: bool = False,
        whole_lines: bool = False,
    ) -> Iterator[Prediction]:
        """A prediction for each sentence, in constant memory.

        Args:
            text: A string, or any iterable of strings, in which a line is a paragraph. Or `Trees`.
                A model of pairs takes pairs of strings, or takes trees two by two.
            trees: The text is PTB brackets or CoNLL-U, or is the `Path` of a file of trees.
            tokenized: A line is one sentence, with spaces between its words.
            whole_lines: A line gets one tree, however many its sentences.

        >>> [result.line for result in rntn.Predictor().stream(["Fine. Go!", "", "Dull."])]
        [1, 1, 3]
        """
        given: Any = text
        if isinstance(text, Trees):
            lines = list(range(1, len(text) + 1))
            blocks: Iterable[Block] = [Block(text, lines, list(map(" ".join, text.sentences())))]
        elif trees and (tokenized or whole_lines):
            raise InputError("trees are taken as they are: leave out tokenized and whole_lines")
        elif trees:
            blocks = read_brackets(given)
        elif isinstance(text, Path):
            raise InputError(f"give the lines of {text}, as in open(...), or set trees=True")
        elif self.model.task.pairs:
            return (each for _, each in self.each_row(as_rows(given, tokenized)) if each)
        else:
            blocks = parse_text(self.parser, given, tokenized=tokenized, whole_lines=whole_lines)
        return self.of_blocks(blocks)

    def rows(self, texts: Iterable[Any], *, tokenized: bool = False) -> Iterator[dict[str, Any]]:
        """What `rntn.predict_rows` gives, in constant memory.

        Args:
            texts: Strings, or pairs of strings. Any may be empty, None or NaN.
            tokenized: A text is one sentence, with spaces between its words.

        >>> [row["label"] for row in rntn.Predictor(classes=2).rows(["Dull.", None])]
        ['negative', None]
        """
        columns = added_columns(self.class_names)
        for _, result in self.each_row(as_rows(texts, tokenized)):
            yield dict(zip(columns, added_values(result, self.class_names), strict=True))

    def each_row(
        self, rows: Iterable[Row], source: object = "<texts>"
    ) -> Iterator[tuple[Row, Prediction | None]]:
        """Each row of a table with its prediction, or with None if its text is blank.

        Args:
            rows: Anything with a `line`, its `texts`, its `cells` and whether it is `tokenized`.
            source: The table's name in errors.

        >>> from rntn.prediction.rows import Row
        >>> list(rntn.Predictor().each_row([Row(2, [" "], ["007", " "])]))
        [(Row(line=2, texts=[' '], cells=['007', ' '], tokenized=False), None)]
        """
        checked = (checked_row(self.model, row) for row in rows)
        for block, filled, trees in parse_rows(self.parser, checked, source):
            kept = list(compress(block, filled))
            lines = [row.line for row in kept for _ in row.texts]
            texts = [" ".join(text.split()) for row in kept for text in row.texts]
            results = self.of_blocks([Block(trees, lines, texts)] if trees else [])
            for row, has_words in zip(block, filled, strict=True):
                yield row, next(results) if has_words else None

    def of_blocks(self, blocks: Iterable[Block]) -> Iterator[Prediction]:
        """A prediction for each tree of blocks that are parsed already.

        >>> from rntn.parsing.texts import read_brackets
        >>> next(rntn.Predictor().of_blocks(read_brackets("(0 awful)"))).text
        'awful'
        """
        return chain.from_iterable(map(self._predict, fitted(self.model, blocks)))

    def _predict(self, block: Block) -> Iterator[Prediction]:
        # A whole block's probabilities would be too large for a model with many classes.
        nodes = _OUTPUTS_AT_ONCE // max(len(self.model.class_names), 1)
        _, firsts = np.unique(block.trees.offsets[:-1] // nodes, return_index=True)
        for first, stop in pairwise([*firsts.tolist(), len(block.trees)]):
            part = block.trees if len(firsts) == 1 else block.trees.select(range(first, stop))
            yield from self._results(Block(part, block.lines[first:stop], block.texts[first:stop]))

    def _results(self, block: Block) -> Iterator[Prediction]:
        trees = block.trees
        outputs = merged(self.model.predict(trees), self._sources)
        shown = trees.depths == 0 if trees.has_pairs else ~trees.feature("partial")
        features = {name: values for name, values in trees.features.items() if name != "target"}
        labels = np.where(shown & bool(self.class_names), outputs.argmax(axis=1), UNLABELLED)
        if not self.class_names:
            features["target"] = np.where(shown, outputs[:, 0], np.float32("nan"))
        trees = replace(trees, labels=labels.astype(np.int32), features=features)

        unknown = np.zeros(len(labels), bool)
        unknown[trees.is_leaf] = unknown_words = ~np.asarray(self.model.knows(trees.words))
        unknown[trees.word_nodes[trees.positions]] = unknown_words
        names = self.class_names if self._sources else ()
        first_words = trees.starts[trees.roots].tolist()
        each = block.texts, block.lines, first_words, pairwise(trees.offsets.tolist())
        for text, line, word, (start, stop) in zip(*each, strict=True):
            nodes = slice(start, stop)
            tree = Trees(
                trees.words[word : word + (stop - start + 1) // 2],
                trees.lengths[nodes],
                trees.labels[nodes],
                np.array([0, stop - start]),
                {name: values[nodes] for name, values in features.items()},
            )
            yield Prediction(text, line, tree, outputs[nodes], unknown[nodes], self.model, names)


def predict(
    text: Input,
    model: ModelSource = None,
    parser: ParserSource = None,
    *,
    classes: int | None = None,
    **options: bool,
) -> Predictions:
    """The sentiment of every phrase of every sentence.

    Args:
        text: A string, an iterable of strings or of pairs of strings, or `Trees`.
        model: As for `Predictor`; by default the bundled model.
        parser: As for `Predictor`; by default the bundled parser.
        classes: 2, 3 or 5, to merge the model's classes into that many.
        **options: `trees`, `tokenized` or `whole_lines`, as for `Predictor.stream`.

    >>> [result] = rntn.predict("A warm, funny, engaging film.")
    >>> result.label_name
    'very positive'
    """
    return _predictor(model, parser, classes)(text, **options)


def predict_rows(
    texts: Iterable[Any],
    model: ModelSource = None,
    parser: ParserSource = None,
    *,
    classes: int | None = None,
    tokenized: bool = False,
) -> list[dict[str, Any]]:
    """One result for each text, however many its sentences, ready for `pandas.DataFrame`.

    Args:
        texts: Strings or pairs of strings, such as a column. Any may be empty, None or NaN.
        model: As for `Predictor`; by default the bundled model.
        parser: As for `Predictor`; by default the bundled parser.
        classes: 2, 3 or 5, to merge the model's classes into that many.
        tokenized: A text is one sentence, with spaces between its words.

    Returns:
        For each text its `label` and a probability `p_<class>` for each class, or a regressor's
        `score`. A blank text has the label None and NaN for each number.

    >>> good, blank = rntn.predict_rows(["A fine film. I loved it.", None], classes=2)
    >>> good["label"], good["p_positive"] > 0.5, blank
    ('positive', True, {'label': None, 'p_negative': nan, 'p_positive': nan})
    """
    return list(_predictor(model, parser, classes).rows(texts, tokenized=tokenized))


def _predictor(model: ModelSource, parser: ParserSource, classes: int | None) -> Predictor:
    if model in (None, "bundled") and parser in (None, "bundled"):
        return _bundled_predictor(classes)
    return Predictor(model, parser, classes)


@cache
def _bundled_predictor(classes: int | None) -> Predictor:
    return Predictor(classes=classes)
