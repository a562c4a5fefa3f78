"""Where a corpus is, and a hash of its content."""

from functools import cache
from pathlib import Path

from rntn.data.imdb import imdb_reviews
from rntn.errors import InputError
from rntn.storage import digest, file_hash
from rntn.text.corpus_text import corpus_files

_LARGE_FILE = 2**24


def corpus_path(corpus: str) -> Path:
    return imdb_reviews() if corpus == "imdb" else Path(corpus).expanduser()


def corpus_hash(path: Path) -> str:
    return digest([content_hash(file) for file in corpus_files(path)])


def content_hash(path: Path) -> str:
    """A file's hash. A large file is read once in a process, for as long as it is not touched."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise InputError(f"{path}: a pipe or device cannot be read twice; save it as a file")
    if not path.is_file() or (status := path.stat()).st_size < _LARGE_FILE:
        return file_hash(path)
    return _remembered_hash(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@cache
def _remembered_hash(path: Path, *status: int) -> str:
    return file_hash(path)
