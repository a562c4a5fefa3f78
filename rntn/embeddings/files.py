"""Vector files: GloVe text, word2vec text and word2vec binary, plain or compressed."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import orjson

from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.storage import reading, replacing

log = logging.getLogger(__name__)

Format = Literal["word2vec", "glove", "binary"]
Record = tuple[int, bytes, bytes]
"""A line or record number, a word, and its vector as the file has it."""

MAX_DIM = 65_536
_MAX_RECORD_BYTES = 32 * MAX_DIM
_NUMBERS_A_BATCH = 2**19
_HEADER = re.compile(rb"\s*(\d{1,15})[ \t]+(\d{1,15})[ \t\r]*(?:\n|\Z)")
_NUMBER = re.compile(rb"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|nan|inf(?:inity)?)", re.I)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_OTHER_FILES = {
    rb"\x80[\x02-\x05]": "a pickle, which is never opened because it can run code. If it is a "
    "gensim model that you trust, export it with save_word2vec_format",
    rb"\xba\x16\x4f\x2f": "a fastText model. Use the .vec file that comes with it",
    rb"(?i)\s*<(!doctype\s|html[>\s](?!-?\d)|\?xml\s|head>(?! -?\d))": "a web page, such as the "
    "error page of a failed download",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with git lfs pull",
    rb"\x93NUMPY": "a NumPy array, which has no words",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text. Save it as UTF-8",
}
_COMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=1),
    ".bz2": bz2.open,
    ".xz": partial(lzma.open, preset=0),
}
_FORMATS: dict[str, Format] = {
    ".txt": "word2vec",
    ".vec": "word2vec",
    ".glove": "glove",
    ".bin": "binary",
}


@dataclass(frozen=True)
class _Layout:
    start: int
    rows: int | None
    dim: int
    binary: bool


def read_vectors(
    path: str | os.PathLike[str],
    first: int | None = None,
    also: Callable[[str], bool] | None = None,
) -> WordVectors:
    r"""Read GloVe text, word2vec text or word2vec binary, plain or compressed.

    The file is streamed, so rows that are not kept cost no memory. Of a repeated word, the first
    row counts.

    Args:
        path: The file. Its content tells its format.
        first: Keep only this many words. Without `also`, the rest of the file is not read.
        also: Accepts the later words that are to be kept too.

    >>> from pathlib import Path
    >>> _ = Path("glove.txt").write_text("good 1 0.5\nbad -1 0.5\n")
    >>> rntn.read_vectors("glove.txt", first=1)
    WordVectors(1 words, 2 dimensions)
    """
    path = Path(path)
    with reading(path, "rb") as file:
        head = file.read(_MAX_RECORD_BYTES)
    ends_in_cr = b"\r" in head and b"\n" not in head
    layout = _layout(head.replace(b"\r", b"\n") if ends_in_cr else head, path)
    del head
    words: dict[str, None] = {}
    numbers = bytearray()
    tally: Counter[str] = Counter()

    def chosen(records: Iterator[Record]) -> Iterator[Record]:
        rows = 0
        for record in records:
            rows += 1
            word = record[1].decode(errors="replace")
            if first is not None and len(words) >= first and not (also and also(word)):
                continue
            if "\ufffd" in word:
                tally["cut"] += 1
            if word in words:
                tally["repeated"] += 1
            else:
                words[word] = None
                yield record
                if len(words) == first and not also:
                    return
        if layout.rows not in (None, rows):
            raise InputError(f"{path}: ends after {rows:,} rows; its header says {layout.rows:,}")

    with reading(path, "rb") as file:
        file.read(layout.start)
        if layout.binary:
            records = chosen(_binary_records(file, layout, path))
        else:
            records = chosen(_text_records(_lines(file, ends_in_cr), layout, path))
        while batch := list(islice(records, _NUMBERS_A_BATCH // layout.dim)):
            numbers += _matrix(batch, layout, path).data
    if tally:
        message = "%s: repeated words: %d (the first of each is kept); words with broken UTF-8: %d"
        log.warning(message, path, tally["repeated"], tally["cut"])
    return WordVectors(list(words), np.frombuffer(numbers, np.float32).reshape(-1, layout.dim))


def write_vectors(
    vectors: WordVectors, path: str | os.PathLike[str], format: Format | None = None
) -> None:
    """Write every word and number exactly.

    Args:
        vectors: What to write.
        path: `.txt` or `.vec` for word2vec text, `.bin` for word2vec binary, `.glove` for GloVe
            text. A further `.gz`, `.bz2` or `.xz` compresses it.
        format: `word2vec`, `binary` or `glove`, whatever the name says.

    >>> rntn.write_vectors(rntn.WordVectors(["good", "bad"], np.eye(2)), "vectors.bin.gz")
    >>> rntn.read_vectors("vectors.bin.gz").words
    ['good', 'bad']
    """
    path = Path(path)
    format = format or format_of(path)
    unwritable = re.compile(r"[ \n]" if format == "binary" else r"[\r\n]|\A[ \t]|[ \t]\Z")
    if (word := next(filter(unwritable.search, vectors.words), None)) is not None:
        raise InputError(f"{path}: the {format} format cannot hold the white space in {word!r}")
    if not np.isfinite(vectors.matrix).all():
        raise InputError(f"{path}: not written, since the vectors hold NaN or infinity")
    encode = np.ndarray.tobytes if format == "binary" else _decimals
    matrix = np.ascontiguousarray(vectors.matrix, "<f4")
    with (
        replacing(path) as scratch,
        _COMPRESSORS.get(path.suffix.lower(), open)(scratch, "wb") as f,
    ):
        if format != "glove":
            f.write(b"%d %d\n" % matrix.shape)
        rows = zip(vectors.words, matrix, strict=True)
        while batch := list(islice(rows, 1024)):
            f.write(b"".join(b"%b %b\n" % (word.encode(), encode(row)) for word, row in batch))


def format_of(path: Path) -> Format:
    """`.txt` and `.vec` are word2vec text, `.bin` is word2vec binary and `.glove` is GloVe text."""
    plain = path.with_suffix("") if path.suffix.lower() in _COMPRESSORS else path
    if plain.suffix.lower() not in _FORMATS:
        raise InputError(
            f"{path}: the name must end in .txt or .vec (word2vec text), .bin (word2vec binary) or "
            ".glove (GloVe text), and may go on with .gz, .bz2 or .xz"
        )
    return _FORMATS[plain.suffix.lower()]


def _decimals(row: np.ndarray) -> bytes:
    """The shortest decimals that read back as the same float32, 20 times sooner than `str`."""
    return orjson.dumps(row, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1].replace(b",", b" ")


def _layout(head: bytes, path: Path) -> _Layout:
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    for signature, what in _OTHER_FILES.items():
        if re.compile(signature).match(head, start):
            raise InputError(f"{path}: not a vector file: it is {what}")
    if header := _HEADER.match(head, start):
        rows, dim = int(header[1]), int(header[2])
        layout = _Layout(start, rows, dim, _is_binary(head[header.end() :], dim, path))
        if rows == 0:
            raise InputError(f"{path}: holds no vectors")
        lines = [] if layout.binary else _first_lines(head[header.end() :])
        lines = [line for line in lines if len(line.split()) == dim]
    else:
        if not (lines := _first_lines(head[start:])):
            raise InputError(f"{path}: holds no vectors")
        widths = Counter(map(_numbers_at_end, lines))
        layout = _Layout(start, None, widths.most_common(1)[0][0], binary=False)
    # A few words may be decimals or empty, and whole numbers may be the names of nodes.
    if 2 * sum(map(_has_no_word, lines)) > max(len(lines), 2):
        raise InputError(f"{path}: the rows have no words; each should be a word, then its numbers")
    if layout.dim == 0:
        raise InputError(
            f"{path}:1: not a vector file: each line should be a word and then its numbers, with "
            f"spaces between them and decimal points, but it starts {_shown(head[start:])}"
        )
    if layout.dim > MAX_DIM:
        raise InputError(f"{path}: {layout.dim:,} dimensions; the limit is {MAX_DIM:,}")
    return layout


def _first_lines(text: bytes) -> list[bytes]:
    return list(islice(filter(bytes.strip, text.split(b"\n", 200)[:200]), 25))


def _has_no_word(line: bytes) -> bool:
    first = line.split()[0]
    return bool(_NUMBER.fullmatch(first)) and not first.isdigit() and not first.isalpha()


def _is_binary(body: bytes, dim: int, path: Path) -> bool:
    line = body.lstrip().partition(b"\n")[0]
    if _numbers_at_end(line) >= max(dim, 2):
        return False
    vector = body.partition(b" ")[2][: 4 * dim]
    # A few floats may happen to be printable bytes. Then only the file's name tells.
    if _CONTROL.search(body[:4096]) or (".bin" in path.suffixes and not _numbers_at_end(line)):
        return True
    return not vector.isascii() and not _numbers_at_end(line)


def _numbers_at_end(line: bytes) -> int:
    fields = line.split()[:0:-1]
    return next((n for n, field in enumerate(fields) if not _NUMBER.fullmatch(field)), len(fields))


def _lines(file: IO[bytes], ends_in_cr: bool) -> Iterator[bytes]:
    if not ends_in_cr:
        return iter(partial(file.readline, _MAX_RECORD_BYTES), b"")
    text = io.TextIOWrapper(file, "latin-1")  # It knows every line end, and keeps every byte.
    return (line.encode("latin-1") for line in iter(partial(text.readline, _MAX_RECORD_BYTES), ""))


def _text_records(lines: Iterator[bytes], layout: _Layout, path: Path) -> Iterator[Record]:
    dim, in_header = layout.dim, layout.rows is not None
    for number, raw in enumerate(lines, 1):
        if len(raw) == _MAX_RECORD_BYTES:
            raise InputError(f"{path}:{number}: a line of over {_MAX_RECORD_BYTES:,} bytes")
        if not (line := raw.strip()):
            continue
        if b"\r" in line:
            raise InputError(f"{path}:{number}: only some lines end in CR alone; save it with LF")
        if in_header:
            in_header = False
        elif line.count(b" ") == dim and b"\t" not in line:
            word, _, vector = line.partition(b" ")
            yield number, word, vector
        elif (
            raw[0] in b" \t" and len(fields := line.split()) == dim and _NUMBER.fullmatch(fields[0])
        ):
            yield number, b"", b" ".join(fields)  # gensim writes the empty word like this.
        else:
            word, *fields = line.rsplit(None, dim)
            # A word may hold spaces, but a decimal at its end is a number too many.
            last = word.split()[1:][-1:]
            if len(fields) < dim or (last and b"." in last[0] and _NUMBER.fullmatch(last[0])):
                found = _numbers_at_end(line)
                raise InputError(f"{path}:{number}: expected {dim} numbers, found {found}")
            yield number, word, b" ".join(fields)


def _binary_records(file: IO[bytes], layout: _Layout, path: Path) -> Iterator[Record]:
    while not file.readline().strip():
        pass
    size, buffer, at, number = 4 * layout.dim, b"", 0, 1
    while True:
        space = buffer.find(b" ", at)
        if 0 <= space < len(buffer) - size:
            word, at = buffer[at:space].lstrip(b"\n"), space + 1 + size
            yield number, word, buffer[space + 1 : at]
            number += 1
        elif len(buffer) - at < _MAX_RECORD_BYTES and (more := file.read(2**20)):
            buffer, at = buffer[at:] + more, 0
        elif buffer[at:].strip():
            raise InputError(f"{path}: record {number:,} of {layout.rows:,} is cut off or damaged")
        else:
            return


def _matrix(batch: Sequence[Record], layout: _Layout, path: Path) -> np.ndarray:
    """The vectors of some records, or an error that names the first bad one."""
    vectors = [vector for _, _, vector in batch]
    try:
        if layout.binary:
            matrix = np.frombuffer(b"".join(vectors), "<f4").reshape(len(batch), -1)
        else:
            matrix = np.loadtxt(vectors, np.float32, comments=None, ndmin=2, encoding="ascii")
    except ValueError:
        problem = f"expected {layout.dim} numbers, found {_shown(vectors[0])}"
    else:
        if matrix.shape != (len(batch), layout.dim):
            problem = f"expected {layout.dim} numbers, found {matrix.shape[1]}"
        elif np.isfinite(matrix).all():
            return matrix.astype(np.float32, copy=False)
        else:
            problem = "the vector holds NaN or infinity"
    if len(batch) > 1:
        return np.concatenate([_matrix([record], layout, path) for record in batch])
    number, word, _ = batch[0]
    place = f": record {number:,}" if layout.binary else f":{number}"
    raise InputError(f"{path}{place}: {_shown(word)}: {problem}")


def _shown(text: bytes) -> str:
    return repr(text[:60].decode(errors="replace") + ("..." if len(text) > 60 else ""))
