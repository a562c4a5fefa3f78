"""A treebank's splits, and other ways to cut them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Bool

from rntn.errors import InputError
from rntn.trees.trees import UNLABELLED, Trees

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    train: Trees
    dev: Trees
    test: Trees | None
    class_names: Sequence[str]

    @property
    def splits(self) -> dict[str, Trees]:
        return {"train": self.train, "dev": self.dev} | ({"test": self.test} if self.test else {})

    @property
    def hashes(self) -> dict[str, str]:
        return {name: trees.content_hash for name, trees in self.splits.items()}


def kfold(pool: Trees, k: int, fold: int, seed: int) -> tuple[Trees, Trees]:
    """Training and dev trees. Each tree is in the dev set of exactly one fold."""
    return _cut(pool, _ranks(pool, seed) % k == fold)


def hold_out(pool: Trees, share: float, seed: int) -> tuple[Trees, Trees]:
    return _cut(pool, _ranks(pool, seed) < max(1, round(share * len(pool))))


def fraction(trees: Trees, share: float, seed: int) -> Trees:
    """A random part. With one seed, a larger part holds every smaller one."""
    if share == 1:
        return trees
    return trees.select(np.flatnonzero(_ranks(trees, seed) < max(1, round(share * len(trees)))))


def roots_only(trees: Trees) -> Trees:
    return replace(trees, labels=np.where(trees.depths == 0, trees.labels, UNLABELLED))


def report_overlap(splits: dict[str, Trees]) -> None:
    seen = set(map(tuple, splits["train"].sentences()))
    for name, trees in splits.items():
        if name != "train" and (count := sum(tuple(each) in seen for each in trees.sentences())):
            log.warning("overlap: %d of %d %s sentences are also in train", count, len(trees), name)


def _ranks(trees: Trees, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).permutation(len(trees))


def _cut(pool: Trees, is_dev: Bool[np.ndarray, " trees"]) -> tuple[Trees, Trees]:
    if is_dev.all() or not is_dev.any():
        raise InputError(f"{len(pool)} trees are too few to split into training and dev sets")
    return pool.select(np.flatnonzero(~is_dev)), pool.select(np.flatnonzero(is_dev))
