"""Things that are costly to make, made once and kept in the user's cache."""

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.storage import cache_dir, digest, locked

log = logging.getLogger(__name__)


def cached[Thing](
    kind: str,
    key: Any,
    make: Callable[[Path | None], Thing],
    load: Callable[[Path], Thing],
    save: Callable[[Thing, Path], None],
    root: Path | None = None,
) -> Thing:
    """Load a thing, or make it while other processes wait. A cache that fails costs only time.

    Args:
        kind: The cache's sub-folder.
        key: All that the thing depends on, as JSON, with the fingerprint of its code.
        make: Makes it. It is given a folder for checkpoints, or None if the cache is read-only.
        load: Reads it from a folder, and raises `InputError` if it is missing or damaged.
        save: Writes it to a folder.
        root: Where to keep it, if not in the user's cache.
    """
    folder = (root or cache_dir()) / kind / digest(key)
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(folder))
        except OSError as error:
            log.warning("cannot write to the cache (%s); RNTN_CACHE can name another folder", error)
            writable = False
        else:
            writable = True
            for leftover in folder.glob(".partial-*"):  # of a process that was killed
                leftover.unlink()
        try:
            return load(folder)
        except InputError:
            pass  # Not there yet, or damaged.
        thing = make(folder if writable else None)
        try:
            if writable:
                save(thing, folder)
        except OSError as error:
            log.warning("could not keep %s in the cache (%s)", kind, error)
        return thing
