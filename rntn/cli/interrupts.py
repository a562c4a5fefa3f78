"""Ctrl-C always ends a command, with status 130. All work resumes after a kill."""

import _thread
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any, NoReturn

_SECONDS_TO_CLEAN_UP = 1.0


@contextmanager
def ended_by_ctrl_c() -> Iterator[None]:
    """Python's KeyboardInterrupt is not enough: libraries and the garbage collector swallow it."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # A shell's background job ignores Ctrl-C, and a host program may handle it.
        return
    pressed, report = False, sys.unraisablehook

    def on_signal(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        if pressed or _is_importing(frame):  # An exception can crash a half-loaded extension.
            _exit()
        pressed = True
        _thread.start_new_thread(_exit, (_SECONDS_TO_CLEAN_UP,))
        raise KeyboardInterrupt  # This lets scratch files be removed.

    def on_swallowed(unraisable: Any) -> None:
        _exit() if pressed else report(unraisable)

    with suppress(ValueError):  # Only the main thread may set a handler.
        signal.signal(signal.SIGINT, on_signal)
    sys.unraisablehook = on_swallowed
    try:
        yield
    finally:
        if pressed:
            _exit()
        sys.unraisablehook = report
        with suppress(ValueError):
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_importing(frame: FrameType | None) -> bool:
    while frame and "importlib._bootstrap" not in frame.f_code.co_filename:
        frame = frame.f_back
    return frame is not None


def _exit(delay: float = 0.0) -> NoReturn:
    """Leave without waiting for worker threads."""
    try:
        time.sleep(delay)
        show_cursor = b"\x1b[?25h" if os.isatty(2) else b""  # A progress bar hides it.
        os.write(2, show_cursor + b"rntn: interrupted\n")
        if not delay:  # After a delay, the main thread may be stuck in a write of its own.
            sys.stdout.flush()
    finally:
        os._exit(130)
