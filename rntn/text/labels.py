"""What the names of classes mean."""

import math
import re
import unicodedata
from collections.abc import Sequence

NUMBER = re.compile(r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?", re.ASCII)
"""With a decimal point or a decimal comma."""
_DEGREES = {
    2: ["very", "strongly", "strong", "extremely", "highly"],
    1: [""],
    0.5: ["somewhat", "slightly", "mildly", "weakly", "weak", "rather", "fairly"],
}
POLARITIES: dict[str, float] = {"neutral": 0, "neu": 0} | {
    f"{adverb} {name}".strip(): sign * degree
    for sign, names in {-1: ["negative", "neg", "bad"], 1: ["positive", "pos", "good"]}.items()
    for name in names
    for degree, adverbs in _DEGREES.items()
    for adverb in adverbs
}
"""The names of sentiment, each with a value that puts it in order."""

NO_LABEL = {"", "na", "n/a", "#n/a", "nan", "null", "#div/0!", "#value!", "#ref!", "#name?"}
"""What programs write for a missing label, in lower case."""

SCALES = {
    2: ("negative", "positive"),
    3: ("negative", "neutral", "positive"),
    5: ("very negative", "negative", "neutral", "positive", "very positive"),
}
# The numbers that sentiment data sets use for those scales.
_NUMBERED_SCALES = [
    *([0, 1], [1, 2], [-1, 1], [0, 4], [1, 5]),
    *([0, 1, 2], [1, 2, 3], [-1, 0, 1], [0, 2, 4]),
    *([0, 1, 2, 3, 4], [1, 2, 3, 4, 5], [-2, -1, 0, 1, 2]),
]

Key = float | str


def polarity(name: str) -> int | None:
    """From -2 to 2 for a name such as `very negative` or `pos`."""
    value = POLARITIES.get(str(label_key(name)))
    return None if value is None else int(math.copysign(math.ceil(abs(value)), value))


def is_scale(names: Sequence[str]) -> bool:
    """Whether classes run from negative to positive, as stars do and topics do not."""
    values = [POLARITIES.get(str(key), key) for key in map(label_key, names)]
    numbers = [value for value in values if not isinstance(value, str)]
    return numbers == sorted(numbers) and len(numbers) == len(names)


def label_key(label: str) -> Key:
    """The same for `4` and `4.0`, and for `Very negative` and `very_negative`."""
    label = unicodedata.normalize("NFKC", label).casefold().replace("−", "-").strip()
    if NUMBER.fullmatch(bare := label.removeprefix("'")):
        return float(bare.replace(",", ".")) + 0.0
    return " ".join(re.sub(r"(?<=\w)[_-](?=\w)", " ", label.removesuffix(".")).split())


def class_sources(old_names: Sequence[str], new_names: Sequence[str]) -> list[list[int]] | None:
    """For each new class, the old classes that certainly mean it; None if any is in doubt.

    Numbers that are usual for sentiment, such as 0 and 1 or 1 to 5, run from negative to positive.

    >>> class_sources(SCALES[5], ["pos", "neg"])
    [[3, 4], [0, 1]]
    >>> class_sources(SCALES[2], SCALES[5]) is None
    True
    """
    old, new = ([label_key(name) for name in names] for names in (old_names, new_names))
    if not old or not new:
        return None
    by_name = [[old.index(key)] for key in new] if set(new) <= set(old) else None
    by_meaning = _by_sentiment(_sentiments(old_names), _sentiments(new_names))
    if by_name and by_meaning and by_name != by_meaning and isinstance(new[0], float):
        return None  # 0 and 1 may be a scale of their own, or the first two of 0 to 4.
    return by_meaning or by_name


def as_sentiments(names: Sequence[str]) -> Sequence[str]:
    """The names, or what they stand for if they are numbers that are usual for sentiment."""
    return SCALES[len(names)] if list(map(label_key, names)) in _NUMBERED_SCALES else names


def _sentiments(names: Sequence[str]) -> list[float]:
    """Each class's value in `POLARITIES`, or an empty list if these are not sentiments."""
    keys = list(map(label_key, as_sentiments(names)))
    values = [POLARITIES[str(key)] for key in keys if key in POLARITIES]
    return values if len(set(values)) == len(keys) else []


def _by_sentiment(old: list[float], new: list[float]) -> list[list[int]] | None:
    sources = []
    for value in new:
        theirs, ours = (
            sorted(each for each in side if each * value > 0 or each == value)
            for side in (old, new)
        )
        if ours in ([-1], [1]):  # With no degrees beside it, `negative` covers them all.
            meant = theirs
        elif len(ours) == len(theirs) > 1:
            meant = [theirs[ours.index(value)]]
        else:
            meant = [value] if set(ours) <= set(theirs) else []
        sources.append(sorted(map(old.index, meant)))
    return sources if sources and all(sources) else None
