"""Starting from a trained model, on other words and perhaps other classes."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np

from rntn.models.model import Model
from rntn.tasks.heads import Head, Softmax
from rntn.tasks.task import Task
from rntn.text.labels import class_sources, label_key
from rntn.text.vocabulary import UNKNOWN
from rntn.training.step import joined, split
from rntn.trees.trees import Trees

_TREES_TO_ORIENT = 500


def classifier_columns(old: Model, head: Head, task: Task, train: Trees) -> list[list[int]] | None:
    """For each new class, the columns of the old classifier that it starts from.

    A class with no columns starts afresh. None means that the heads are not both classifiers.
    """
    theirs, names = old.network.head, task.class_names
    if not (
        isinstance(theirs, Softmax) and isinstance(head, Softmax) and old.class_names and names
    ):
        return None
    if (sources := class_sources(old.class_names, names)) is None:
        # Each class may still have a certain meaning, as `very positive` has within `positive`.
        within = class_sources(names, old.class_names) or []
        sources = [
            [at for at, finer in enumerate(within) if new in finer]
            or [at for at, each in enumerate(old.class_names) if label_key(each) == label_key(name)]
            for new, name in enumerate(names)
        ]
    elif all(isinstance(label_key(name), float) for name in names):
        sources = _oriented(sources, old, train)
    columns = np.split(np.arange(sum(theirs.merged) or theirs.outputs), _bounds(theirs))
    return [[int(column) for source in each for column in columns[source]] for each in sources]


def merging(head: Head, columns: list[list[int]] | None) -> Head:
    """The head in which a class's probability is the sum of its old columns'."""
    if columns is None or max(map(len, columns)) < 2:
        return head
    return head.clone(merged=tuple(max(len(each), 1) for each in columns))


def transferred(old: Model, new: Model, columns: list[list[int]] | None) -> Model:
    """`new`, with `old`'s weights wherever it has them. A new word starts as the unknown word."""
    old_params, old_tables = split(old.compacted().params)
    params, tables = split(jax.tree.map(np.array, new.params))
    ids = np.concatenate([[UNKNOWN], old.vocabulary.ids(new.vocabulary.forms)])
    tables |= {
        name: rows[np.where(ids < len(rows), ids, UNKNOWN)] for name, rows in old_tables.items()
    }
    if "projection" in params["encoder"]:
        params["encoder"]["projection"] *= 0
    elif "pretrained" in tables:
        tables["vector"] = tables["vector"] - tables["pretrained"]
    for part in params.keys() & old_params.keys() - {"head"}:
        params[part] |= {k: v for k, v in old_params[part].items() if k in params[part]}

    if columns is not None:
        flat = np.array([column for each in columns for column in each or [-1]])
        for name, weights in old_params["head"].items():
            params["head"][name][..., flat >= 0] = weights[..., flat[flat >= 0]]
    elif _same_head(old, new):
        params["head"] = old_params["head"]
    return replace(new, params=joined(params, tables))


def _same_head(old: Model, new: Model) -> bool:
    return old.network.head == new.network.head and old.task == new.task


def _bounds(head: Softmax) -> Any:
    return np.cumsum(head.merged or [1] * head.outputs)[:-1]


def _oriented(sources: list[list[int]], old: Model, train: Trees) -> list[list[int]]:
    """Some data sets count from positive to negative. The training labels show which way."""
    sample = train.select(np.unique(np.linspace(0, len(train) - 1, _TREES_TO_ORIENT).astype(int)))
    nodes = np.flatnonzero(sample.labels >= 0)
    probabilities = old.predict(sample, nodes)
    merged = np.stack([probabilities[:, each].sum(1) for each in sources], 1)
    labels = sample.labels[nodes]
    same, reverse = (np.sum(each.argmax(1) == labels) for each in (merged, merged[:, ::-1]))
    # The usual way stands unless the other is better by three standard errors.
    return sources[::-1] if reverse - same > 3 * (reverse + same) ** 0.5 else sources
