"""What the parser sees of a word: its row in the word tables, and hashes of its spelling."""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
from jaxtyping import Int

from rntn.text.normal import normalise

UNKNOWN = 0
SPELLING_BUCKETS = 4096
FEATURES = 6


class WordFeatures:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` are in normal form, and take the rows from 1 on."""
        self.words = list(words)
        self._rows = {word: row for row, word in enumerate(words, start=1)}

    def of(self, words: Sequence[str]) -> Int[np.ndarray, "words feature"]:
        distinct: dict[str, int] = {}
        places = [distinct.setdefault(word, len(distinct)) for word in words]
        table = np.array([self._describe(word) for word in distinct], np.int32)
        return table.reshape(-1, FEATURES)[places]

    def _describe(self, word: str) -> tuple[int, ...]:
        return self._rows.get(normalise(word), UNKNOWN), *_spelling(word)


@lru_cache(2**15)
def _spelling(word: str) -> tuple[int, ...]:
    cased = normalise(word, lowercase=False)
    lower = cased.lower()
    # The normal form makes an opening quotation mark look like a closing one.
    shape = _shape("`" if word in ("`", "``", "“", "‘") else cased)
    marks = [f"{n}{lower[-n:]}" for n in (1, 2, 3)] + [f"^{lower[:3]}", f"#{shape}"]
    return tuple(zlib.crc32(mark.encode(errors="replace")) % SPELLING_BUCKETS for mark in marks)


def _shape(word: str) -> str:
    """`Xx-x` for `Oscar-worthy`, `9x` for `1970s`."""
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word
    )
    return "".join(kind for kind, _ in groupby(kinds))
