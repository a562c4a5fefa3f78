"""What the terminal and the page share: how a class looks, and how a phrase is shortened."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from rntn.text.labels import SCALES, class_sources, polarity


class Look(NamedTuple):
    sign: str
    """Tells the class without its colour."""
    fill: str
    ink: str


# Orange against blue stays apart in each common kind of colour blindness.
_SCALE = {
    -2: Look("−−", "#b84a00", "#ffffff"),
    -1: Look("−", "#f5a95c", "#000000"),
    0: Look("0", "#e2e2e2", "#000000"),
    1: Look("+", "#86bdf0", "#000000"),
    2: Look("++", "#1660b8", "#ffffff"),
}
# Okabe and Ito's palette, for classes that are not a scale.
_CATEGORIES = ("#e69f00", "#56b4e9", "#009e73", "#f0e442", "#cc79a7", "#d55e00", "#e2e2e2")


@cache
def looks(class_names: tuple[str, ...]) -> list[Look]:
    values = [polarity(name) for name in class_names]
    if (
        len(values) == 5
        and None not in values
        and (sources := class_sources(class_names, SCALES[5]))
    ):
        values = [sources.index([at]) - 2 for at in range(5)]  # As with "somewhat negative".
    if None not in values and len(set(values)) == len(values):
        return [_SCALE[value] for value in values if value is not None]
    short = all(len(name) <= 2 for name in class_names)
    return [
        Look(name if short else str(index), _CATEGORIES[index % len(_CATEGORIES)], "#000000")
        for index, name in enumerate(class_names)
    ]


def abridged(words: Sequence[str], start: int, length: int, most: int) -> str:
    """A phrase, with its middle left out if it has over `most` words."""
    stop = start + length
    if length <= most:
        return " ".join(words[start:stop])
    return " ".join([*words[start : start + most // 2], "…", *words[stop - most // 2 : stop]])
