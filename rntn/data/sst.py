"""The Stanford Sentiment Treebank (Socher et al. 2013), labelled by Mechanical Turk workers."""

import zipfile
from pathlib import Path

import numpy as np

from rntn.data.kept import cached_trees
from rntn.downloads import Download, fetch
from rntn.fingerprint import fingerprint
from rntn.storage import file_hash
from rntn.text.labels import SCALES
from rntn.trees.ptb import parse_trees
from rntn.trees.trees import UNLABELLED, Trees

ARCHIVE = Download(
    url="https://nlp.stanford.edu/sentiment/trainDevTestTrees_PTB.zip",
    sha256="5c613a4f673fc74097d523a2c83f38e0cc462984d847b82c7aaf36b01cbbbfcc",
    alternative="To try the product with no download, use data=sample.",
)
FIVE_CLASSES, TWO_CLASSES = SCALES[5], SCALES[2]


def read_sst() -> dict[str, Trees]:
    """The `train`, `dev` and `test` trees, of SST, with five classes.

    The archive comes from the folder that `RNTN_DATA` names, or is downloaded once.

    >>> len(rntn.read_sst()["train"])  # doctest: +SKIP
    8544
    """
    path = fetch(ARCHIVE)
    return {split: _parsed(path, split) for split in ("train", "dev", "test")}


def _parsed(path: Path, split: str) -> Trees:
    def parse(_: Path | None) -> Trees:
        with zipfile.ZipFile(path) as archive:
            return parse_trees(archive.read(f"trees/{split}.txt").decode(), f"{split}.txt", 5)

    return cached_trees("treebanks", [file_hash(path), split, fingerprint("rntn.trees.ptb")], parse)


def to_binary(trees: Trees) -> Trees:
    """The trees whose root is not neutral, in two classes, with neutral nodes unlabelled."""
    polar = trees.select(np.flatnonzero(trees.labels[trees.roots] != 2))
    return polar.with_labels(np.array([0, 0, UNLABELLED, 1, 1, UNLABELLED])[polar.labels])
