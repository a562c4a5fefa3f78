"""From the labels that a table spells to ordered classes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from rntn.data.tables import Row
from rntn.errors import InputError
from rntn.text.labels import POLARITIES, Key, label_key
from rntn.trees.ptb import MAX_CLASSES

_MOST_FRACTIONAL_CLASSES = 21


def number_classes(
    tables: Mapping[Path, Sequence[Row]], given: Sequence[str] | None = None
) -> tuple[list[str], dict[str, int]]:
    """The names of the classes, and the class of each label as spelt. The first table is training.

    Unless names are given, the classes are the training labels: numbers and names of sentiment in
    order of value, other names in alphabetical order.
    """
    places: dict[str, str] = {}
    for path, rows in tables.items():
        for row in rows:
            places.setdefault(row.label, f"{path}:{row.line}")
    path, training = next(iter(tables.items()))
    counts = Counter(row.label for row in training)
    names = [str(name) for name in given] if given else _found_names(counts, places, path)
    classes = {label_key(name): index for index, name in enumerate(names)}
    if len(classes) < len(names):
        raise InputError(f"data.class_names names a class twice: {', '.join(names)}")
    if all(isinstance(key, str) for key in classes):
        numbers = {key for key in map(label_key, counts) if isinstance(key, float)}
        classes |= _numbered(sorted(numbers), len(names)) if given and numbers else {}
    for label, place in places.items():
        if label_key(label) not in classes:
            raise InputError(
                f"{place}: the label {label[:40]!r} is none of the classes ({', '.join(names)}); "
                "correct it, or list every class in data.class_names"
            )
    return names, {label: classes[label_key(label)] for label in places}


def _found_names(counts: Counter[str], places: Mapping[str, str], path: Path) -> list[str]:
    spellings: dict[Key, str] = {}
    for label, _ in counts.most_common():
        spellings.setdefault(label_key(label), label)
    numbers = sorted(key for key in spellings if isinstance(key, float))
    words = sorted(key for key in spellings if isinstance(key, str))
    if numbers and words:
        odd = spellings[words[0] if len(words) <= len(numbers) else numbers[0]]
        raise InputError(
            f"{places[odd]}: the labels mix numbers and names, as {odd[:40]!r} here; "
            "correct it, or list every class in data.class_names"
        )
    fractional = not all(number.is_integer() for number in numbers)
    if len(spellings) > (_MOST_FRACTIONAL_CLASSES if fractional else MAX_CLASSES):
        raise InputError(
            f"{path}: {len(spellings):,} different labels are too many classes; "
            "check data.label_column, and round scores to a few values"
        )
    if len(spellings) < 2:
        raise InputError(f"{path}: every label is {next(iter(counts))!r}; two classes are needed")
    if all(word in POLARITIES for word in words):
        words.sort(key=POLARITIES.__getitem__)
    return [f"{number:.15g}" for number in numbers] + [spellings[word] for word in words]


def _numbered(numbers: list[float], count: int) -> dict[Key, int]:
    """Which of `count` named classes each number means."""
    if len(numbers) == count:
        return {number: index for index, number in enumerate(numbers)}
    fitting = [first for first in (0, 1) if set(numbers) <= set(range(first, first + count))]
    if len(fitting) == 2:
        raise InputError(
            f"the labels run from {numbers[0]:g} to {numbers[-1]:g}, so data.class_names could "
            "count from 0 or from 1: name only the classes that occur, or use names as labels"
        )
    first = fitting[0] if fitting else int(0 not in numbers)
    return {float(first + index): index for index in range(count)}
