import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from rntn.parsing.batches import Sentences
from rntn.parsing.brackets import unlabelled_f1
from rntn.parsing.chart import best_scores, log_partition
from rntn.parsing.shapes import follow_splits, join
from rntn.trees.ptb import format_trees, parse_trees

LENGTHS = np.array([1, 2, 3, 5, 7])


def all_trees(start, length):
    """Each binary tree, as its spans in post-order."""
    if length == 1:
        return [[(start, 1)]]
    return [
        [*left, *right, (start, length)]
        for split in range(1, length)
        for left in all_trees(start, split)
        for right in all_trees(start + split, length - split)
    ]


def scored_trees(scores, column):
    trees = all_trees(0, LENGTHS[column])
    return trees, [sum(scores[n - 1, start, column] for start, n in tree) for tree in trees]


@pytest.fixture(params=range(3))
def scores(request):
    return np.random.default_rng(request.param).normal(0, 2, (8, 8, 5)).astype(np.float32)


def test_the_partition_function_sums_over_every_tree(scores):
    expected = [logsumexp(scored_trees(scores, column)[1]) for column in range(5)]
    np.testing.assert_allclose(jax.jit(log_partition)(scores, LENGTHS), expected, atol=1e-4)


def test_its_gradient_is_each_spans_probability(scores):
    expected = np.zeros_like(scores)
    for column in range(5):
        trees, totals = scored_trees(scores, column)
        for tree, probability in zip(trees, np.exp(totals - logsumexp(totals)), strict=True):
            for start, length in tree:
                expected[length - 1, start, column] += probability
    gradient = jax.grad(lambda scores: log_partition(scores, LENGTHS).sum())(scores)
    np.testing.assert_allclose(gradient, expected, atol=1e-4)


def test_cky_finds_the_best_tree(scores):
    stops = np.cumsum(2 * LENGTHS - 1)
    nodes = np.zeros(stops[-1], int)
    roots = np.stack([LENGTHS, 0 * LENGTHS, np.arange(5), stops - 1])
    follow_splits(np.asarray(jax.jit(best_scores)(scores)), roots, nodes)
    for column, found in enumerate(np.split(nodes, stops[:-1])):
        trees, totals = scored_trees(scores, column)
        assert found.tolist() == [length for _, length in trees[np.argmax(totals)]]


@pytest.mark.parametrize("width", [1, 2, 64])
def test_every_stage_of_a_wide_chart_agrees_with_plain_cky(width):
    scores = np.random.default_rng(0).normal(0, 2, (width, width, 2)).astype(np.float32)
    found, best = np.asarray(jax.jit(best_scores)(scores)), scores.copy()
    for length in range(1, width + 1):
        for start in range(width - length + 1):
            splits = [
                best[k - 1, start] + best[length - k - 1, start + k] for k in range(1, length)
            ]
            best[length - 1, start] += np.max(splits, axis=0) if splits else 0
            assert (found[length - 1, start] == best[length - 1, start]).all()


@given(st.lists(st.integers(1, 128), min_size=1, max_size=100), st.booleans())
def test_batches_hold_each_sentence_once_with_its_spans(lengths, packed):
    lengths = np.array(lengths)
    firsts = np.cumsum(lengths) - lengths
    features, spans = np.arange(lengths.sum())[:, None], np.stack([firsts, lengths], axis=1)
    sentences, seen = Sentences(features, lengths, spans), []
    for batch in (
        sentences.packed() if packed else sentences.side_by_side(np.argsort(-lengths), 256)
    ):
        assert batch.marked.sum() == len(batch.sentences)
        assert batch.present.sum() == lengths[batch.sentences].sum()
        for sentence, start, column in zip(*batch[:3], strict=True):
            size = lengths[sentence]
            words = batch.features[start : start + size, column, 0]
            assert (words == firsts[sentence] + np.arange(size)).all()
            assert not batch.present[start + size : start + size + 1, column].any()
            assert batch.marked[size - 1, start, column]
            seen.append(sentence)
    assert sorted(seen) == list(range(len(lengths)))


def test_join_keeps_the_parts_whole():
    parts = parse_trees("(1 a) (2 (2 b) (2 c)) (3 d) (4 e) (0 f) (0 g)")
    assert format_trees(join(parts, [3, 1, 2])) == [
        "(-1 (-1 (1 a) (2 (2 b) (2 c))) (3 d))",
        "(4 e)",
        "(-1 (0 f) (0 g))",
    ]


def test_f1_leaves_out_words_and_whole_sentences():
    gold = parse_trees("(0 (0 a b) (0 c d)) (0 e f)")
    predicted = parse_trees("(0 (0 (0 a b) c) d) (0 e f)")
    assert unlabelled_f1(gold, predicted) == {"f1": 50.0, "f1_count": 2}
