"""Keeping compiled programs between commands."""

import os
from compression import zstd
from contextlib import suppress
from pathlib import Path

import filelock

from rntn.storage import cache_dir

MAX_BYTES = 2**30


def keep_compiled() -> None:
    """Turn on JAX's compilation cache, unless the user has set it up. For commands only."""
    import jax

    if not jax.config.values["jax_compilation_cache_dir"] and (folder := private_folder()):
        repair(folder)
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
        # A kept program is still lowered to find its key. Lines of source would only slow that.
        jax.config.update("jax_traceback_in_locations_limit", 0)


def private_folder() -> Path | None:
    """A folder of the cache that only this user can write to, since a program is machine code."""
    user = os.geteuid() if hasattr(os, "geteuid") else None  # Windows has no such numbers.
    folder = cache_dir() / ("compiled" if user is None else f"compiled-{user}")
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError:
        return None  # A read-only cache costs time and nothing else.
    status = folder.lstat()
    is_shared = user is not None and (status.st_uid != user or status.st_mode & 0o022)
    return folder if os.access(folder, os.W_OK) and not is_shared else None


def repair(folder: Path) -> None:
    """Delete the entries that a killed process left half written.

    JAX writes a program to `KEY-cache` in place, and then its time of use to `KEY-atime`. It never
    replaces a program that is cut off, and one with no time makes every later write fail.
    """
    # JAX holds this lock while it writes. If it is busy, the next command does the repair.
    with suppress(OSError), filelock.FileLock(folder / ".lockfile", timeout=1):
        names, stamp = {path.name for path in folder.iterdir()}, folder / ".repaired"
        since = stamp.stat().st_mtime_ns if stamp.name in names else 0
        for key in (name.removesuffix("-cache") for name in names if name.endswith("-cache")):
            program, used = folder / f"{key}-cache", folder / f"{key}-atime"
            is_new = program.stat().st_mtime_ns >= since
            if used.name not in names or (is_new and not _is_whole(program.read_bytes())):
                program.unlink()
                used.unlink(missing_ok=True)
        stamp.touch()


def _is_whole(program: bytes) -> bool:
    try:
        zstd.decompress(program)
    except zstd.ZstdError:
        return False
    return True
