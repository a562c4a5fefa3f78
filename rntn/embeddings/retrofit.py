"""Retrofitting (Faruqui et al. 2015): drawing each vector towards its neighbours in a lexicon."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

import numpy as np

from rntn.downloads import Download, fetch, prepared_copy
from rntn.embeddings.rows import read_rows
from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.text.nltk_data import require

log = logging.getLogger(__name__)

Lexicon = Mapping[str, Iterable[str]]

_SOURCE = (
    "https://raw.githubusercontent.com/mfaruqui/retrofitting/"
    "6f4653748e9f5aecf71bb35d69621e0996e68204/lexicons"
)
_ALTERNATIVE = "Or retrofit to wordnet, or to a lexicon file of your own."
PUBLISHED = {
    "ppdb": Download(
        f"{_SOURCE}/ppdb-xl.txt",
        "5f753c4569ea8adf4b5571f0baa9102d459a9c29438a84e01be78fbd6bd80656",
        _ALTERNATIVE,
    ),
    "framenet": Download(
        f"{_SOURCE}/framenet.txt",
        "dd91d857855238c1ee152f19da0fc5dda4af129ef4a77f02eb4e1120e91ad286",
        _ALTERNATIVE,
    ),
}


def retrofit(
    vectors: WordVectors, lexicon: Lexicon, sweeps: int = 10, alpha: float = 1.0
) -> WordVectors:
    """Draw each vector towards its neighbours in a lexicon (Faruqui et al. 2015).

        q_i = (α q̂_i + mean of q_j over the neighbours j of i) / (α + 1)

    Args:
        vectors: The vectors q̂, which are first scaled to length 1.
        lexicon: Each word's neighbours. A word is looked up as written, and then in normal form.
        sweeps: How often the update is repeated.
        alpha: How strongly a word keeps to its own vector.

    >>> vectors = rntn.WordVectors(["good", "fine"], np.eye(2))
    >>> rntn.retrofit(vectors, {"good": ["fine"]})["good"].tolist()
    [0.5, 0.5]
    """
    from scipy.sparse import csr_array

    find = cache(vectors.find)
    edges = {
        (row, column)
        for word, neighbours in lexicon.items()
        if (row := find(word)) is not None
        for column in map(find, neighbours)
        if column is not None and column != row
    }
    if not edges:
        raise InputError(
            "the lexicon links no two words that have vectors; each of its lines should be a word "
            "and then its neighbours, with spaces between"
        )
    rows, columns = np.array(sorted(edges)).T
    linked, places, degrees = np.unique(rows, return_inverse=True, return_counts=True)
    weights = (1 / degrees[places]).astype(np.float32)
    mean = csr_array((weights, (places, columns)), (len(linked), len(vectors)))
    matrix, anchors = vectors.unit.copy(), alpha * vectors.unit[linked]
    for _ in range(sweeps):
        matrix[linked] = (anchors + mean @ matrix) / (alpha + 1)
    log.info("retrofitted %d of %d words along %d links", len(linked), len(vectors), len(edges))
    return WordVectors(vectors.words, matrix)


def read_lexicon(source: str | Path) -> dict[str, list[str]]:
    r"""Read each word's neighbours, for `retrofit`. The entries of a repeated headword are merged.

    Args:
        source: `wordnet`, `ppdb`, `framenet`, or a file whose lines are a word and its neighbours.

    >>> from pathlib import Path
    >>> _ = Path("synonyms.txt").write_text("good fine\ngood great\n")
    >>> rntn.read_lexicon("synonyms.txt")
    {'good': ['fine', 'great']}
    """
    path = lexicon_file(source)
    lexicon: dict[str, dict[str, None]] = {}
    for word, *neighbours in _wordnet() if path is None else _entries(path):
        lexicon.setdefault(word, {}).update(dict.fromkeys(neighbours))
    return {word: list(neighbours) for word, neighbours in lexicon.items()}


def lexicon_file(source: str | Path) -> Path | None:
    """Where the lexicon is, after a download if need be. None for WordNet, which NLTK keeps."""
    if source == "wordnet":
        require("wordnet")
        return None
    if download := PUBLISHED.get(str(source)):
        return prepared_copy(download.name) or fetch(download)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(f"{path}: no such file; the named lexicons are wordnet, ppdb and framenet")
    return path


def _entries(path: Path) -> list[list[str]]:
    return [[word for word in fields if word] for _, fields in read_rows(path, ";|,")]


def _wordnet() -> Iterator[list[str]]:
    """Each word with its synonyms in one of its senses."""
    import nltk.data

    # NLTK's Synset objects take ten times as long as reading their words from its files.
    for part in ("noun", "verb", "adj", "adv"):
        with nltk.data.find(f"corpora/wordnet/data.{part}").open() as file:
            lines = file.read().decode().splitlines()
        for _, _, _, size, *rest in (line.split() for line in lines if line[0] != " "):
            sense = [lemma.partition("(")[0] for lemma in rest[: 2 * int(size, 16) : 2]]
            yield from ([word, *(other for other in sense if other != word)] for word in sense)
