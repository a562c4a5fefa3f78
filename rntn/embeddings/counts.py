"""Sparse counts of words against words or documents, and the classic ways to reweight them."""

import numpy as np
from scipy.sparse import csr_array

from rntn.embeddings.pairs import unordered_pairs
from rntn.text.corpus import LINE_END, Corpus


def cooccurrences(corpus: Corpus, window: int, harmonic: bool = False) -> csr_array:
    """How often each word stands within `window` of each other one on a line.

    With `harmonic`, a pair at distance k counts 1/k, as in GloVe.
    """
    lower = unordered_pairs(corpus, window, harmonic).rows(0, len(corpus.words))
    return lower + lower.T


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
    words, contexts = _totals(counts, 1), _totals(counts, 0) ** smoothing
    return _scaled(counts, _inverse(words), _inverse(contexts) * contexts.sum())


def pmi(counts: csr_array, smoothing: float = 1.0, shift: float = 1.0) -> csr_array:
    """Pointwise mutual information, less log `shift`. Pairs that never occur stay at zero."""
    matrix = observed_over_expected(counts, smoothing)
    matrix.data /= shift
    np.log(matrix.data, out=matrix.data)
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
    return _scaled(counts, idf, _inverse(_totals(counts, 0)))


def _totals(counts: csr_array, axis: int) -> np.ndarray:
    """The sums along an axis, in float64, since float32 stops counting at 2²⁴."""
    return (counts if axis else counts.T) @ np.ones(counts.shape[axis])


def _scaled(matrix: csr_array, rows: np.ndarray, columns: np.ndarray) -> csr_array:
    scaled = matrix.astype(np.float32)
    scaled.data *= rows.astype(np.float32).repeat(np.diff(scaled.indptr))
    scaled.data *= columns.astype(np.float32)[scaled.indices]
    return scaled


def _inverse(totals: np.ndarray) -> np.ndarray:
    return 1 / np.where(totals > 0, totals, 1)
