"""The files inside a compressed file or an archive. The first bytes tell its form, not its name."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from rntn.errors import InputError

Member = tuple[str, Callable[[], Any]]
"""A file's name for messages, and a function that opens it as a binary stream."""

_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_SUFFIXES = (".gz", ".tgz", ".bz2", ".xz", ".zip", ".tar")
_SYSTEM = ("__macosx", "desktop.ini", "thumbs.db")
_ZIP = re.compile(rb"PK(\x03\x04|\x05\x06)")
_TAR = re.compile(rb".{257}ustar(\x0000|  \x00)", re.DOTALL)
_UNSUPPORTED = {b"\x28\xb5\x2f\xfd": "Zstandard", b"7z\xbc\xaf": "7-Zip", b"Rar!\x1a": "RAR"}
_DAMAGE = (EOFError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, tarfile.TarError)


@contextmanager
def members(path: Path) -> Iterator[list[Member]]:
    """The files of a zip or tar archive, less hidden ones; or else the one file, decompressed.

    Damage that shows while they are read is an `InputError` that names `path`.
    """
    with ExitStack() as stack:
        try:
            raw = stream = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        try:
            for signature, decompress in _DECOMPRESSORS.items():
                if re.match(signature, _head(raw)):
                    stream = stack.enter_context(decompress(raw))
                    break
            head = _head(stream)
            for signature, form in _UNSUPPORTED.items():
                if head.startswith(signature):
                    raise InputError(f"{path}: a {form} archive, which is not supported; unpack it")
            if _ZIP.match(head):
                yield _zip_members(stack.enter_context(zipfile.ZipFile(stream)), path)
            elif _TAR.match(head):
                yield _tar_members(stack.enter_context(tarfile.TarFile(fileobj=stream)), path)
            elif stream is raw and path.suffix.lower() in _SUFFIXES and b"\0" in head:
                raise EOFError(f"it does not begin as a {path.suffix} file does")
            else:  # This may still be named .gz: browsers decompress a download and keep its name.
                yield [(str(path), partial(nullcontext, stream))]
        except (*_DAMAGE, OSError) as error:
            # The gzip and bz2 modules report damage as an OSError with no number.
            if isinstance(error, OSError) and (error.errno or stream is raw):
                raise
            raise InputError(f"{path}: damaged compressed file or archive ({error})") from error


def is_hidden(name: str) -> bool:
    """Whether a relative path is one that people do not see, such as `.DS_Store`."""
    parts = PurePosixPath(name).parts
    return any(part.lower() in _SYSTEM or (part[0] == "." and part != "..") for part in parts)


def _head(stream: Any) -> bytes:
    return stream.peek(512)[:512]  # Peeking also works on a pipe.


def _zip_members(archive: zipfile.ZipFile, path: Path) -> list[Member]:
    def opened(name: str) -> Any:
        try:
            return archive.open(name)
        except RuntimeError as error:  # It has a password, or a rare kind of compression.
            raise InputError(f"{path}: {error}; unpack it first") from error

    names = sorted(n for n in archive.namelist() if not n.endswith("/") and not is_hidden(n))
    if "[Content_Types].xml" in names or "META-INF/manifest.xml" in names:
        raise InputError(f"{path}: a workbook or a document; save it as CSV (UTF-8) or plain text")
    return [(f"{path}/{name}", partial(opened, name)) for name in names]


def _tar_members(archive: Any, path: Path) -> list[Member]:
    files = [each for each in archive if each.isfile() and not is_hidden(each.name)]
    # The tarfile module takes a bad header for the end, but a whole archive ends in zeros.
    if set(archive.fileobj.read(2**20)) != {0}:
        raise EOFError("the archive is cut off, or a header in it is damaged")
    return [(f"{path}/{each.name}", partial(archive.extractfile, each)) for each in files]
