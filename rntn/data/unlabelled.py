"""Text with no labels, for a teacher to label: reading it, and choosing among it."""

import json
import logging
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, compress, count, pairwise
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int

from rntn.cache import cached
from rntn.data.corpora import corpus_hash, corpus_path
from rntn.errors import InputError
from rntn.fingerprint import fingerprint
from rntn.storage import digest, read_arrays, write_arrays
from rntn.text.columns import Columns
from rntn.text.corpus_text import corpus_files, text_blocks
from rntn.text.forms import form_of
from rntn.text.informal import is_aside, is_word
from rntn.text.normal import normalise
from rntn.text.sentences import split_sentences
from rntn.text.tables import open_table
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

Text = list[list[str]]
"""The words of each sentence of a short line, or of one sentence of a long line."""

LINE_WORDS, SENTENCE_WORDS = 48, 128
"""A longer line is cut into its sentences, and a longer sentence is left out."""
SHARED_LETTERS = 40
_FILE = "texts.safetensors"


def read_texts(
    source: str, encoding: str, limit: int | None, like: Trees, column: Columns = "text"
) -> list[Text]:
    """The distinct texts of a file or a folder, or the `limit` words of them most `like` these.

    `column` serves for tables in which no column has a usual name for text.
    """
    path = corpus_path(source)
    counts = Counter(map(normalise, like.words)) if limit else Counter()

    def make(_: Path | None) -> list[Text]:
        log.info("reading %s", source)
        files = corpus_files(path)
        texts = _texts(chain.from_iterable(_lines(file, encoding, column) for file in files))
        if not (chosen := _most_alike(texts, counts, limit) if limit else list(texts)):
            within = f" within data.unlabelled_words={limit}" if limit else ""
            raise InputError(f"{source}: no sentence of up to {SENTENCE_WORDS} words{within}")
        return chosen

    def save(texts: list[Text], folder: Path) -> None:
        write_arrays(folder / _FILE, {"json": np.frombuffer(json.dumps(texts).encode(), np.uint8)})

    read = [corpus_hash(path), path.suffixes, encoding, column]
    return cached(
        "unlabelled",
        [read, limit, digest(counts), fingerprint(__name__)],
        make,
        lambda folder: json.loads(read_arrays(folder / _FILE)[0]["json"].tobytes()),
        save,
    )


def repeats(texts: Sequence[Text], held_out: Trees) -> Bool[np.ndarray, " texts"]:
    """Whether each text has a sentence that is a held-out phrase, or shares 40 letters with one.

    Only letters and digits count, and no handle or link, so case, punctuation and tokenising hide
    nothing.
    """
    words = {*held_out.words, *(word for text in texts for each in text for word in each)}
    letters = {word: "".join(filter(str.isalnum, normalise(word))) for word in words}
    letters |= dict.fromkeys(filter(is_aside, words), "")

    def spelt(words: Iterable[str]) -> tuple[str, list[int]]:
        parts = list(map(letters.__getitem__, words))
        return "".join(parts), [0, *accumulate(map(len, parts))]

    def runs(whole: str, starts: list[int]) -> Iterator[str]:
        last = len(whole) - SHARED_LETTERS
        return (whole[at : at + SHARED_LETTERS] for at in starts if at <= last)

    short = np.flatnonzero(held_out.lengths <= SHARED_LETTERS).tolist()
    banned = {hash(spelt(held_out.phrase(node))[0]) for node in short}
    banned.update(hash(run) for each in held_out.sentences() for run in runs(*spelt(each)))
    banned.discard(hash(""))

    def is_repeat(text: Text) -> bool:
        whole, starts = spelt(chain.from_iterable(text))
        bounds = [starts[at] for at in accumulate(map(len, text), initial=0)]
        sentences = (whole[start:stop] for start, stop in pairwise(bounds))
        return not banned.isdisjoint(map(hash, chain([whole], sentences, runs(whole, starts))))

    return np.fromiter(map(is_repeat, texts), bool, len(texts))


def _lines(file: Path, encoding: str, column: Columns) -> Iterator[list[str]]:
    if form_of(file, encoding) != "table":
        column = "text"
    elif column != "text":
        with suppress(InputError), open_table(file, "text", None, encoding):
            column = "text"
    rest = ""
    for block in text_blocks(file, encoding, column, "data."):
        *lines, rest = (rest + block).split("\n")
        yield lines


def _texts(blocks: Iterable[list[str]]) -> Iterator[Text]:
    seen: set[int] = set()
    for line in chain.from_iterable(map(split_sentences, blocks)):
        sentences = [each.words for each in line]
        is_short = 0 < sum(map(len, sentences)) <= LINE_WORDS
        for text in [sentences] if is_short else [[each] for each in sentences]:
            key = hash(" ".join(chain.from_iterable(text)).lower())
            if key not in seen and len(text[0]) <= SENTENCE_WORDS:
                seen.add(key)
                yield text


def _most_alike(texts: Iterable[Text], counts: Counter[str], limit: int) -> list[Text]:
    """Best first, so that a higher limit only adds texts at the end."""
    # All the texts wait as numbers, in a twentieth of the memory. A sentence ends with a 0.
    index: dict[str, int] = {"": 0}
    flat, ends = array("i"), array("q", [0])
    for text in texts:
        flat.extend([index.setdefault(w, len(index)) for each in text for w in (*each, "")])
        ends.append(len(flat))
    if not flat:
        return []
    words, ids, bounds = list(index), np.array(flat), np.array(ends)
    sizes = np.add.reduceat(ids > 0, bounds[:-1], dtype=int)
    totals = np.add.reduceat(_likeness(words, ids, counts)[ids], bounds[:-1])
    # A plain mean would favour the shortest texts, whose means vary most.
    order = np.argsort(-totals / (sizes + 10), kind="stable")

    def text_at(at: int) -> Text:
        own = ids[bounds[at] : bounds[at + 1]].tolist()
        stops = [-1, *compress(count(), (not each for each in own))]
        return [[words[i] for i in own[start + 1 : stop]] for start, stop in pairwise(stops)]

    order = order[sizes[order] <= limit]
    return list(map(text_at, order[np.cumsum(sizes[order]) <= limit].tolist()))


def _likeness(
    words: Sequence[str], ids: Int[np.ndarray, " tokens"], counts: Counter[str]
) -> Float[np.ndarray, " words"]:
    """log p(word | labelled text) − log p(word | this text), as in Moore and Lewis (2010).

    The first is smoothed with the second, so a word that the labelled text lacks costs only log 2.
    """
    forms: dict[str, int] = {}
    form_ids = np.array([forms.setdefault(normalise(word), len(forms)) for word in words])
    here = np.bincount(form_ids, np.bincount(ids)) / len(ids)
    there = np.array([counts[form] for form in forms]) / counts.total()
    # Neither one rare name nor a row of dashes should choose a sentence.
    ratios = np.log(np.minimum((here + there) / (2 * here), 3), dtype=np.float32)
    return (ratios * np.array(list(map(is_word, forms))))[form_ids]
