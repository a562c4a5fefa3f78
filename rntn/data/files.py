"""The user's own files as labelled trees: to train on, or to score a model on."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rntn.data import targets
from rntn.data.classes import Classes, default_names, find_classes, shown
from rntn.data.labelled import Labelled, Reading, of_trees, read_labelled
from rntn.data.schemes import Match, match
from rntn.data.settings import DataSettings
from rntn.errors import InputError
from rntn.storage import printable
from rntn.text.columns import Columns, listed
from rntn.text.labels import class_sources, label_key
from rntn.trees.trees import UNLABELLED, Trees

log = logging.getLogger(__name__)


class Gold(NamedTuple):
    trees: Trees
    class_names: Sequence[str]
    """What the trees' labels index: the model's classes, or the file's coarser ones."""
    sources: list[list[int]] | None
    """For coarser classes, the model's classes whose probabilities add up to each."""


def read_gold(
    source: Path | Trees | Labelled,
    class_names: Sequence[str],
    how: Reading | None = None,
    classes: int | None = None,
) -> Gold:
    """A file of trees or a table, labelled so that a model with these classes can be scored on it.

    Args:
        source: The file, or trees.
        class_names: The model's classes. With none, the labels are read as real values.
        how: A table's columns, encoding and parser.
        classes: How many classes the file has, where its labels leave that in doubt.
    """
    how = how or Reading(flags=True)
    if isinstance(source, Labelled):
        file = source
    elif isinstance(source, Trees):
        file = of_trees(source, "the trees")
    else:
        file = read_labelled(source, how, class_names, scores=not class_names)
    if sources := _column_classes(how.label_column, class_names):
        columns = list(map(str, listed(how.label_column)))
        return Gold(_with_targets(file, len(columns)), columns, sources)
    if not class_names or targets.are_distributions(file):
        return Gold(_with_targets(file, len(class_names)), class_names, None)
    found = match(file, Classes(class_names, stated=classes), how.flags)
    return Gold(_with_classes(file, found), found.class_names, found.sources)


def read_files(data: DataSettings, scores: bool) -> tuple[dict[str, Trees], Sequence[str]]:
    """The splits of `data=files`, and the names of the classes, which the training files decide."""
    if not data.files("train"):
        raise InputError("data=files needs data.train=FILE")
    names, columns = [str(name) for name in data.class_names or ()], data.label_column
    if (sources := _column_classes(columns, names)) and len(sources) == len(names):
        columns = tuple(each for _, each in sorted(zip(sources, listed(columns), strict=True)))
    how = Reading(data.text_column, columns, data.encoding, data.parser)
    files = {
        split: [read_labelled(path, how, names, scores, split != "test") for path in paths]
        for split in ("train", "dev", "test")
        if (paths := data.files(split))
    }
    if not any(file.counts or file.has_scores for file in files["train"]):
        raise InputError(
            f"{files['train'][0].source}: the training trees have no labels. In brackets a word "
            "is a syntactic category, unless data.class_names lists it"
        )
    classes = _classes(files["train"], data, names, scores)
    count, every = len(classes.names), [file for each in files.values() for file in each]
    # Every label is checked before the first table is parsed.
    matches = {
        file: _match(file, classes)
        for file in every
        if count and not targets.are_distributions(file)
    }
    soft = count and len(matches) < len(every)

    def trees_of(file: Labelled) -> Trees:
        if file not in matches:
            return _with_targets(file, count)
        trees = _with_classes(file, matches[file])
        return targets.with_targets(trees, np.eye(count, dtype=np.float32)) if soft else trees

    trees = {file: trees_of(file) for file in every}
    if odd := [file for file in every if trees[file].has_pairs != trees[every[0]].has_pairs]:
        raise InputError(f"only one of {every[0].source} and {odd[0].source} has pairs of texts")
    splits = {
        split: Trees.concatenate(map(trees.__getitem__, each)) for split, each in files.items()
    }
    _log_classes(splits["train"], classes.names)
    return splits, classes.names


def _column_classes(columns: Columns, names: Sequence[str]) -> list[list[int]] | None:
    """The classes that a distribution's columns name, unless those are all of them in order."""
    named = listed(columns)
    if len(named) < 2 or not all(isinstance(column, str) for column in named):
        return None
    sources = class_sources(names, list(map(str, named)))
    return None if sources == [[at] for at in range(len(names))] else sources


def _classes(
    training: Sequence[Labelled], data: DataSettings, names: list[str], scores: bool
) -> Classes:
    if soft := list(filter(targets.are_distributions, training)):
        count = targets.distributions(soft[0], len(names) or data.classes).shape[1]
        columns = [each for each in listed(data.label_column) if isinstance(each, str)]
        names = names or (columns if len(columns) == count else default_names(count))
    elif any(file.has_scores for file in training) or (
        (scores or not (names or data.classes)) and targets.are_scores(training, scores)
    ):
        return Classes(())
    return find_classes(training, names, data.classes)


def _match(file: Labelled, classes: Classes) -> Match:
    found = match(file, classes)
    if found.sources:
        raise InputError(
            f"{file.source} has {len(found.class_names)} classes ({shown(found.class_names)}), "
            f"which cannot be divided into training's {len(classes.names)} "
            f"({shown(classes.names)}). Give all files the same classes or, if this one only "
            f"lacks some, set data.classes={len(classes.names)}"
        )
    return found


def _with_classes(file: Labelled, found: Match) -> Trees:
    """The file's trees, without those whose root's class has no counterpart, as in `sst2`."""
    given = file.trees()
    trees = given.with_labels(np.array([*found.labels, UNLABELLED])[given.labels])
    if all(label == UNLABELLED for label in found.labels):
        return trees
    if not (lost := (given.is_labelled & ~trees.is_labelled)[trees.roots]).any():
        return trees
    if lost.all():
        raise InputError(f"{file.source}: no text is in the classes {shown(found.class_names)}")
    log.info("%s: left out %d neutral texts", file.source, lost.sum())
    return trees.select(np.flatnonzero(~lost))


def _with_targets(file: Labelled, classes: int) -> Trees:
    is_hidden = list(map(label_key, file.counts)) == [-1] and sum(file.counts.values()) > 1
    if is_hidden or not file.counts or (file.indexed and file.trees().targets is not None):
        trees = file.trees()
        return trees.with_labels(np.full_like(trees.labels, UNLABELLED))
    values = targets.distributions(file, classes) if classes else targets.scores(file)
    return targets.with_targets(file.trees(), values)


def _log_classes(train: Trees, names: Sequence[str]) -> None:
    if not names:
        log.info("the labels are real-valued scores")
        return
    counts = np.bincount(train.labels - UNLABELLED, minlength=len(names) + 1)[1:]
    counted = dict(zip(names, counts.tolist(), strict=True))
    log.info("classes: %s", printable(", ".join(f"{x} ({n:,})" for x, n in counted.items())))
    if unseen := [name for name, count in counted.items() if not count]:
        log.warning("of %d classes, training has no example of %s", len(names), shown(unseen))
