"""From the words of sentences to rows of a transformer's pieces, and back to the words."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from rntn.text.normal import normalise
from rntn.trees.trees import ranges

ROW_PIECES = 96

_NO_SPACE_BEFORE = re.compile(r"'(s|re|ve|ll|d|m)?|n't|[.,;:!?%)\]}]+", re.IGNORECASE)
_NO_SPACE_AFTER = {"(", "[", "{", "$", "£", "€"}
_OPENING_QUOTES, _CLOSING_QUOTES = {"``", "`", "“", "‘"}, {"''", "”"}


class Packed(NamedTuple):
    """Windows of text end to end in rows, and which of their places each word's pieces have."""

    ids: Int[np.ndarray, "rows pieces"]
    positions: Int[np.ndarray, "rows pieces"]
    segments: Int[np.ndarray, "rows pieces"]
    """The number of each place's window, from 1; 0 for padding."""
    words: Int[np.ndarray, " links"]
    places: Int[np.ndarray, " links"]
    """Word `words[k]` has the piece at `places[k]` of the flattened rows."""


def as_text(words: Sequence[str]) -> tuple[str, Int[np.ndarray, "words 2"]]:
    """The sentence as people write it, and where in that each word starts and stops."""
    parts, spans, size = [], [], 0
    is_quoting, follows_closely = False, True
    for word in words:
        opens = word in _OPENING_QUOTES or (word == '"' and not is_quoting)
        closes = word in _CLOSING_QUOTES or (word == '"' and is_quoting)
        # A tokenizer refuses half of a UTF-16 pair.
        form = normalise(word, lowercase=False).encode(errors="replace").decode()
        is_quoting = opens if form == '"' else is_quoting
        is_close = follows_closely or closes or (not opens and _NO_SPACE_BEFORE.fullmatch(form))
        parts.append(("" if is_close else " ") + form.replace("\xa0", " "))
        size += len(parts[-1])
        spans.append((size - len(form), size))
        follows_closely = opens or form in _NO_SPACE_AFTER
    return "".join(parts), np.array(spans)


def pack(tokenizer: Any, sentences: Sequence[Sequence[str]], window: int, least: int = 0) -> Packed:
    """A word has every piece that overlaps it, so `does` and `n't` may share `doesn`.

    Empty rows are added until there is room for `least` pieces.
    """
    texts, spans = zip(*map(as_text, sentences), strict=True)
    before, after = _marks(tokenizer)
    windows: list[list[int]] = []
    # For each piece: the window that it is read in, and its position there.
    read_at: list[np.ndarray] = []
    firsts, counts, total = [], [], 0
    encodings = tokenizer.encode_batch(list(texts), add_special_tokens=False)
    for encoding, span in zip(encodings, spans, strict=True):
        ids, room = encoding.ids, window - len(before) - len(after)
        starts, chosen = _windows(len(ids), room)
        positions = np.arange(len(ids)) - starts[chosen] + len(before)
        read_at.append(np.stack([len(windows) + chosen, positions]))
        windows += [before + ids[start : start + room] + after for start in starts]

        begins, ends = np.array(encoding.offsets, int).reshape(-1, 2).T
        first = np.searchsorted(np.maximum.accumulate(ends), span[:, 0], "right")
        firsts.append(total + first)
        counts.append(np.maximum(np.searchsorted(begins, span[:, 1]) - first, 0))
        total += len(ids)

    sizes = np.array([len(each) for each in windows])
    origins, shape = _first_fit(sizes, window, least)
    rows, used = np.zeros((3, shape[0] * shape[1]), np.int32), ranges(origins, sizes)
    rows[0, used] = np.concatenate(windows)
    rows[1, used] = ranges(np.zeros_like(sizes), sizes)
    rows[2, used] = np.repeat(np.arange(len(sizes)) + 1, sizes)
    count = np.concatenate(counts)
    chosen, positions = np.concatenate(read_at, axis=1)[:, ranges(np.concatenate(firsts), count)]
    ids, places, segments = rows.reshape(3, *shape)
    words = np.repeat(np.arange(len(count)), count)
    return Packed(ids, places, segments, words, origins[chosen] + positions)


def _marks(tokenizer: Any) -> tuple[list[int], list[int]]:
    """The pieces that go before and after every text, such as `[CLS]` and `[SEP]`."""
    encoding = tokenizer.encode("a")
    own = [at for at, sequence in enumerate(encoding.sequence_ids) if sequence is not None]
    return encoding.ids[: own[0]], encoding.ids[own[-1] + 1 :]


def _windows(pieces: int, room: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts of windows that overlap by a quarter, and the one most central to each piece."""
    last = max(pieces - room, 0)
    starts = np.append(np.arange(0, last, room - room // 4), last)
    return starts, np.searchsorted((starts[1:] + starts[:-1] + room) // 2, range(pieces), "right")


def _first_fit(sizes: np.ndarray, window: int, least: int) -> tuple[np.ndarray, tuple[int, int]]:
    """Each window's first place, and the rows' shape. Each shape costs a compilation."""
    width = ROW_PIECES
    while width < sizes.max():
        width = min(2 * width, window)
    filled, origins = np.zeros(len(sizes), int), np.zeros(len(sizes), int)
    for each in np.argsort(-sizes, kind="stable"):
        row = np.argmax(filled + sizes[each] <= width)
        origins[each] = row * width + filled[row]
        filled[row] += sizes[each]
    rows = max(int(np.count_nonzero(filled)), -(-least // width), 1)
    step = 1 if rows <= 12 else 2 ** (rows.bit_length() - 3)
    return origins, (-(-rows // step) * step, width)
