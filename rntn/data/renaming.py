"""A file's labels under the names that the user says they have."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from rntn.data.classes import numbered, numbers_among, shown
from rntn.data.labelled import Labelled
from rntn.errors import InputError
from rntn.text.labels import Key, label_key
from rntn.trees.trees import UNLABELLED, Trees


def renamed(file: Labelled, names: Sequence[str] | Mapping[str, str]) -> Labelled:
    """A list names the file's numbers in order. A mapping renames the labels that it has."""
    meanings: dict[Key, str]
    if isinstance(names, Mapping):
        meanings = {label_key(label): label for label in file.counts}
        meanings |= {label_key(str(label)): name for label, name in names.items()}
    else:
        numbers = numbers_among(file.counts)
        from_zero = file.indexed and max(numbers, default=0) < len(names)
        used = list(map(float, range(len(names)))) if from_zero else numbers
        places = numbered(used, len(names)) if used else {}
        meanings = {number: names[at] for number, at in places.items()}
        meanings = {label_key(name): name for name in names} | meanings
    if odd := [label for label in file.counts if label_key(label) not in meanings]:
        raise InputError(
            f"{file.place(odd[0])}: the label {odd[0][:40]!r} is none of --class-names "
            f"({shown(list(names))}); name each number, or give LABEL=NAME for each label"
        )
    new = {label: meanings[label_key(label)] for label in file.counts}
    counts = Counter[str]()
    for label, count in file.counts.items():
        counts[new[label]] += count

    def trees() -> Trees:
        given, index = file.trees(), {name: at for at, name in enumerate(counts)}
        return given.with_labels(
            np.array([*map(index.get, new.values()), UNLABELLED])[given.labels]
        )

    def place(name: str) -> str:
        return file.place(next(label for label in new if new[label] == name))

    return replace(file, counts=counts, trees=trees, place=place, indexed=False, neutral=None)
