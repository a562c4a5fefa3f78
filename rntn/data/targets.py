"""Labels that are no classes: real-valued scores, and distributions over classes."""

import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from jaxtyping import Float

from rntn.data.classes import numbers_among
from rntn.data.labelled import Labelled
from rntn.errors import InputError
from rntn.text.labels import label_key
from rntn.trees.trees import UNLABELLED, Trees

_MOST_HALF_STARS = 21
_LARGEST = 1e18  # Its square still fits a float32.


def are_scores(files: Sequence[Labelled], wanted: bool) -> bool:
    """Whether the labels are real values. Whole numbers and half stars are only if `wanted`."""
    labels = {label for file in files for label in file.counts}
    numbers = numbers_among(labels)
    if 2 * len(numbers) <= len(set(map(label_key, labels))):
        return False
    if wanted or not all((2 * number).is_integer() for number in numbers):
        return True
    return len(numbers) > _MOST_HALF_STARS and not all(number.is_integer() for number in numbers)


def are_distributions(file: Labelled) -> bool:
    return any(map(_shares, file.counts))


def scores(file: Labelled) -> Float[np.ndarray, " labels"]:
    values = list(map(label_key, file.counts))
    for label, value in zip(file.counts, values, strict=True):
        if isinstance(value, str) or abs(value) > _LARGEST:
            cause = f"the label {label[:40]!r} is not a number, or is beyond {_LARGEST:g}"
            raise InputError(f"{file.place(label)}: the labels are scores, but {cause}")
    return np.array(values, np.float32)


def distributions(file: Labelled, count: int | None = None) -> Float[np.ndarray, "labels classes"]:
    """Each label's probabilities or counts of votes, scaled to a sum of 1."""
    rows = list(map(_shares, file.counts))
    count = count or len(next(filter(None, rows)))
    for label, row in zip(file.counts, rows, strict=True):
        if not 2 <= len(row) == count or min(row) < 0 or not 0 < sum(row) < _LARGEST:
            raise InputError(
                f"{file.place(label)}: the label {label[:60]!r} is no distribution: it needs "
                f"{max(count, 2)} numbers, none below 0 and not all 0"
            )
    return (np.array(rows) / np.sum(rows, axis=1, keepdims=True)).astype(np.float32)


def with_targets(trees: Trees, values: Float[np.ndarray, "labels *classes"]) -> Trees:
    """Trees whose labels index `values`, with those as their targets."""
    none = np.full((1, *values.shape[1:]), np.nan, np.float32)
    labels = values.argmax(1) if values.ndim == 2 else np.full(len(values), UNLABELLED)
    targets = np.concatenate([values, none])[trees.labels]
    return trees.with_labels(np.append(labels, UNLABELLED)[trees.labels]).with_features(
        target=targets
    )


def _shares(label: str) -> list[float]:
    """The numbers of a label that is a list of them; otherwise none."""
    with suppress(ValueError, RecursionError):
        values = [label_key(str(each)) for each in json.loads(label)] if label[0] == "[" else []
        if all(isinstance(value, float) for value in values):
            return list(map(float, values))
    return []
