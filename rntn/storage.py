"""Reading users' files, and writing ours so that no reader ever sees half of one."""

import codecs
import hashlib
import io
import json
import logging
import os
import re
import uuid
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, cast

import filelock
import numpy as np
import platformdirs
import safetensors

from rntn.archives import members
from rntn.errors import InputError

log = logging.getLogger(__name__)

_HEADER = "__header__"
_TYPE_NAMES = {"bool": "BOOL", "bfloat16": "BF16", "complex64": "C64"} | {
    f"{kind}{bits}": f"{kind[0].upper()}{bits}"
    for kind in ("float", "int", "uint")
    for bits in (8, 16, 32, 64)
}
# Control characters, the marks that reorder the text around them, and halves of UTF-16 pairs.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BAD_BYTE = "\udcff"
codecs.register_error("rntn.mark", lambda error: (_BAD_BYTE, cast(Any, error).end))


def printable(text: str) -> str:
    r"""Text that stays on one line, and cannot act on a terminal or on the text beside it.

    >>> print(printable("café\tau lait\x1b[2J"))
    café au lait\x1b[2J
    """
    return _UNPRINTABLE.sub(lambda m: " " if m[0] in "\t\n\r" else ascii(m[0])[1:-1], text)


@contextmanager
def reading(
    path: Path,
    mode: str = "rt",
    encoding: str = "utf-8",
    setting: str | None = None,
    **options: Any,
) -> Iterator[IO[Any]]:
    """Open a user's file, which may be compressed, or be the only file in an archive.

    Args:
        path: The file. It may be a pipe.
        mode: `rt` for text, with any line ends, or `rb` for bytes.
        encoding: The text's encoding. A byte-order mark before UTF-8 is dropped.
        setting: What the user must change to give another encoding, such as `data.encoding`.
        **options: Passed to `io.TextIOWrapper`.
    """
    with members(path) as found:
        if len(found) != 1:
            raise InputError(f"{path}: an archive of {len(found)} files; unpack it and name one")
        with found[0][1]() as stream:
            if "b" in mode:
                yield stream
            else:
                with decoding(stream, str(path), encoding, setting, **options) as text:
                    yield text


@contextmanager
def decoding(
    stream: Any, name: str, encoding: str = "utf-8", setting: str | None = None, **options: Any
) -> Iterator[IO[str]]:
    """A binary stream as text. A bad byte is an `InputError` with its line."""
    with io.TextIOWrapper(stream, codec(encoding, setting), **options) as text:
        try:
            yield text
        except UnicodeEncodeError:
            raise  # It comes from what the caller wrote, not from this file.
        except UnicodeError as error:
            raise not_text(name + _bad_line(text), encoding, setting) from error


def codec(encoding: str, setting: str | None = None) -> str:
    """Python's name for the encoding that a user gave."""
    try:
        "".encode(encoding)
    except (LookupError, ValueError) as error:
        problem = "no such encoding; try utf-8, utf-16, cp1252 or latin-1"
        raise InputError(f"{setting or 'encoding'}={encoding}: {problem}") from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def not_text(place: str, encoding: str = "utf-8", setting: str | None = None) -> InputError:
    """The error for bytes at `place` that are not text in `encoding`."""
    other = f", or give its encoding with {setting} (such as cp1252 or utf-16)" if setting else ""
    return InputError(f"{place}: not {encoding.upper()} text; save it as UTF-8{other}")


def _bad_line(text: io.TextIOWrapper) -> str:
    """`:N` for the first line with a bad byte. The decoder reads ahead, so it cannot tell."""
    with suppress(OSError, UnicodeError):  # A pipe cannot be read again.
        text.seek(0)
        text.reconfigure(errors="rntn.mark", newline=None)
        number = 1
        while block := text.read(2**16):
            before, found, _ = block.partition(_BAD_BYTE)
            number += before.count("\n")
            if found:
                return f":{number}"
    return ""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes `path`'s place only if the block ends well.

    Both the file and its new name reach the disk, so a power cut leaves the old file or the new.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        _sync(scratch, os.O_RDWR)
        scratch.replace(path)
        with suppress(OSError):  # Windows and some network file systems cannot sync a folder.
            _sync(path.parent, os.O_RDONLY)
    finally:
        scratch.unlink(missing_ok=True)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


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
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(header)
    metadata = {"crc32": _checksum(contiguous, text)}
    if header is not None:  # It may list words, and safetensors limits its own header to 100 MB.
        contiguous[_HEADER] = np.frombuffer(text.encode(), np.uint8)
    # The library's `save` holds two more copies of the arrays. Its `save_file` makes a private
    # file, leaves a scratch file of its own after a kill, and raises no OSError for a full disk.
    widest_first = dict(sorted(contiguous.items(), key=lambda x: (-x[1].itemsize, x[0])))
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(_contents(widest_first, metadata))
        file.writelines(map(_bytes, widest_first.values()))


def _contents(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> bytes:
    """The start of a safetensors file, which says where each array lies in the rest."""
    entries: dict[str, Any] = {"__metadata__": metadata}
    start = 0
    for name, array in arrays.items():
        span = start, (start := start + array.nbytes)
        kind = _TYPE_NAMES[array.dtype.name]
        entries[name] = {"dtype": kind, "shape": array.shape, "data_offsets": span}
    text = json.dumps(entries).encode()
    text += b" " * (-len(text) % 8)  # This aligns the arrays.
    return len(text).to_bytes(8, "little") + text


def _bytes(array: np.ndarray) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], Any]:
    """The arrays and the header that `write_arrays` wrote."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            metadata = {"json": "null"} | (file.metadata() or {})
    except (safetensors.SafetensorError, FileNotFoundError) as error:
        raise InputError(f"{path}: missing or damaged ({error})") from error
    if _HEADER in arrays:
        metadata["json"] = arrays.pop(_HEADER).tobytes().decode(errors="replace")
    if "crc32" in metadata and metadata["crc32"] != _checksum(arrays, metadata["json"]):
        raise InputError(f"{path}: damaged (its checksum differs)")
    return arrays, json.loads(metadata["json"])


def _checksum(arrays: Mapping[str, np.ndarray], header: str) -> str:
    crc = zlib.crc32(header.encode())
    for name in sorted(arrays):
        crc = zlib.crc32(_bytes(arrays[name]), crc)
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


def shipped(name: str) -> Path:
    """`conf` or `experiments`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent
    return package / name if (package / name).is_dir() else package.parent / name
