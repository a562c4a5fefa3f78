"""Reading users' files, and writing ours so that no reader ever sees half of one."""

import bz2
import gzip
import hashlib
import json
import logging
import lzma
import os
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

import filelock
import numpy as np
import platformdirs
import safetensors
import safetensors.numpy

from rntn.errors import InputError

log = logging.getLogger(__name__)

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def reading(path: Path, mode: str = "rt", **options: Any) -> Iterator[IO[Any]]:
    """Open a user's file, decompressed if its name says so. Text is UTF-8, with any line ends."""
    if "t" in mode:
        options = {"encoding": "utf-8-sig", **options}
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, mode, **options) as file:
            yield file
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text ({error.reason}); save it as UTF-8") from error
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"{path}: damaged compressed file ({error})") from error
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes `path`'s place only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    with reading(path) as file:
        try:
            return json.load(file)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}:{error.lineno}: damaged JSON ({error.msg})") from error


def write_arrays(path: Path, arrays: Mapping[str, Any], header: Any = None) -> None:
    """Write named arrays and a JSON header as one safetensors file."""
    # safetensors scrambles arrays that are not in C order.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    metadata = {"json": json.dumps(header)}
    metadata["crc32"] = _checksum(contiguous, metadata["json"])
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(contiguous, metadata))


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays and the header that `write_arrays` wrote."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            metadata = {"json": "null"} | (file.metadata() or {})
    except (safetensors.SafetensorError, FileNotFoundError) as error:
        raise InputError(f"{path}: missing or damaged ({error})") from error
    if "crc32" in metadata and metadata["crc32"] != _checksum(arrays, metadata["json"]):
        raise InputError(f"{path}: damaged (its checksum differs)")
    return arrays, json.loads(metadata["json"])


def _checksum(arrays: Mapping[str, np.ndarray], header: str) -> str:
    crc = zlib.crc32(header.encode())
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other processes out of `folder`. The lock dies with its holder."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.info("waiting for another process that is writing %s", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def cache_dir() -> Path:
    """Where downloads and derived files are kept: `RNTN_CACHE`, else the user's cache."""
    return Path(os.environ.get("RNTN_CACHE") or platformdirs.user_cache_dir("rntn"))


def cores() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def file_hash(path: Path) -> str:
    """The SHA-256 of a file's bytes."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except (FileNotFoundError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}") from error


def digest(value: Any) -> str:
    """A short, stable name for a JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@cache
def code_hash(*patterns: str) -> str:
    """Changes with the files of this package that match."""
    package = Path(__file__).parent
    return digest([file_hash(file) for each in patterns for file in sorted(package.glob(each))])


def shipped(name: str) -> Path:
    """`conf` or `experiments`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
