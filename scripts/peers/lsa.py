"""LSA by gensim or scikit-learn, each with its defaults: LIBRARY METHOD CORPUS DIM SEED.

Both decompose the matrix that rntn does, and write U·√S to vectors.txt. For `lsa` they make the
tf-idf matrix of words and lines themselves. Neither counts words in a window, so for `lsa-ppmi`
rntn's functions make the matrix.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import rntn

MIN_COUNT = 5
Decomposition = tuple[list[str], np.ndarray, np.ndarray]
"""The words, U and S."""


def ppmi(path: Path) -> tuple[list[str], Any]:
    """The words, and a matrix with a column for each."""
    from rntn.embeddings import counts

    corpus = rntn.read_corpus(path, "whitespace").frequent(MIN_COUNT)
    return list(corpus.words), counts.ppmi(counts.cooccurrences(corpus, 5), smoothing=0.75).T


def by_gensim(method: str, path: Path, dim: int, seed: int) -> Decomposition:
    from gensim.corpora import Dictionary
    from gensim.matutils import corpus2csc
    from gensim.models import LsiModel, TfidfModel

    if method == "lsa-ppmi":
        words, matrix = ppmi(path)
        matrix = matrix.T.tocsc()
    else:
        index = Dictionary()
        with path.open(encoding="utf-8") as file:
            bags = [index.doc2bow(line.split(), allow_update=True) for line in file]
        kept = sorted((i for i, n in index.cfs.items() if n >= MIN_COUNT), key=index.cfs.get)[::-1]
        words, rows = [index[i] for i in kept], {i: row for row, i in enumerate(kept)}
        bags = [bag for each in bags if (bag := [(rows[i], n) for i, n in each if i in rows])]
        weigh = TfidfModel(
            bags,
            wlocal=lambda counts: counts / counts.sum(),
            wglobal=lambda lines, total: np.log(total / lines),
            normalize=False,
        )
        matrix = corpus2csc(weigh[bags], len(words), np.float32)
    from scipy.sparse import csc_matrix

    # A matrix in memory is gensim's quickest input: it is decomposed in one piece.
    model = LsiModel(
        csc_matrix(matrix), dim, dict(enumerate(words)), dtype=np.float32, random_seed=seed
    )
    return words, model.projection.u[:, :dim], model.projection.s[:dim]


def by_scikit_learn(method: str, path: Path, dim: int, seed: int) -> Decomposition:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import normalize

    if method == "lsa-ppmi":
        words, matrix = ppmi(path)
    else:
        counter = CountVectorizer(analyzer=str.split, dtype=np.float32)
        with path.open(encoding="utf-8") as file:
            matrix = counter.fit_transform(file)
        totals = matrix.sum(0).A1
        kept = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= MIN_COUNT)]
        words, matrix = counter.get_feature_names_out()[kept].tolist(), matrix[:, kept]
        matrix = normalize(matrix[matrix.getnnz(1) > 0], "l1")
        matrix.data *= np.log(matrix.shape[0] / matrix.getnnz(0))[matrix.indices]
    svd = TruncatedSVD(dim, random_state=seed).fit(matrix)
    return words, svd.components_.T, svd.singular_values_


if __name__ == "__main__":
    library, method, corpus, dim, seed = sys.argv[1:]
    decompose = by_gensim if library == "gensim" else by_scikit_learn
    words, u, s = decompose(method, Path(corpus), int(dim), int(seed))
    rntn.write_vectors(rntn.WordVectors(words, u * np.sqrt(s)), "vectors.txt")
