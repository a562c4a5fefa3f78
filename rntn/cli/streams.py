"""A command's standard streams, which may be closed, and the messages written to them."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO


def safe(message: object) -> str:
    """A message that may quote a user's text, made safe for a terminal. It keeps its lines."""
    from rntn.storage import printable

    return "\n".join(map(printable, str(message).split("\n")))


def discard(stream: TextIO) -> None:
    """Send all that is still to be written to a stream, Python's last flush too, to nowhere."""
    with open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def standard_streams(outlive_reader: bool) -> Iterator[None]:
    """Log to standard error, and let no failure to write there stop the command.

    With `outlive_reader`, the command also goes on when the reader of its output has gone.
    """
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # Or the next file to be opened would take its place.
            setattr(sys, name, open(os.devnull, "r+", encoding="utf-8"))  # noqa: PTH123, SIM115
    logging.basicConfig(format="%(message)s", handlers=[_StandardError()])
    logging.getLogger("rntn").setLevel(logging.INFO)
    stdout, stderr = sys.stdout, sys.stderr
    sys.stderr = _Forgiving(stderr, OSError)
    if outlive_reader:
        sys.stdout = _Forgiving(stdout, BrokenPipeError)
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        finally:
            sys.stdout, sys.stderr = stdout, stderr


class _Forgiving:
    """A stream that discards its text from its first `error` on."""

    def __init__(self, stream: TextIO, error: type[OSError]) -> None:
        self._stream, self._error = stream, error

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Any, *arguments: str) -> None:
        try:
            action(*arguments)
        except self._error:
            discard(self._stream)


class _StandardError(logging.Handler):
    """Looks `sys.stderr` up for each line, since a progress bar redirects it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(safe(self.format(record)) + "\n")
