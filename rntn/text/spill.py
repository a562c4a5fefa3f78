"""Arrays that grow with a corpus. A large one moves to disk, and is worked on a part at a time.

A spilled array is a read-only NumPy array over a temporary file. The file has no name, so the
system frees it with the array, or when the process ends in any way.
"""

import errno
import mmap
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.typing import DTypeLike

from rntn.storage import cache_dir

IN_MEMORY = 2**26
"""The most bytes of an array that stays in memory."""
_READ_AROUND = 2**21  # To read one page, the system may map this many bytes around it.


def collected(parts: Iterable[np.ndarray], dtype: DTypeLike) -> np.ndarray:
    """The parts end to end: in memory if they are small, and otherwise on disk."""
    parts = (np.ascontiguousarray(part, dtype) for part in parts)
    held, size = [np.empty(0, dtype)], 0
    for part in parts:
        held.append(part)
        size += part.nbytes
        if size > IN_MEMORY:
            break
    else:
        return np.concatenate(held)
    folder = _folder()
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines(part.data for part in held)
            held.clear()
            file.writelines(part.data for part in parts)
            file.flush()
            return array_in(file, dtype)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        advice = f"no room for temporary files in {folder}; TMPDIR can name another folder"
        raise OSError(error.errno, advice) from error


def array_in(file: IO[bytes], dtype: DTypeLike) -> np.ndarray:
    """A file's bytes as a read-only array, which stays on disk if it is large."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if size > IN_MEMORY else file.read()
    return np.ndarray(size // np.dtype(dtype).itemsize, dtype, data)


def loaded(part: np.ndarray) -> np.ndarray:
    """A slice of an array, in memory. The pages of a spilled array are then given back."""
    whole = part.base if isinstance(part.base, np.ndarray) else part
    if not isinstance(whole.base, mmap.mmap) or whole.flags.writeable:
        return part
    copy = np.array(part)
    if part.size and hasattr(mmap, "MADV_DONTNEED"):
        offset = part.ctypes.data - whole.ctypes.data
        start = max(offset // _READ_AROUND - 1, 0) * _READ_AROUND
        whole.base.madvise(mmap.MADV_DONTNEED, start, offset - start + part.nbytes + _READ_AROUND)
    return copy


def shuffled(parts: Iterable[np.ndarray], dtype: DTypeLike, rng: np.random.Generator) -> np.ndarray:
    """The parts' items in random order, with about one part in memory at a time.

    Each part is shuffled and cut into piles, and then each pile is shuffled.
    """
    ends = [0]

    def each_shuffled() -> Iterator[np.ndarray]:
        for part in parts:
            ends.append(ends[-1] + len(part))
            yield part.take(rng.permutation(len(part)))

    items = collected(each_shuffled(), dtype)
    starts, sizes, piles = np.array(ends[:-1]), np.diff(ends), len(ends) - 1

    def pile(first: np.ndarray, last: np.ndarray) -> np.ndarray:
        found = np.concatenate([loaded(items[a:b]) for a, b in zip(first, last, strict=True)])
        return found.take(rng.permutation(len(found)))

    cuts = (starts + sizes * at // max(piles, 1) for at in range(piles + 1))
    return collected((pile(*pair) for pair in pairwise(cuts)), dtype)


def _folder() -> str:
    """`TMPDIR` if it is set. Otherwise the cache comes first, since /tmp is often in memory."""
    if not os.environ.get("TMPDIR"):
        with suppress(OSError):
            cache_dir().mkdir(parents=True, exist_ok=True)
            if os.access(cache_dir(), os.W_OK):
                return str(cache_dir())
    return tempfile.gettempdir()
