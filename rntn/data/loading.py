"""The data set that the `data` and `split` groups describe."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rntn.data.dataset import Dataset, Hashes, count_overlap, roots_only
from rntn.data.sample import sample_treebank
from rntn.data.settings import DataSettings, SplitSettings
from rntn.data.sick import read_sick
from rntn.data.splits import fraction, hold_out, kfold
from rntn.data.sst import FIVE_CLASSES, TWO_CLASSES, read_sst, to_binary
from rntn.data.sst_release import read_sst_scores
from rntn.data.tables import is_table
from rntn.errors import InputError
from rntn.trees.ptb import MAX_CLASSES, read_trees
from rntn.trees.shapes import reshaped
from rntn.trees.trees import UNLABELLED, Trees

log = logging.getLogger(__name__)

Source = tuple[dict[str, Trees], Sequence[str]]
"""Splits as they were published or given, and the names of the classes."""


def read_source(data: DataSettings, scores: bool = False) -> Source:
    paths = {name: getattr(data, name) for name in ("train", "dev", "test") if getattr(data, name)}
    if data.name == "files":
        return _read_files({name: Path(path).expanduser() for name, path in paths.items()}, data)
    if data.name == "sick":
        return _read_sick(data)
    if data.name == "sst_scores":
        return read_sst_scores()
    if data.name == "sample":
        return sample_treebank(), FIVE_CLASSES
    if data.name == "sst2":
        return {name: to_binary(trees) for name, trees in read_sst().items()}, TWO_CLASSES
    return read_sst(), FIVE_CLASSES


def cut(
    source: Source, data: DataSettings, split: SplitSettings, seen: Hashes | None = None
) -> Dataset:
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


def _read_sick(data: DataSettings) -> Source:
    splits, names = read_sick("entailment" if data.label_column == "entailment" else "relatedness")
    if data.trees == "parser":
        from rntn.data.parses import reparsed

        splits = {name: reparsed(each, data.parser, name) for name, each in splits.items()}
    return splits, names


def _read_files(paths: dict[str, Path], data: DataSettings) -> Source:
    if "train" not in paths:
        raise InputError("data=files needs data.train=FILE")
    names = [str(name) for name in data.class_names or ()]
    if data.classes and names and data.classes != len(names):
        raise InputError(f"data.classes={data.classes}, but data.class_names has {len(names)}")
    if len(set(map(is_table, paths.values()))) > 1:
        raise InputError("data.train, data.dev and data.test must be all trees or all tables")
    if is_table(paths["train"]):
        from rntn.data.table_trees import read_table_splits

        parser = Path(data.parser).expanduser() if data.parser else None
        columns = data.text_column, data.label_column
        splits, names = read_table_splits(paths, *columns, names or None, parser)
    else:
        classes = data.classes or len(names)
        train = read_trees(paths["train"], classes or MAX_CLASSES)
        classes = classes or _count_classes(train, paths["train"])
        others = {
            name: read_trees(path, classes) for name, path in paths.items() if name != "train"
        }
        splits = {"train": train} | others
        names = names or list(FIVE_CLASSES if classes == 5 else map(str, range(classes)))
    counts = np.bincount(splits["train"].labels - UNLABELLED, minlength=len(names) + 1)[1:]
    if unseen := [str(name) for name, count in zip(names, counts, strict=True) if not count]:
        log.warning("of %d classes, training has no example of %s", len(names), ", ".join(unseen))
    return splits, names


def _count_classes(trees: Trees, path: Path) -> int:
    """One more than the highest label, unless that label stands apart, as a typing slip does."""
    used = np.unique(np.append(trees.labels, [0, 1]))
    if used[-1] > 4 and used[-1] - used[-2] > 1:
        try:
            read_trees(path, max(used[-2] + 1, 5))
        except InputError as error:
            raise InputError(f"{error}. If it is meant, set data.classes={used[-1] + 1}") from error
    return int(used[-1]) + 1
