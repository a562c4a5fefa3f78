"""Ways to cut trees into training and dev sets, with no text on both sides."""

import logging
from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Int

from rntn.data.dataset import Hashes, text_hashes
from rntn.errors import InputError
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

Ranks = Int[np.ndarray, " texts"]


def kfold(
    pool: Trees, k: int, fold: int, seed: int, seen: Hashes | None = None
) -> tuple[Trees, Trees]:
    """Training and dev trees. Each text but those `seen` is in the dev set of exactly one fold."""
    return _cut(pool, lambda ranks, _: ranks % k == fold, seed, seen)


def hold_out(
    pool: Trees, share: float, seed: int, seen: Hashes | None = None
) -> tuple[Trees, Trees]:
    """Training and dev trees. The dev set is a share of the distinct texts, with none `seen`."""
    return _cut(pool, lambda ranks, texts: ranks < _count(share, texts), seed, seen)


def fraction(trees: Trees, share: float, seed: int) -> Trees:
    """A random part. With one seed, a larger part holds every smaller one."""
    if share == 1:
        return trees
    return trees.select(np.flatnonzero(_ranks(len(trees), seed) < _count(share, len(trees))))


def _ranks(count: int, seed: int) -> Ranks:
    return np.random.default_rng(seed).permutation(count)


def _count(share: float, total: int) -> int:
    return max(1, round(share * total))


def _cut(
    pool: Trees,
    choose: Callable[[Ranks, int], Bool[np.ndarray, " texts"]],
    seed: int,
    seen: Hashes | None,
) -> tuple[Trees, Trees]:
    """Rank the unseen texts at random, and `choose(ranks, number of all texts)` the dev set's.

    Phrases follow their text.
    """
    own, whole = text_hashes(pool), pool.feature("whole")[pool.roots]
    texts = np.where(whole > 0, whole, own)
    distinct = texts[np.sort(np.unique(texts, return_index=True)[1])]
    seen = np.array([], np.uint64) if seen is None else np.asarray(seen, np.uint64)
    unseen = distinct[~np.isin(distinct, seen)]
    in_train = ~np.isin(texts, unseen[choose(_ranks(len(unseen), seed), len(distinct))])
    # A phrase such as "the film" may belong to texts on both sides. Then only training has it.
    in_dev = ~in_train & ~np.isin(own, np.concatenate([own[in_train], seen]))
    if known := len(distinct) - len(unseen):
        cause = (
            f"train.init or data.teacher was trained on {known:,} of the {len(distinct):,} texts"
        )
        if not in_dev.any():
            raise InputError(f"{cause}, which leaves too few for a dev set; give data.dev=FILE")
        log.info("%s; the dev set has %d of the others", cause, in_dev.sum())
    if not in_train.any() or not in_dev.any():
        raise InputError(
            f"{len(distinct)} different texts are too few to split into training and dev sets"
        )
    return pool.select(np.flatnonzero(in_train)), pool.select(np.flatnonzero(in_dev))
