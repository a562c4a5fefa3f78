"""How a class looks, in the terminal and on the page."""

from functools import cache
from typing import NamedTuple

from rntn.text.labels import SCALES, class_sources, polarity


class Look(NamedTuple):
    sign: str
    """Tells the class without its colour."""
    fill: str
    ink: str

    @property
    def css(self) -> str:
        return f"background:{self.fill};color:{self.ink}"


MOST_CLASSES = 7
"""How many probabilities are shown for one phrase."""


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


def score_look(score: float, task: object) -> Look:
    """The score as a sign. Its colour tells where it lies among the task's training scores."""
    if hasattr(task, "low") and hasattr(task, "high"):
        centre, step = (task.low + task.high) / 2, (task.high - task.low) / 5
    else:
        centre, step = getattr(task, "centre", score), getattr(task, "spread", 1.0)
    steps = sum(score > centre + step * edge for edge in (-1.5, -0.5, 0.5, 1.5)) - 2
    return _SCALE[steps]._replace(sign=f"{score:.3g}")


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
