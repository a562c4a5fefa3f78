"""A stream of text as numbered lines, in blocks that never wait for input still to come."""

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from rntn.errors import InputError
from rntn.storage import codec, not_text

MAX_LINE_CHARACTERS = 2_000_000
_READ_BYTES = 1 << 18
_SETTING = "--encoding"
# Bytes that failed to decode, and the zeros that fill UTF-16 and binary files.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")


class Lines:
    """The lines of a binary stream, each given as soon as it is whole.

    `start` is what the caller has read from the stream already.
    """

    def __init__(
        self, stream: Any, source: str, encoding: str = "utf-8", start: bytes = b""
    ) -> None:
        self._stream, self.source, self._encoding, self._start = stream, source, encoding, start
        self.count = 0
        """How many lines have been given."""
        self.paused = False
        """Whether the next line that is not blank has yet to be read, which may mean a wait."""

    def __iter__(self) -> Iterator[str]:
        text = codecs.getincrementaldecoder(codec(self._encoding, _SETTING))("surrogateescape")
        decoder, rest, more = io.IncrementalNewlineDecoder(text, translate=True), "", True
        while more:
            more = bool(data := self._start or self._stream.read1(_READ_BYTES))
            self._start = b""
            # A full read of a file leaves more to read at once. A pipe may always keep us waiting.
            may_wait = len(data) < _READ_BYTES or not self._stream.seekable()
            try:
                lines = (rest + decoder.decode(data, final=not more)).split("\n")
            except UnicodeError as error:
                raise not_text(self.source, self._encoding, _SETTING) from error
            rest = lines.pop()
            if len(rest) > MAX_LINE_CHARACTERS or (rest and not more):
                lines.append(rest)
            last = max((at for at, line in enumerate(lines) if line.strip()), default=0)
            for at, line in enumerate(lines):
                self.count, self.paused = self.count + 1, may_wait and at >= last
                yield self._checked(line)

    def _checked(self, line: str) -> str:
        place = f"{self.source}:{self.count}"
        if len(line) > MAX_LINE_CHARACTERS:
            raise InputError(f"{place}: a line may have {MAX_LINE_CHARACTERS:,} characters at most")
        if _NOT_TEXT.search(line):
            raise not_text(place, self._encoding, _SETTING)
        return line


def is_paused(lines: object) -> bool:
    """Whether to read on from a source of any kind may mean a wait."""
    return isinstance(lines, Lines) and lines.paused


def in_blocks[Item](
    items: Iterable[Item], size: Callable[[Item], int], limit: int, lines: object
) -> Iterator[list[Item]]:
    """Group items up to a total size, or until the `lines` that they come from pause.

    The items before a bad one are given before its error is raised.
    """
    block: list[Item] = []
    total, failure = 0, None
    try:
        for item in items:
            block.append(item)
            total += size(item)
            if total >= limit or is_paused(lines):
                yield block
                block, total = [], 0
    except InputError as error:
        failure = error
    if block:
        yield block
    if failure:
        raise failure
