"""A corpus as one array of word numbers, read from text a block at a time."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain, count, islice
from pathlib import Path

import numpy as np
from jaxtyping import Int

from rntn.errors import InputError
from rntn.progress import progress
from rntn.storage import read_arrays, replacing, write_arrays
from rntn.text.columns import Column
from rntn.text.corpus_pieces import LINE_END_PIECE, PieceNumbers
from rntn.text.corpus_text import corpus_files, text_blocks
from rntn.text.normal import normalise
from rntn.text.spill import array_in, collected, loaded
from rntn.text.tokenizers import Tokenizer, split_pieces, without_markup
from rntn.trees.trees import ranges

LINE_END = -1
FORMAT_VERSION = 1

_BLOCK = 2**18
_LONGEST_SPLIT_PIECE = 1000  # Longer ones are not language, and NLTK's time grows quadratically.


@dataclass(frozen=True, eq=False)
class Corpus:
    """A tokenised text, as one array of word numbers.

    Args:
        words: The distinct words in normal form, the most frequent first.
        counts: How often each occurs.
        ids: Each line's words as indices into `words`, and then -1. Over 64 MB, the array is
            read-only and lies in a temporary file.

    >>> rntn.Corpus.from_sentences([["A", "film"], ["a", "play"]]).counts.tolist()
    [2, 1, 1]
    """

    words: Sequence[str]
    counts: Int[np.ndarray, " words"]
    ids: Int[np.ndarray, " tokens"]

    def __repr__(self) -> str:
        return f"Corpus({self.counts.sum()} tokens, {len(self.words)} words)"

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "Corpus":
        """Make a corpus of text that is tokenised already.

        Args:
            sentences: The words of each line.

        >>> rntn.Corpus.from_sentences([["A", "film"], ["a", "play"]])
        Corpus(4 tokens, 3 words)
        """
        numbers = PieceNumbers().numbers
        pieces = chain.from_iterable([*map(str.encode, s), LINE_END_PIECE] for s in sentences)
        ids = np.fromiter(map(numbers.__getitem__, pieces), np.int32)
        return _from_pieces(ids, numbers, lambda pieces: [[piece] for piece in pieces])

    @classmethod
    def from_ids(cls, words: Sequence[str], ids: Int[np.ndarray, " tokens"]) -> "Corpus":
        """Count the words, and drop those that never occur.

        Args:
            words: The words, in any order.
            ids: Indices into `words`, with -1 after each line.

        >>> rntn.Corpus.from_ids(["a", "b", "c"], np.array([2, 0, 2, -1], np.int32)).words
        ['c', 'a']
        """
        counts = np.zeros(len(words) + 1, np.int64)
        for block in blocks(ids):
            np.add.at(counts, block, 1)
        order = np.argsort(-counts[:-1], kind="stable")[: np.count_nonzero(counts[:-1])]
        ranks = np.full(len(counts), LINE_END, np.int32)
        ranks[order] = np.arange(len(order))
        ids = collected(map(ranks.take, blocks(ids)), np.int32)
        return cls([words[word] for word in order.tolist()], counts[order], ids)

    def frequent(self, min_count: int) -> "Corpus":
        """Drop the rarer words. Their neighbours close up.

        Args:
            min_count: The fewest occurrences of a word that stays.

        >>> rntn.Corpus.from_sentences(["a b c a b".split()]).frequent(2)
        Corpus(4 tokens, 2 words)
        """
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
        """Write the corpus, for `load` to read.

        Args:
            folder: It gets `ids.bin` and `words.safetensors`.

        >>> from pathlib import Path
        >>> rntn.Corpus.from_sentences([["a", "film"]]).save(Path("saved"))
        """
        # The ids stay out of the safetensors file, which would copy them twice.
        with replacing(folder / "ids.bin") as scratch, scratch.open("wb") as file:
            file.writelines(block.data for block in blocks(self.ids))
        header = {"version": FORMAT_VERSION, "words": self.words, "crc32": checksum(self.ids)}
        write_arrays(folder / "words.safetensors", {"counts": self.counts}, header)

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        """Read a corpus that `save` wrote.

        Args:
            folder: The folder that `save` was given.

        >>> from pathlib import Path
        >>> rntn.Corpus.from_sentences([["a", "film"]]).save(Path("saved"))
        >>> rntn.Corpus.load(Path("saved")).words
        ['a', 'film']
        """
        arrays, header = read_arrays(folder / "words.safetensors")
        try:
            with (folder / "ids.bin").open("rb") as file:
                ids = array_in(file, np.int32)
        except OSError as error:
            raise InputError(f"{folder / 'ids.bin'}: {error.strerror}") from error
        if (header["version"], header["crc32"]) != (FORMAT_VERSION, checksum(ids)):
            raise InputError(f"{folder}: the token ids are damaged, or of another release")
        return cls(header["words"], arrays["counts"], ids)


def read_corpus(
    path: str | Path,
    tokenizer: Tokenizer = "treebank",
    encoding: str = "utf-8",
    text_column: Column = "text",
    informal: bool = True,
    prefix: str = "",
) -> Corpus:
    r"""Tokenise a corpus, of which each line or row is a document.

    Args:
        path: A text file, a table (CSV, TSV or JSON Lines), a zip or tar archive of text files, or
            a folder of those. Any may be compressed.
        tokenizer: `treebank`, `tweet` or `whitespace`.
        encoding: The encoding of the files.
        text_column: The name of a table's text, or its position from 0.
        informal: Whether to decode entities, put back apostrophes and set emoji apart.
        prefix: What errors put before the name of an argument, such as `embedding.` or `--`.

    >>> from pathlib import Path
    >>> _ = Path("reviews.txt").write_text("It isnt good.\nIt is!")
    >>> rntn.read_corpus("reviews.txt").words
    ['it', 'is', "n't", 'good', '.', '!']
    """
    files = corpus_files(Path(path))
    texts = (text for file in files for text in text_blocks(file, encoding, text_column, prefix))
    return tokenise(texts, tokenizer, informal)


def tokenise(texts: Iterable[str], tokenizer: Tokenizer, informal: bool = True) -> Corpus:
    """The corpus of a text that comes in parts, each of which ends at white space."""
    number = PieceNumbers()
    with progress("reading the corpus", None):
        parts = (number(without_markup(text, tokenizer, informal).encode()) for text in texts)
        ids = collected(parts, np.int32)
        return _from_pieces(ids, number.numbers, lambda each: _split(each, tokenizer, informal))


def blocks(ids: np.ndarray) -> Iterator[np.ndarray]:
    """Parts of `ids` that are small enough for their temporaries to stay in the CPU's cache."""
    return (loaded(ids[start : start + _BLOCK]) for start in range(0, len(ids), _BLOCK))


def checksum(ids: np.ndarray) -> int:
    """The CRC-32 of the array's bytes."""
    return reduce(lambda crc, block: zlib.crc32(block.data, crc), blocks(ids), 0)


def filtered(ids: np.ndarray, keep: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """The tokens for which `keep` holds, less the ends of lines that are left empty."""

    def parts() -> Iterator[np.ndarray]:
        in_line = False
        for block in blocks(ids):
            block = block.compress(keep(block))
            is_word = np.append(in_line, block != LINE_END)
            in_line = is_word[-1]
            yield block[is_word[1:] | is_word[:-1]]

    return collected(parts(), np.int32)


def _split(pieces: list[str], tokenizer: Tokenizer, informal: bool) -> list[list[str]]:
    short = [piece if len(piece) <= _LONGEST_SPLIT_PIECE else "" for piece in pieces]
    split = split_pieces(short, tokenizer, informal)
    return [
        tokens if kept else piece.split()
        for piece, kept, tokens in zip(pieces, short, split, strict=True)
    ]


def _from_pieces(
    ids: np.ndarray,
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
    parts = (
        table.take(part if one_each else ranges(starts.take(part), sizes.take(part)))
        for part in blocks(ids)
    )
    return Corpus.from_ids(list(words), collected(chain(parts, [np.array([LINE_END])]), np.int32))
