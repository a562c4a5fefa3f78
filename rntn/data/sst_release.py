"""SST's original release (Socher et al. 2013), with each phrase's mean score from the slider."""

import os
import zipfile
from pathlib import Path

import numpy as np

from rntn.downloads import Download, fetch
from rntn.errors import InputError
from rntn.trees.parents import constituency_tree
from rntn.trees.tree import Tree, pack
from rntn.trees.trees import UNLABELLED, Trees

ARCHIVE = Download(
    url="https://nlp.stanford.edu/~socherr/stanfordSentimentTreebank.zip",
    sha256="3f5209483b46bbf129cacbbbe6ae02fe780407034f61cf6342b7833257c3f1db",
    alternative="To try the product with no download, use data=sample.",
)
PARTIAL_COPY = "sst-release-partial.zip"
"""A copy in `RNTN_DATA` whose dictionary lacks some phrases, for when the archive is absent."""
LEVELS = tuple(map(str, range(1, 26)))
_SPLITS = {"train": 1, "dev": 3, "test": 2}


def read_sst_scores() -> tuple[dict[str, Trees], tuple[str, ...]]:
    """The `train`, `dev` and `test` trees with real-valued scores, and the names of the 25 levels.

    A node's target is its score from 0 to 1, and its label is the nearest level, `round(24 score)`.
    A phrase that the release's dictionary lacks has neither.

    >>> splits, levels = rntn.read_sst_scores()  # doctest: +SKIP
    >>> splits["train"].targets[splits["train"].roots[0]]  # doctest: +SKIP
    np.float32(0.69444)
    """
    path = _archive()
    try:
        trees, split_ids = _read(path)
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise InputError(f"{path}: not SST's original release ({error})") from error
    splits = {name: trees.select(np.flatnonzero(split_ids == at)) for name, at in _SPLITS.items()}
    return splits, LEVELS


def _archive() -> Path:
    folder = os.environ.get("RNTN_DATA")
    if folder and not Path(folder, ARCHIVE.name).is_file() and Path(folder, PARTIAL_COPY).is_file():
        return Path(folder, PARTIAL_COPY)
    return fetch(ARCHIVE)


def _read(path: Path) -> tuple[Trees, np.ndarray]:
    with zipfile.ZipFile(path) as archive:

        def rows(name: str, separator: str = "|") -> list[list[str]]:
            lines = archive.read(f"stanfordSentimentTreebank/{name}.txt").decode().splitlines()
            return [line.split(separator) for line in lines]

        by_id = dict(rows("sentiment_labels"))
        scores = {"|".join(phrase): float(by_id[key]) for *phrase, key in rows("dictionary")}
        split_ids = np.array([int(split) for _, split in rows("datasetSplit", ",")[1:]])
        # The words come from SOStr.txt, because datasetSentences.txt has broken accents.
        lines = enumerate(zip(rows("SOStr"), rows("STree"), strict=True), 1)
    trees = pack(_tree(line, words, parents) for line, (words, parents) in lines)
    spans = zip(trees.starts.tolist(), (trees.starts + trees.lengths).tolist(), strict=True)
    phrases = (" ".join(trees.words[start:stop]) for start, stop in spans)
    targets = np.array([scores.get(phrase, np.nan) for phrase in phrases], np.float32)
    levels = np.where(np.isnan(targets), UNLABELLED, np.rint(targets * (len(LEVELS) - 1)))
    return trees.with_labels(levels).with_features(target=targets), split_ids


def _tree(line: int, words: list[str], parents: list[str]) -> Tree:
    def fail(_: int, cause: str) -> InputError:
        return InputError(f"STree.txt:{line}: {cause}")

    return constituency_tree(line, fail, words, list(map(int, parents)))
