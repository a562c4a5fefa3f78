"""Pairs such as "las vegas" that occur together far more than chance would have it."""

import re
from typing import NamedTuple

import numpy as np

from rntn.text.corpus import Corpus, blocks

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
    eligible = np.array([bool(_WORD.fullmatch(word)) for word in corpus.words] + [False])
    # The score is under tokens / n_a, so the commonest words cannot reach the threshold.
    tokens = corpus.counts.sum()
    eligible[:-1] &= (corpus.counts > discount) & (corpus.counts * threshold < tokens)
    parts = [
        _keys(left, right)[eligible[left] & eligible[right]]
        for left, right in zip(blocks(corpus.ids[:-1]), blocks(corpus.ids[1:]), strict=True)
    ]
    keys, together = np.unique(np.concatenate([np.zeros(0, np.int64), *parts]), return_counts=True)
    a, b = keys >> 32, keys & 2**32 - 1
    scores = (together - discount) * (tokens / corpus.counts[a]) / corpus.counts[b]
    best = np.flatnonzero(scores > threshold)
    return [
        Phrase(corpus.words[a[at]], corpus.words[b[at]], int(together[at]), float(scores[at]))
        for at in best[np.argsort(-scores[best], kind="stable")]
    ]


def join_phrases(corpus: Corpus, phrases: list[Phrase]) -> Corpus:
    """The corpus with `las_vegas` for each "las vegas". Where two overlap, the earlier one wins."""
    if not phrases:
        return corpus
    index = {word: at for at, word in enumerate(corpus.words)}
    a, b = np.array([(index[phrase.first], index[phrase.second]) for phrase in phrases]).T
    joined = np.array([index.setdefault(f"{p.first}_{p.second}", len(index)) for p in phrases])
    order = np.argsort(_keys(a, b))
    keys, joined = _keys(a, b)[order], joined[order]

    ids = np.array(corpus.ids)
    begins, ends = np.zeros((2, len(corpus.words) + 1), bool)
    begins[a] = ends[b] = True
    places = np.flatnonzero(begins[ids[:-1]] & ends[ids[1:]])
    found = _keys(ids[places], ids[places + 1])
    which = keys.searchsorted(found).clip(max=len(keys) - 1)
    places, which = places[keys[which] == found], which[keys[which] == found]
    run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
    free = (places - run_starts) % 2 == 0
    ids[places[free]] = joined[which[free]]
    return Corpus.from_ids(list(index), np.delete(ids, places[free] + 1))


def _keys(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return left.astype(np.int64) << 32 | right
