"""What the names of classes mean."""

import re
import unicodedata
from collections.abc import Sequence

_NUMBER = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?", re.ASCII)
POLARITIES = {
    name: value
    for value, names in {
        -2: ["very negative", "strongly negative", "extremely negative", "very bad"],
        -1: ["negative", "neg", "bad"],
        0: ["neutral", "neu"],
        1: ["positive", "pos", "good"],
        2: ["very positive", "strongly positive", "extremely positive", "very good"],
    }.items()
    for name in names
}

Key = float | str


def polarity(name: str) -> int | None:
    """From -2 to 2 for a name such as `very negative` or `pos`."""
    return POLARITIES.get(str(label_key(name)))


def is_scale(names: Sequence[str]) -> bool:
    """Whether classes run from negative to positive, as stars do and topics do not."""
    values = [POLARITIES.get(str(key), key) for key in map(label_key, names)]
    numbers = [value for value in values if not isinstance(value, str)]
    return numbers == sorted(numbers) and len(numbers) == len(names)


def label_key(label: str) -> Key:
    """The same for `4` and `4.0`, and for `Very negative` and `very_negative`."""
    label = unicodedata.normalize("NFKC", label).casefold().replace("−", "-").strip()
    if _NUMBER.fullmatch(bare := label.removeprefix("'")):
        return float(bare.replace(",", ".")) + 0.0
    return " ".join(re.sub(r"(?<=\w)[_-](?=\w)", " ", label.removesuffix(".")).split())
