"""One tree as plain lists, as the readers produce it, and many of them packed into `Trees`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rntn.errors import InputError
from rntn.trees.trees import FEATURES, Trees

MAX_WORDS = 20_000
MAX_CLASSES = 1_000

fields = re.compile(r"\S+", re.ASCII).findall
"""The words of a line. Only ASCII white space divides them, so U+00A0 stays inside a word."""


class Tree(NamedTuple):
    """The fields are those of `Trees`."""

    line: int
    """The line of the input, counted from 1, where the tree starts."""
    words: list[str]
    lengths: list[int]
    labels: list[int]
    features: Mapping[str, Sequence[Any]]

    def with_root(self, **values: Any) -> "Tree":
        """This tree with features that only its root has."""
        below = len(self.lengths) - 1
        columns = {name: [*[FEATURES[name]] * below, value] for name, value in values.items()}
        return self._replace(features={**self.features, **columns})


def pack(trees: Iterable[Tree], source: str = "<text>") -> Trees:
    """The trees as flat arrays. A feature that no node has is left out."""
    words: list[str] = []
    lengths: list[int] = []
    labels: list[int] = []
    offsets = [0]
    columns: dict[str, list[Any]] = {}

    def padded(name: str) -> list[Any]:
        column = columns.setdefault(name, [])
        column += [FEATURES[name]] * (len(lengths) - len(column))
        return column

    for tree in trees:
        for name, values in tree.features.items():
            padded(name).extend(values)
        words += tree.words
        lengths += tree.lengths
        labels += tree.labels
        offsets.append(len(lengths))
    if not words:
        raise InputError(f"{source}: no trees")
    features = {
        name: np.array(padded(name), object if FEATURES[name] == "" else type(FEATURES[name]))
        for name in columns
    }
    shape = np.array(lengths, np.int32), np.array(labels, np.int32), np.array(offsets)
    return Trees(words, *shape, features).without_empty_features()
