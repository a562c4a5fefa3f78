"""Sparse counts of words against words or documents, and the classic ways to reweight them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from rntn.progress import progress
from rntn.text.corpus import LINE_END, Corpus

_PAIRS_A_BLOCK = 2**22
_THREADS = 2


def cooccurrences(corpus: Corpus, window: int, harmonic: bool = False) -> csr_array:
    """How often each word stands within `window` of each other one on a line.

    With `harmonic`, a pair at distance k counts 1/k, as in GloVe.
    """
    lower = unordered_pairs(corpus, window, harmonic)
    return lower + lower.T


def unordered_pairs(corpus: Corpus, window: int, harmonic: bool) -> csr_array:
    """Each pair counted once, in the rarer word's row. Memory follows the cells, not the text."""
    weights = 1 / np.arange(1, window + 1) if harmonic else np.ones(window)
    size = _PAIRS_A_BLOCK // window
    starts = range(0, len(corpus.ids), size)
    count = partial(_count_block, corpus, weights.astype(np.float32), size)

    with progress("counting pairs", len(starts)) as advance:

        def total(starts: range) -> csr_array:
            if len(starts) > 1:
                return total(starts[: len(starts) // 2]) + total(starts[len(starts) // 2 :])
            advance(1)
            return count(starts[0])

        with ThreadPoolExecutor(_THREADS) as pool:
            shares = [starts[at::_THREADS] for at in range(min(_THREADS, len(starts)))]
            first, *others = pool.map(total, shares)
    return sum(others, first)


def _count_block(corpus: Corpus, weights: np.ndarray, size: int, start: int) -> csr_array:
    """The pairs that begin in a block, found by sorting (row, column, distance) as one integer."""
    ids = corpus.ids[start : start + size + len(weights)]
    lines, words = np.cumsum(ids == LINE_END, dtype=np.int32), len(corpus.words)
    parts = []
    for distance in range(1, len(weights) + 1):
        right = ids[distance : distance + size]
        left = ids[: len(right)]
        linked = (lines[: len(right)] == lines[distance : distance + size]) & (left != LINE_END)
        key = np.maximum(left, right).astype(np.int64) << 35
        key |= np.minimum(left, right).astype(np.int64) << 7 | distance - 1
        parts.append(key[linked])
    keys = np.concatenate(parts)
    keys.sort()
    values = weights.take(keys & 127)
    keys >>= 7
    new = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
    cells = keys.compress(new)
    sums = np.bincount(new.cumsum(), values)[1:].astype(np.float32)
    rows = cells.searchsorted(np.arange(words + 1) << 28).astype(np.int32)
    return csr_array((sums, (cells & 2**28 - 1).astype(np.int32), rows), (words, words))


def word_document_counts(corpus: Corpus) -> csr_array:
    """How often each word occurs in each line that is not empty."""
    is_word = corpus.ids != LINE_END
    ends = np.flatnonzero(~is_word)
    bounds = np.unique(np.append(0, ends - np.arange(len(ends))))
    ids = corpus.ids[is_word]
    bounds = bounds.astype(np.int32 if len(ids) < 2**31 else np.int64)
    counts = csr_array(
        (np.ones(len(ids), np.float32), ids, bounds), (len(bounds) - 1, len(corpus.words))
    )
    counts.sum_duplicates()
    return counts.T.tocsr()


def observed_over_expected(counts: csr_array, smoothing: float = 1.0) -> csr_array:
    """P(w, c) / (P(w) P(c)), with the contexts' counts raised to the power `smoothing`."""
    wide = counts.astype(np.float64)
    words, contexts = wide.sum(1), wide.sum(0) ** smoothing
    return _scaled(counts, _inverse(words), _inverse(contexts) * contexts.sum())


def pmi(counts: csr_array, smoothing: float = 1.0, shift: float = 1.0) -> csr_array:
    """Pointwise mutual information, less log `shift`. Pairs that never occur stay at zero."""
    matrix = observed_over_expected(counts, smoothing)
    matrix.data = np.log(matrix.data / shift)
    return matrix


def ppmi(counts: csr_array, smoothing: float = 1.0, shift: float = 1.0) -> csr_array:
    """The positive part of `pmi`."""
    matrix = pmi(counts, smoothing, shift)
    matrix.data.clip(min=0, out=matrix.data)
    matrix.eliminate_zeros()
    return matrix


def tfidf(counts: csr_array) -> csr_array:
    """A word's share of each column, times log(columns / columns that hold the word)."""
    idf = np.log(counts.shape[1] / np.maximum(np.diff(counts.indptr), 1))
    return _scaled(counts, idf, _inverse(counts.astype(np.float64).sum(0)))


def _scaled(matrix: csr_array, rows: np.ndarray, columns: np.ndarray) -> csr_array:
    scaled = matrix.astype(np.float32)
    scaled.data *= rows.astype(np.float32).repeat(np.diff(scaled.indptr))
    scaled.data *= columns.astype(np.float32)[scaled.indices]
    return scaled


def _inverse(totals: np.ndarray) -> np.ndarray:
    return 1 / np.where(totals > 0, totals, 1)
