"""What the parser sees of a word: its row in the word tables, and hashes of its spelling."""

import struct
import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import count, groupby

import numpy as np
from jaxtyping import Int

from rntn.text.normal import normalise

UNKNOWN = 0
SPELLING_BUCKETS = 4096
FEATURES = 6
_ROW = struct.Struct(f"={FEATURES}i")


class WordFeatures:
    def __init__(self, words: Sequence[str]) -> None:
        """`words` are in normal form, and take the rows from 1 on."""
        self.words = list(words)
        self._rows = dict(zip(words, count(1)))

    def of(self, words: Sequence[str]) -> Int[np.ndarray, "words feature"]:
        rows = {word: self._row(word) for word in set(words)}
        return np.frombuffer(b"".join(map(rows.__getitem__, words)), np.int32).reshape(-1, FEATURES)

    def _row(self, word: str) -> bytes:
        form, spelling = _spelling(word)
        return _ROW.pack(self._rows.get(form, UNKNOWN), *spelling)


@lru_cache(2**15)
def _spelling(word: str) -> tuple[str, tuple[int, ...]]:
    """The normal form of a word, and its hashes."""
    cased = normalise(word, lowercase=False)
    lower = cased.lower()
    # The normal form makes an opening quotation mark look like a closing one.
    shape = _shape("`" if word in ("`", "``", "“", "‘") else cased)
    marks = [f"{n}{lower[-n:]}" for n in (1, 2, 3)] + [f"^{lower[:3]}", f"#{shape}"]
    hashes = [zlib.crc32(mark.encode(errors="replace")) % SPELLING_BUCKETS for mark in marks]
    return lower, tuple(hashes)


def _shape(word: str) -> str:
    """`Xx-x` for `Oscar-worthy`, `9x` for `1970s`."""
    if word.isascii() and word.isalpha() and word.islower():
        return "x"
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "9" if c.isdigit() else c for c in word
    )
    return "".join(kind for kind, _ in groupby(kinds))
