"""Count models: count, reweight, and reduce to a few columns."""

import warnings

import numpy as np
from jaxtyping import Float
from scipy.sparse import csr_array

from rntn.embeddings import counts
from rntn.embeddings.settings import EmbeddingSettings, Reducer
from rntn.embeddings.svd import truncated_svd
from rntn.errors import InputError
from rntn.text.corpus import Corpus


def count_vectors(corpus: Corpus, settings: EmbeddingSettings) -> Float[np.ndarray, "words dim"]:
    if settings.context == "words":
        matrix = counts.cooccurrences(corpus, settings.window)
    else:
        matrix = counts.word_document_counts(corpus)
    if settings.dim >= min(matrix.shape):
        raise InputError(
            f"embedding.dim={settings.dim} must be less than both sides of the matrix, which has "
            f"{matrix.shape[0]:,} words by {matrix.shape[1]:,} {settings.context}"
        )
    if settings.weighting == "tfidf":
        matrix = counts.tfidf(matrix)
    elif settings.weighting != "counts":
        weigh = counts.pmi if settings.weighting == "pmi" else counts.ppmi
        matrix = weigh(matrix, settings.smoothing, settings.shift)
    if not matrix.data.any():
        raise InputError(
            f"every cell is zero under embedding.weighting={settings.weighting}; choose another "
            "weighting, a lower embedding.shift or a more varied corpus"
        )
    return reduce(matrix, settings.dim, settings.reducer, settings.seed).astype(np.float32)


def lsa(matrix: csr_array, dim: int, seed: int = 0) -> Float[np.ndarray, "words dim"]:
    """U·√S of the truncated singular value decomposition, the strongest direction first."""
    u, s = truncated_svd(matrix, dim, seed)
    return u * np.sqrt(s, dtype=np.float32)


def reduce(
    matrix: csr_array, dim: int, reducer: Reducer, seed: int = 0
) -> Float[np.ndarray, "words dim"]:
    if reducer == "svd":
        return lsa(matrix, dim, seed)
    from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation
    from sklearn.exceptions import ConvergenceWarning

    if reducer == "pca":
        return PCA(dim, svd_solver="arpack", random_state=seed).fit_transform(matrix)
    if reducer == "nmf":
        # With the Kullback-Leibler loss this is probabilistic LSA.
        nmf = NMF(dim, solver="mu", beta_loss="kullback-leibler", max_iter=100, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return nmf.fit_transform(matrix)
    topics = LatentDirichletAllocation(dim, random_state=seed).fit(matrix.T).components_
    return (topics / topics.sum(0)).T
