"""A corpus as one array of word numbers, read from text a block at a time."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from jaxtyping import Int

from rntn.errors import InputError
from rntn.progress import progress
from rntn.storage import read_arrays, reading, replacing, write_arrays
from rntn.text.corpus_pieces import LINE_END_PIECE, PieceNumbers
from rntn.text.normal import normalise
from rntn.text.tokenizers import Tokenizer, split_pieces, without_markup
from rntn.trees.trees import ranges

LINE_END = -1
FORMAT_VERSION = 1
MAX_PIECE = 2**20
"""The most characters in a row with no white space."""

_BLOCK = 2**18
_LONGEST_SPLIT_PIECE = 1000  # Longer ones are not language, and NLTK's time grows quadratically.


@dataclass(frozen=True, eq=False)
class Corpus:
    words: Sequence[str]
    """Normal forms, the most frequent first."""
    counts: Int[np.ndarray, " words"]
    ids: Int[np.ndarray, " tokens"]
    """Each line's words as indices into `words`, and then `LINE_END`."""

    def __repr__(self) -> str:
        return f"Corpus({self.counts.sum()} tokens, {len(self.words)} words)"

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "Corpus":
        """A corpus of text that is tokenised already, a sentence a line."""
        numbers = PieceNumbers().numbers
        pieces = chain.from_iterable([*map(str.encode, s), LINE_END_PIECE] for s in sentences)
        ids = np.fromiter(map(numbers.__getitem__, pieces), np.int32)
        return _from_pieces([ids], numbers, lambda pieces: [[piece] for piece in pieces])

    @classmethod
    def from_ids(cls, words: Sequence[str], ids: Int[np.ndarray, " tokens"]) -> "Corpus":
        """Count the words, drop those that never occur, and renumber `ids` in place."""
        counts = np.zeros(len(words) + 1, np.int64)
        for block in blocks(ids):
            np.add.at(counts, block, 1)
        order = np.argsort(-counts[:-1], kind="stable")[: np.count_nonzero(counts[:-1])]
        ranks = np.full(len(counts), LINE_END, np.int32)
        ranks[order] = np.arange(len(order))
        for block in blocks(ids):
            block[:] = ranks.take(block)
        return cls([words[word] for word in order.tolist()], counts[order], ids)

    def frequent(self, min_count: int) -> "Corpus":
        """The corpus without its rarer words, whose neighbours close up."""
        if not self.words:
            raise InputError("the corpus holds no words")
        size = int(np.count_nonzero(self.counts >= min_count))
        if size < 2:
            raise InputError(
                f"the corpus has {size} words that occur at least {min_count} times, and needs 2 "
                f"({self.counts.sum():,} tokens in all); lower embedding.min_count or add text"
            )
        ids = filtered(self.ids, lambda block: block < size)
        return Corpus(self.words[:size], self.counts[:size], ids)

    def save(self, folder: Path) -> None:
        # The ids stay out of the safetensors file, which would copy them twice.
        with replacing(folder / "ids.bin") as scratch:
            scratch.write_bytes(self.ids.data)
        header = {
            "version": FORMAT_VERSION,
            "words": self.words,
            "crc32": zlib.crc32(self.ids.data),
        }
        write_arrays(folder / "words.safetensors", {"counts": self.counts}, header)

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        arrays, header = read_arrays(folder / "words.safetensors")
        with reading(folder / "ids.bin", "rb") as file:
            data = file.read()
        if (header["version"], header["crc32"]) != (FORMAT_VERSION, zlib.crc32(data)):
            raise InputError(f"{folder}: the token ids are damaged, or of another release")
        return cls(header["words"], arrays["counts"], np.frombuffer(data, np.int32))


def read_corpus(path: str | Path, tokenizer: Tokenizer = "treebank") -> Corpus:
    """Tokenise a text file, plain or compressed, or every file under a folder."""
    return tokenise(chain.from_iterable(map(_texts, corpus_files(Path(path)))), tokenizer)


def corpus_files(path: Path) -> list[Path]:
    """The file itself, or those under the folder in order of name, hidden ones left out."""
    if not path.is_dir():
        return [path]
    files = sorted(
        file
        for file in path.rglob("*")
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(path).parts)
    )
    if not files:
        raise InputError(f"{path}: the folder holds no files")
    return files


def tokenise(texts: Iterable[str], tokenizer: Tokenizer) -> Corpus:
    """The corpus of a text that comes in parts, each of which ends at white space."""
    number = PieceNumbers()
    with progress("reading the corpus", None):
        parts = [number(without_markup(text, tokenizer).encode()) for text in texts]
        return _from_pieces(parts, number.numbers, lambda pieces: _split(pieces, tokenizer))


def blocks(ids: np.ndarray, size: int = _BLOCK) -> Iterator[np.ndarray]:
    """Views of `ids` that are small enough for their temporaries to stay in the CPU's cache."""
    return (ids[start : start + size] for start in range(0, len(ids), size))


def filtered(ids: np.ndarray, keep: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The tokens for which `keep` holds, less the ends of lines that are left empty."""
    kept, size = np.empty_like(ids), 0
    for block in blocks(ids):
        block = block.compress(keep(block))
        after_word = np.append(size > 0 and kept[size - 1] != LINE_END, block[:-1] != LINE_END)
        block = block[(block != LINE_END) | after_word[: len(block)]]
        kept[size : size + len(block)] = block
        size += len(block)
    return kept[:size]


def _texts(path: Path) -> Iterator[str]:
    with reading(path) as file:
        rest = ""
        while more := file.read(_BLOCK):
            if more.count("\0") > len(more) / 8:
                raise InputError(f"{path}: not UTF-8 text (it is binary, or UTF-16)")
            text = rest + more
            cut = max(map(text.rfind, " \t\n"))
            if text[max(cut - 3, 0) : cut].lower() == "<br":  # The rest of the tag is to come.
                cut -= 4
            rest = text[cut + 1 :]
            if len(rest) > MAX_PIECE:
                raise InputError(
                    f"{path}: over {MAX_PIECE:,} characters with no white space, from "
                    f"{rest[:30]!r} on; words must be set apart by spaces"
                )
            yield text[: cut + 1]
        yield rest + "\n"


def _split(pieces: list[str], tokenizer: Tokenizer) -> list[list[str]]:
    short = [piece if len(piece) <= _LONGEST_SPLIT_PIECE else "" for piece in pieces]
    return [
        tokens if kept else piece.split()
        for piece, kept, tokens in zip(pieces, short, split_pieces(short, tokenizer), strict=True)
    ]


def _from_pieces(
    parts: list[np.ndarray],
    numbers: dict[bytes, int],
    split: Callable[[list[str]], list[list[str]]],
) -> Corpus:
    """Split and normalise each distinct piece once, then put its words wherever it stood."""
    words: dict[str, int] = defaultdict(count().__next__)
    flat, lengths, pieces = [LINE_END], [1], islice(numbers, 1, None)
    while batch := [piece.decode() for piece in islice(pieces, 4096)]:
        tokens = split(batch)
        flat += map(words.__getitem__, map(normalise, chain.from_iterable(tokens)))
        lengths += map(len, tokens)
    table, sizes = np.array(flat, np.int32), np.array(lengths, np.int32)
    starts, one_each = np.cumsum(sizes) - sizes, (sizes == 1).all()
    for at, part in enumerate(parts):
        parts[at] = table.take(part if one_each else ranges(starts.take(part), sizes.take(part)))
    ids = np.concatenate([*parts, np.array([LINE_END], np.int32)])
    parts.clear()
    return Corpus.from_ids(list(words), ids)
