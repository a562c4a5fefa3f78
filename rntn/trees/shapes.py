"""Trees that ignore syntax, to measure what a parse is worth."""

from collections.abc import Callable
from functools import cache
from typing import Literal

import numpy as np

from rntn.trees.trees import UNLABELLED, Trees

Shape = Literal["gold", "balanced", "left", "right"]

_LEFT_LENGTH: dict[str, Callable[[int], int]] = {
    "balanced": lambda length: length // 2,
    "left": lambda length: length - 1,
    "right": lambda length: 1,
}


def reshaped(trees: Trees, shape: Shape) -> Trees:
    """The same sentences in another shape. A phrase that both trees have keeps its label."""
    if shape == "gold":
        return trees

    @cache
    def post_order(words: int) -> list[int]:
        backwards, pending = [], [words]
        while pending:
            backwards.append(length := pending.pop())
            if length > 1:
                left = _LEFT_LENGTH[shape](length)
                pending += [left, length - left]
        return backwards[::-1]

    lengths = np.concatenate([post_order(words) for words in trees.lengths[trees.roots].tolist()])
    labels = np.full_like(trees.labels, UNLABELLED)
    new = Trees(trees.words, lengths.astype(np.int32), labels, trees.offsets)
    gold, ours = (each.starts * (lengths.max() + 1) + each.lengths for each in (trees, new))
    _, in_gold, in_new = np.intersect1d(gold, ours, assume_unique=True, return_indices=True)
    labels[in_new] = trees.labels[in_gold]
    return new
