"""Counts, PMI, LSA, GloVe's cost and phrases, against plain references."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array, tril

from rntn.embeddings import counts, glove, pairs
from rntn.embeddings.lsa import lsa
from rntn.embeddings.patches import patches
from rntn.embeddings.phrases import Phrase, find_phrases, join_phrases
from rntn.embeddings.svd import truncated_svd
from rntn.text.corpus import Corpus


def plain_counts(lines, words, window, harmonic):
    matrix = np.zeros((len(words), len(words)))
    for line in lines:
        for i, a in enumerate(line):
            for j, b in enumerate(line):
                if 0 < abs(i - j) <= window:
                    matrix[words.index(a), words.index(b)] += 1 / abs(i - j) if harmonic else 1
    return matrix


@pytest.mark.parametrize("block", [200, 2**22])
@pytest.mark.parametrize(("window", "harmonic"), [(1, False), (4, False), (10, True), (100, True)])
def test_cooccurrences_across_blocks_and_lines(ragged, monkeypatch, block, window, harmonic):
    monkeypatch.setattr(pairs, "_PAIRS_A_BLOCK", block)
    corpus = Corpus.from_sentences(ragged)
    found = counts.cooccurrences(corpus, window, harmonic).toarray()
    np.testing.assert_allclose(found, plain_counts(ragged, corpus.words, window, harmonic), 1e-5)


def test_a_vocabulary_whose_square_overflows_32_bits():
    corpus = Corpus.from_sentences([list(map(str, range(70_000)))])
    matrix = counts.cooccurrences(corpus, 1)
    assert matrix.nnz == 2 * 69_999
    assert (matrix.diagonal(1) == 1).all()


def test_word_document_counts(ragged):
    corpus = Corpus.from_sentences(ragged)
    expected = [[line.count(word) for line in ragged if line] for word in corpus.words]
    np.testing.assert_array_equal(counts.word_document_counts(corpus).toarray(), expected)


@pytest.mark.parametrize(("smoothing", "shift"), [(1, 1), (0.75, 1), (0.75, 2)])
def test_weightings(smoothing, shift):
    x = np.random.default_rng(0).poisson(1.0, (9, 14)) ** 2
    contexts = x.sum(0) ** smoothing
    ratio = x * contexts.sum() / np.outer(x.sum(1), contexts)
    pmi = np.log(np.where(x > 0, ratio / shift, 1))
    tfidf = x / x.sum(0) * np.log(14 / (x > 0).sum(1, keepdims=True))
    sparse = csr_array(x.astype(np.float32))
    np.testing.assert_allclose(counts.pmi(sparse, smoothing, shift).toarray(), pmi, atol=1e-6)
    np.testing.assert_allclose(
        counts.ppmi(sparse, smoothing, shift).toarray(), pmi.clip(0), atol=1e-6
    )
    np.testing.assert_allclose(counts.tfidf(sparse).toarray(), tfidf, atol=1e-6)
    np.testing.assert_array_equal(sparse.toarray(), x)


def test_lsa_is_the_truncated_svd():
    matrix = random_array((60, 80), density=0.2, rng=0, dtype=np.float32).tocsr()
    u, s, _ = np.linalg.svd(matrix.toarray())
    np.testing.assert_allclose(abs(lsa(matrix, 5)), abs(u[:, :5] * s[:5] ** 0.5), atol=2e-3)


@pytest.mark.parametrize("shape", [(300, 900), (900, 300), (400, 400), (33, 34), (3, 2)])
@pytest.mark.parametrize("kind", ["flat", "steep", "rank 3", "all equal"])
def test_singular_values_and_vectors_are_numpys(shape, kind):
    rng = np.random.default_rng(0)
    flat = rng.random(shape) * (rng.random(shape) < 0.7)
    matrix = {
        "flat": flat,
        "steep": 1e6 * flat / np.arange(1, shape[1] + 1),
        "rank 3": flat[:3][rng.integers(3, size=shape[0])],
        "all equal": np.eye(*shape),
    }[kind].astype(np.float32)
    dim = min(40, min(shape) - 1)
    u, s = truncated_svd(csr_array(matrix), dim, seed=0)
    exact = np.linalg.svd(matrix, compute_uv=False)[:dim]
    rank = np.count_nonzero(exact > 1e-4 * exact[0])
    np.testing.assert_allclose(s[:rank], exact[:rank], rtol=5e-3)
    assert (s[rank:] < 1e-3 * s[0]).all()
    np.testing.assert_allclose(u[:, :rank].T @ u[:, :rank], np.eye(rank), atol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(u.T @ matrix, axis=1)[:rank], exact[:rank], rtol=5e-3)
    assert np.linalg.norm(u, axis=0).max() < 1.01


def test_gloves_weights():
    weights = glove.weight(np.array([100, 99, 75, 10, 1, 0, 500.0]), 100)
    np.testing.assert_allclose(weights, [1, 0.99, 0.81, 0.18, 0.03, 0, 1], atol=0.005)


@pytest.mark.parametrize("size", [40, 1100])
@pytest.mark.slow
def test_tiles_and_strips_have_the_cost_of_the_whole_matrix(size, monkeypatch):
    monkeypatch.setattr(pairs, "_CELLS_A_BAND", 100)
    rng = np.random.default_rng(0)
    lower = tril(20 * random_array((size, size), density=0.3, rng=rng, dtype=np.float32)).tocsr()
    cells = pairs.PairCounts(lower.indptr, pairs.cells_of(lower.indices, lower.data))
    kinds = [glove.Patches(k["rows"], k["columns"], k["counts"]) for k in patches(cells, rng)]
    assert bool(len(kinds[0].rows)) == (size > 1024)
    w, c = rng.normal(size=(2, size, 5)).astype(np.float32)
    found = sum(
        glove.cost(kind, 10, *([table[kind.rows], table[kind.columns]] for table in (w, c)))
        for kind in kinds
    )
    x = (lower + lower.T).toarray().astype(float)
    errors = w[:, :3] @ c[:, :3].T + w[:, 3:4] + c[:, 4] - np.log(np.where(x > 0, x, 1))
    assert found == pytest.approx((np.minimum(1, x / 10) ** 0.75 * errors**2).sum() / 2, rel=1e-3)


def test_phrases_are_word2phrases(ragged):
    lines = [*ragged, *[["las", "vegas", "!"]] * 9, *[["los"], ["angeles"]] * 9]
    words = Counter(word for line in lines for word in line)
    pairs = Counter(pair for line in lines for pair in pairwise(line) if "!" not in pair)
    scores = {(a, b): (n - 5) * words.total() / words[a] / words[b] for (a, b), n in pairs.items()}
    found = find_phrases(Corpus.from_sentences(lines), threshold=0.5)
    assert found[0][:3] == ("las", "vegas", 9)
    expected = {pair: score for pair, score in scores.items() if score > 0.5}
    assert len(expected) > 1
    assert {phrase[:2]: phrase.score for phrase in found} == pytest.approx(expected)


def test_overlapping_phrases_join_from_the_left():
    corpus = Corpus.from_sentences([line.split() for line in ("a b c a_b", "b c a", "b a a a")])
    joined = join_phrases(corpus, [Phrase(*pair, 0, 0) for pair in ("ab", "bc", "aa")])
    text = " ".join([*joined.words, "|"][word] for word in joined.ids)
    assert text == "a_b c a_b | b_c a | b a_a a | |"
    assert dict(zip(joined.words, joined.counts, strict=True))["a_b"] == 2
