"""The data set that the `data` and `split` groups describe."""

import logging
from collections.abc import Sequence

import numpy as np

from rntn.data.dataset import Dataset, Hashes, count_overlap, roots_only
from rntn.data.files import read_files
from rntn.data.sample import sample_pairs, sample_treebank
from rntn.data.settings import DataSettings, SplitSettings
from rntn.data.sick import read_sick
from rntn.data.splits import fraction, hold_out, kfold
from rntn.data.sst import FIVE_CLASSES, TWO_CLASSES, read_sst, to_binary
from rntn.data.sst_release import read_sst_scores
from rntn.data.targets import with_targets
from rntn.errors import InputError
from rntn.trees.shapes import reshaped
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

Source = tuple[dict[str, Trees], Sequence[str]]
"""Splits as they were published or given, and the names of the classes."""

_SICK_LABELS = {
    "relatedness": ("label", "relatedness", "relatedness_score"),
    "entailment": ("entailment", "entailment_judgment"),
}


def read_source(data: DataSettings, scores: bool = False) -> Source:
    """With `scores`, labels that are numbers are read as real values, and there are no classes."""
    splits, names = _read(data, scores)
    if data.trees == "parser":
        from rntn.data.parses import reparsed

        splits = {
            name: reparsed(trees, data.parser, name) if "head" in trees.features else trees
            for name, trees in splits.items()
        }
    return splits, names


def cut(
    source: Source, data: DataSettings, split: SplitSettings, seen: Hashes | None = None
) -> Dataset:
    """The splits that a run uses. A dev set that is cut here has no text whose hash is `seen`."""
    splits = {name: reshaped(trees, data.shape) for name, trees in source[0].items()}
    train, dev = splits["train"], splits.get("dev")
    if split.name != "standard" or dev is None:
        pool = Trees.concatenate([train, dev]) if dev else train
        if split.name == "kfold":
            train, dev = kfold(pool, split.k, split.fold, split.seed, seen)
        else:
            train, dev = hold_out(pool, split.dev_share, split.seed, seen)
        if split.name == "standard":
            log.info("no dev file: held out %d of the %d training trees", len(dev), len(pool))
    train = fraction(train, split.fraction, split.seed)
    if data.supervision == "roots":
        train = roots_only(train)
    for name, trees in (("training", train), ("dev", dev)):
        if not trees.is_labelled.any():
            raise InputError(f"the {name} trees have no labels")
    splits |= {"train": train, "dev": dev}
    overlap = count_overlap(splits)
    for name in ("dev", "test") if data.name == "files" else ():
        if count := overlap.get(name):
            message = "overlap: %d of %d %s sentences are also in train"
            log.warning(message, count, len(splits[name]), name)
    hashes = {name: trees.content_hash for name, trees in source[0].items()}
    return Dataset(train, dev, splits.get("test"), source[1], overlap, hashes)


def _read(data: DataSettings, scores: bool) -> Source:
    if data.name == "files":
        return read_files(data, scores)
    if data.name == "sst_scores":
        return read_sst_scores()
    if data.name == "sample_pairs":
        return sample_pairs(), ()
    if data.name == "sick":
        if data.label_column not in _SICK_LABELS["relatedness"] + _SICK_LABELS["entailment"]:
            raise InputError("data=sick takes data.label_column=relatedness or entailment")
        entailment = data.label_column in _SICK_LABELS["entailment"]
        return read_sick("entailment" if entailment else "relatedness")
    splits = sample_treebank() if data.name == "sample" else read_sst()
    names = TWO_CLASSES if data.name == "sst2" else FIVE_CLASSES
    if data.name == "sst2":
        splits = {name: to_binary(trees) for name, trees in splits.items()}
    if scores:
        values = np.arange(len(names), dtype=np.float32)
        return {name: with_targets(trees, values) for name, trees in splits.items()}, ()
    return splits, names
