"""A data set's splits, and which texts they share."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import UInt64

from rntn.text.normal import normalise
from rntn.trees.trees import UNLABELLED, Trees

Hashes = UInt64[np.ndarray, " texts"]

_SPACES = re.compile(r"(?<!\d)\s|\s(?!\d)")


@dataclass(frozen=True, eq=False)
class Dataset:
    train: Trees
    dev: Trees
    test: Trees | None
    """It may have no labels."""
    class_names: Sequence[str]
    """Empty if the labels are real numbers."""
    overlap: dict[str, int] = field(default_factory=dict)
    """How many `dev` and `test` texts are also in train. `dev_test` counts test texts in dev."""
    pool: dict[str, str] = field(default_factory=dict)
    """Hashes of the splits as given, before they were cut, subsampled, reshaped or unlabelled."""

    @property
    def splits(self) -> dict[str, Trees]:
        return {"train": self.train, "dev": self.dev} | ({"test": self.test} if self.test else {})

    @property
    def hashes(self) -> dict[str, str]:
        return {name: trees.content_hash for name, trees in self.splits.items()}


def text_hashes(trees: Trees) -> Hashes:
    """A hash of each tree's text, whatever its case, spacing, style of quotes or tree.

    The two sentences of a pair may come in either order.
    """
    normal = {word: normalise(word) for word in set(trees.words)}

    def text(node: int) -> str:
        # Only spaces between numbers count, so that tokenisers' differences do not.
        return _SPACES.sub("", " ".join(map(normal.__getitem__, trees.phrase(node))))

    pairs = trees.feature("pair")[trees.roots]
    texts = (
        "\n".join(sorted(map(text, trees.children[:, root]))) if pair else text(root)
        for root, pair in zip(trees.roots.tolist(), pairs.tolist(), strict=True)
    )
    digests = (hashlib.blake2b(each.encode(errors="replace"), digest_size=8) for each in texts)
    return np.frombuffer(b"".join(each.digest() for each in digests), "<u8").astype(np.uint64)


def count_overlap(splits: Mapping[str, Trees]) -> dict[str, int]:
    """See `Dataset.overlap`."""
    hashes = {name: text_hashes(trees) for name, trees in splits.items()}
    sides = {"dev": ("dev", "train"), "test": ("test", "train"), "dev_test": ("test", "dev")}
    return {
        name: int(np.isin(hashes[one], hashes[other]).sum())
        for name, (one, other) in sides.items()
        if one in hashes
    }


def roots_only(trees: Trees) -> Trees:
    """The trees with no label or target below their roots."""
    below = trees.depths > 0
    if trees.targets is not None:
        targets = trees.targets.copy()
        targets[below] = np.nan
        trees = trees.with_features(target=targets)
    return replace(trees, labels=np.where(below, UNLABELLED, trees.labels))
