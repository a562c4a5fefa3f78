"""Pairs such as "las vegas" that occur together far more than chance would have it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rntn.text.corpus import Corpus, blocks
from rntn.text.spill import collected

DISCOUNT = 5
THRESHOLD = 100.0
_WORD = re.compile(r"\w[\w.-]*")


class Phrase(NamedTuple):
    first: str
    second: str
    occurrences: int
    score: float


def find_phrases(
    corpus: Corpus, threshold: float = THRESHOLD, discount: int = DISCOUNT
) -> list[Phrase]:
    """Find the pairs of neighbours that occur together far more than by chance, the best first.

        score = (n_ab - discount) · tokens / (n_a · n_b)

    That is word2phrase's score. Punctuation and clitics join nothing.

    Args:
        corpus: The text.
        threshold: The score that a pair must exceed.
        discount: It keeps rare pairs out.

    >>> corpus = rntn.Corpus.from_sentences([["las", "vegas"]] * 10 + [["so", "on"]] * 2000)
    >>> rntn.find_phrases(corpus)
    [Phrase(first='las', second='vegas', occurrences=10, score=201.0)]
    """
    from rntn.embeddings.pairs import bands, count_pairs  # SciPy is slow to import.

    eligible = np.array([bool(_WORD.fullmatch(word)) for word in corpus.words] + [False])
    # The score is under tokens / n_a, so the commonest words cannot reach the threshold.
    tokens = corpus.counts.sum()
    eligible[:-1] &= (corpus.counts > discount) & (corpus.counts * threshold < tokens)
    pairs = count_pairs(
        corpus, np.ones(1), lambda a, b: (np.where(eligible[a] & eligible[b], a, -1), b)
    )
    found = []
    for start, stop in bands(pairs.bounds):
        band = pairs.rows(start, stop).tocoo()
        a, b, together = start + band.row, band.col, band.data.astype(np.int64)
        scores = (together - discount) * (tokens / corpus.counts[a]) / corpus.counts[b]
        found += [
            Phrase(corpus.words[a[at]], corpus.words[b[at]], int(together[at]), float(scores[at]))
            for at in np.flatnonzero(scores > threshold)
        ]
    return sorted(found, key=lambda phrase: -phrase.score)


def join_phrases(corpus: Corpus, phrases: list[Phrase]) -> Corpus:
    """The corpus with `las_vegas` for each "las vegas". Where two overlap, the earlier one wins."""
    if not phrases:
        return corpus
    index = {word: at for at, word in enumerate(corpus.words)}
    a, b = np.array([(index[phrase.first], index[phrase.second]) for phrase in phrases]).T
    joined = np.array([index.setdefault(f"{p.first}_{p.second}", len(index)) for p in phrases])
    order = np.argsort(_keys(a, b))
    keys, joined = _keys(a, b)[order], joined[order]

    begins, ends = np.zeros((2, len(corpus.words) + 1), bool)
    begins[a] = ends[b] = True

    def parts() -> Iterator[np.ndarray]:
        rest = np.zeros(0, np.int32)
        for block in blocks(corpus.ids):
            ids = np.concatenate([rest, block])
            places = np.flatnonzero(begins[ids[:-1]] & ends[ids[1:]])
            found = _keys(ids[places], ids[places + 1])
            which = keys.searchsorted(found).clip(max=len(keys) - 1)
            places, which = places[keys[which] == found], which[keys[which] == found]
            run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
            free = (places - run_starts) % 2 == 0
            ids[places[free]] = joined[which[free]]
            # The last word may begin a phrase with the next block's first, unless it is taken.
            done = len(ids) if len(ids) - 2 in places[free] else len(ids) - 1
            rest = ids[done:]
            yield np.delete(ids[:done], places[free] + 1)
        yield rest

    return Corpus.from_ids(list(index), collected(parts(), np.int32))


def _keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left.astype(np.int64) << 32 | right
