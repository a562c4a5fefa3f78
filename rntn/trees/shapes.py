"""Trees that ignore syntax, to measure what a parse is worth."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Literal

import numpy as np
from jaxtyping import Int

from rntn.trees.trees import UNLABELLED, Trees

Shape = Literal["gold", "balanced", "left", "right"]

_LEFT_LENGTH: dict[str, Callable[[int], int]] = {
    "balanced": lambda length: length // 2,
    "left": lambda length: length - 1,
    "right": lambda length: 1,
}


def reshaped(trees: Trees, shape: Shape) -> Trees:
    """The same sentences in another shape. A pair stays a pair of two sentences.

    A phrase that both trees have keeps its label, its target and its category.
    """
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

    def nodes_of(root: int) -> list[int]:
        if not is_pair[root]:
            return post_order(int(trees.lengths[root]))
        first, second = trees.lengths[trees.children[:, root]].tolist()
        return [*post_order(first), *post_order(second), first + second]

    is_pair = trees.feature("pair")
    lengths = np.concatenate([nodes_of(root) for root in trees.roots.tolist()]).astype(np.int32)
    words = list(chain.from_iterable(trees.sentences()))
    new = Trees(words, lengths, np.full_like(trees.labels, UNLABELLED), trees.offsets)
    unbroken, starts = _unbroken_phrases(trees)
    base = lengths.max() + 1
    gold, ours = starts * base + trees.lengths[unbroken], new.starts * base + lengths
    _, shared, in_new = np.intersect1d(gold, ours, assume_unique=True, return_indices=True)
    in_old: np.ndarray = unbroken[shared]
    new.labels[in_new] = trees.labels[in_old]
    features = {}
    for name in trees.features.keys() & {"target", "category", "pair", "row", "whole"}:
        features[name] = new.feature(name, trees.features[name].shape[1:])
        features[name][in_new] = trees.features[name][in_old]
    return new.with_features(**features)


def _unbroken_phrases(trees: Trees) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
    """The nodes whose words are next to each other in the sentence, and where each one starts."""
    if "position" not in trees.features:
        return np.arange(len(trees.lengths)), trees.starts
    first = trees.positions[trees.starts].tolist()
    last = first.copy()
    for node, (left, right) in enumerate(trees.children.T.tolist()):
        if left >= 0:
            first[node], last[node] = min(first[left], first[right]), max(last[left], last[right])
    nodes = np.flatnonzero(np.subtract(last, first) + 1 == trees.lengths)
    return nodes, np.array(first)[nodes]
