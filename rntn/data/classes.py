"""The classes of a data set, from the labels of its training files."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rntn.data.labelled import Labelled
from rntn.errors import InputError
from rntn.storage import printable
from rntn.text.labels import POLARITIES, SCALES, Key, label_key
from rntn.trees.tree import MAX_CLASSES


@dataclass(frozen=True)
class Classes:
    names: Sequence[str]
    """Empty if the labels are real numbers."""
    numbers: dict[Key, int] = field(default_factory=dict)
    """The class that each number means in a table, if the classes are named with words."""
    stated: int | None = None
    """How many classes the user says that the files have."""

    @property
    def index(self) -> dict[Key, int]:
        return self.numbers | {label_key(name): at for at, name in enumerate(self.names)}


def find_classes(
    files: Sequence[Labelled], names: Sequence[str] = (), count: int | None = None
) -> Classes:
    """The classes that the user has named or counted, or else those of these training files."""
    if count and names and count != len(names):
        raise InputError(f"data.classes={count}, but data.class_names has {len(names)}")
    keys = list(map(label_key, names))
    if len(set(keys)) < len(names):
        raise InputError(f"data.class_names names a class twice: {shown(names)}")
    numbers = numbers_among(x for file in files if not file.indexed for x in file.counts)
    if names:
        words = numbers and all(isinstance(key, str) for key in keys)
        return Classes(names, numbered(numbers, len(names)) if words else {}, len(names))
    if trees := [file for file in files if file.indexed]:
        return Classes(default_names(count or _count_classes(trees)), stated=count)
    names = _found_names(files)
    if count and count > len(names) == len(numbers):
        names = [f"{number:g}" for number in numbered(numbers, count)]
    if count and count != len(names):
        raise InputError(f"data.classes={count}, but the training labels are {shown(names)}")
    return Classes(names, stated=count)


def default_names(count: int) -> list[str]:
    """For classes that have only an index, as those of trees do."""
    return list(SCALES[5] if count == 5 else map(str, range(count)))


def in_order(labels: Iterable[str]) -> list[str]:
    """Numbers and names of sentiment in order of value; other names in alphabetical order."""
    spellings: dict[Key, str] = {}
    for label in labels:
        spellings.setdefault(label_key(label), label)
    words = sorted(key for key in spellings if isinstance(key, str))
    if all(word in POLARITIES for word in words):
        words.sort(key=POLARITIES.__getitem__)
    numbers = [f"{number:.15g}" for number in numbers_among(spellings.values())]
    return numbers + [spellings[word] for word in words]


def numbers_among(labels: Iterable[str]) -> list[float]:
    return sorted({key for key in map(label_key, labels) if isinstance(key, float)})


def numbered(numbers: list[float], count: int) -> dict[Key, int]:
    """Which of `count` named classes each number means."""
    if len(numbers) == count:
        return {number: index for index, number in enumerate(numbers)}
    fitting = [first for first in (0, 1) if set(numbers) <= set(range(first, first + count))]
    if len(fitting) == 2:
        raise InputError(
            f"the labels run from {numbers[0]:g} to {numbers[-1]:g}, so the {count} classes could "
            "count from 0 or from 1: name only the classes that occur, or use names as labels"
        )
    first = fitting[0] if fitting else int(0 not in numbers)
    return {float(first + index): index for index in range(count)}


def shown(names: Sequence[str]) -> str:
    """Class names for a message."""
    return printable(", ".join(name[:40] for name in names[:12])) + ", ..." * (len(names) > 12)


def _found_names(files: Sequence[Labelled]) -> list[str]:
    counts = sum((Counter(file.counts) for file in files), Counter[str]())
    names = in_order(label for label, _ in counts.most_common())
    numbers, source = len(numbers_among(names)), files[0].source
    if 0 < numbers < len(names):
        odd_type = str if 2 * numbers >= len(names) else float
        file, odd = next(
            (file, x) for file in files for x in file.counts if isinstance(label_key(x), odd_type)
        )
        raise InputError(
            f"{file.place(odd)}: the labels mix numbers and names, as {odd[:40]!r} here; "
            "correct it, or list every class in data.class_names"
        )
    if len(names) > MAX_CLASSES:
        raise InputError(
            f"{source}: {len(names):,} different labels are too many classes; "
            "check data.label_column, or use task=regress for scores"
        )
    if len(names) < 2:
        raise InputError(f"{source}: every label is {names[0][:40]!r}; two classes are needed")
    return names


def _count_classes(files: Sequence[Labelled]) -> int:
    """One more than the highest label, unless that label stands apart, as a typing slip does."""
    *_, second, highest = sorted({0, 1, *(int(label) for file in files for label in file.counts)})
    if highest > 4 and highest - second > 1:
        place = next(file for file in files if str(highest) in file.counts).place(str(highest))
        raise InputError(
            f"{place}: the label {highest} is far above the others. "
            f"If it is meant, set data.classes={highest + 1}"
        )
    return highest + 1
