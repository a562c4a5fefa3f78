"""Numbering the pieces of a text between white space, without a Python object for each."""

from collections import defaultdict
from itertools import count

import numpy as np
from jaxtyping import Int

LINE_END_PIECE = b"\xff"  # No UTF-8 text holds this byte.

_SLOT_BITS = 19
_LONG = 16
_MASKS = np.array([256 ** min(max(size, 0), 8) - 1 for size in range(-8, _LONG + 1)], np.uint64)


class PieceNumbers:
    """Gives each new piece the next number. A line's end is piece 0.

    The dictionary is the record. Before it stands a table of recent pieces of under 16 bytes, each
    as two integers, which NumPy searches three times sooner than `bytes.split` can fill a list.
    """

    def __init__(self) -> None:
        self.numbers: dict[bytes, int] = defaultdict(count(1).__next__, {LINE_END_PIECE: 0})
        self._recent = np.zeros((2**_SLOT_BITS, 3), np.uint64)

    def __call__(self, text: bytes) -> Int[np.ndarray, " pieces"]:
        text = b" " + text.replace(b"\n", b" " + LINE_END_PIECE + b" ") + b" " * _LONG
        octets = np.frombuffer(text, np.uint8)
        space = (octets == ord(" ")) | (octets - ord("\t") <= ord("\r") - ord("\t"))
        starts, stops = (np.flatnonzero(space[1:] != space[:-1]) + 1).reshape(-1, 2).T
        sizes = np.minimum(stops - starts, _LONG)

        eights = np.ndarray(len(text) - 7, "<u8", text, strides=1)
        head = eights[starts] & _MASKS.take(sizes + 8)
        tail = eights[starts + 8] & _MASKS.take(sizes) | sizes.astype(np.uint64) << 56
        mixed = (head ^ head >> 29 ^ tail * 0xC2B2AE3D27D4EB4F) * 0x9E3779B97F4A7C15
        slots = (mixed >> 64 - _SLOT_BITS).astype(np.intp)

        heads, tails, numbers = self._recent.take(slots, 0).T
        missed = np.flatnonzero((heads != head) | (tails != tail) | (sizes == _LONG))
        bounds = zip(starts[missed].tolist(), stops[missed].tolist(), strict=True)
        numbers[missed] = [self.numbers[text[start:stop]] for start, stop in bounds]
        short = missed[sizes[missed] < _LONG]
        self._recent[slots[short]] = np.stack([head[short], tail[short], numbers[short]], 1)
        return numbers.astype(np.int32)
