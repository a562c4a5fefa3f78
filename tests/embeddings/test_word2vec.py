"""The chunked gradients against the textbook's, taken one pair at a time."""

import heapq
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit, softmax

from rntn.embeddings import objectives, sparse_adagrad, word2vec
from rntn.text.corpus import LINE_END, Corpus

DIM, NEGATIVES = 4, 3


def path_of(word, tree):
    """2 * node + turn, for each node above the word."""
    paths, depths, exits, ways = map(np.asarray, tree)
    passing, turns = ways[exits[word]].reshape(2, -1)
    first = len(exits) - 1 - len(passing)
    high = [2 * (first + node) + turns[node] for node in np.flatnonzero(passing)]
    return np.array([*paths[word, : depths[word]], *high], int)


def predict(objective, hidden, word, outputs, noise, tree):
    """One prediction's loss, and its derivative by the score of each output row."""
    scores, size = outputs @ hidden, len(outputs)
    if objective == "softmax":
        return -np.log(softmax(scores)[word]), softmax(scores) - np.eye(size)[word]
    if objective == "hierarchical":
        turns = path_of(word, tree)
        yes, no = (np.bincount(turns[turns % 2 == side] // 2, minlength=size) for side in (0, 1))
    else:
        yes, no = np.eye(size)[word], NEGATIVES * noise
        scores = scores - (objective == "nce") * np.log(size * NEGATIVES * noise)
    loss = -yes @ np.log(expit(scores)) - no @ np.log(expit(-scores))
    return loss, no * expit(scores) - yes * expit(-scores)


def textbook(lines, cbow, window, inputs, outputs, predict):
    """The expected loss, predictions and gradients, over every radius."""
    loss, count, by_input, by_output = 0, 0, np.zeros(inputs.shape), np.zeros(outputs.shape)
    for line in lines:
        for at, word in enumerate(line):
            for radius in range(1, window + 1):
                near = line[max(at - radius, 0) : at] + line[at + 1 : at + 1 + radius]
                cases = [(near, word)] if cbow else [([word], other) for other in near]
                for given, target in cases if near else []:
                    hidden = inputs[given].mean(0)
                    value, errors = predict(hidden, target)
                    loss, count = loss + value, count + 1
                    np.add.at(by_input, given, errors @ outputs)
                    by_output += np.outer(errors, hidden)
    return [each / window for each in (loss, count, by_input, by_output)]


@pytest.mark.parametrize(
    ("cbow", "objective", "window", "targets", "extra"),
    [
        (False, "negative", 5, 22, 10),
        (False, "negative", 7, 4, 2),
        (False, "nce", 1, 22, 10),
        (False, "hierarchical", 3, 8, 64),
        (False, "softmax", 2, 22, 0),
        (True, "negative", 5, 32, 8),
        (True, "negative", 7, 4, 2),
        (True, "nce", 2, 5, 8),
        (True, "hierarchical", 3, 8, 64),
        (True, "softmax", 2, 32, 0),
    ],
)
@pytest.mark.slow
def test_the_chunked_gradient_is_the_expected_textbook_gradient(
    ragged, cbow, objective, window, targets, extra
):
    corpus = Corpus.from_sentences(ragged)
    size, rng = len(corpus.words), np.random.default_rng(0)
    tables = rng.normal(size=(2, size, DIM)).astype(np.float32)
    noise = corpus.counts**0.75 / (corpus.counts**0.75).sum()
    tree = objectives.huffman(corpus.counts)
    lookup = {"hierarchical": tree, "nce": jnp.log(size * NEGATIVES * noise)}.get(objective)
    method = word2vec.Method(cbow, objective, window, NEGATIVES, targets, extra)
    chunks = word2vec.chunked(corpus.ids, np.arange(len(corpus.ids) // targets + 1), method)
    batch = word2vec.batch_of(chunks, noise.cumsum(), method, rng)

    def loss(tables, word, chance):
        drawn = batch._replace(noise=0 * batch.noise + word, chance=0 * batch.chance + chance)
        ids, of_rows, count = word2vec.problem(drawn, lookup, size, method)
        return of_rows(
            *([t[i] for i in parts] for t, parts in zip(tables, ids, strict=True))
        ), count

    # Every noise word with every radius, weighted by its probability.
    words, chances = np.meshgrid(np.arange(size), (np.arange(window) + 0.5) / window)
    each = jax.jit(jax.vmap(jax.value_and_grad(loss, has_aux=True), (None, 0, 0)))
    with jax.default_matmul_precision("highest"):
        results = each(tables, words.ravel(), chances.ravel())
    weights = noise[words.ravel()] / window
    (value, count), gradients = jax.tree.map(lambda x: np.tensordot(weights, x, 1), results)

    lines = [[corpus.words.index(word) for word in line] for line in ragged]
    one = partial(predict, objective, outputs=tables[1], noise=noise, tree=tree)
    expected = textbook(lines, cbow, window, *tables, one)
    for found, wanted in zip((value, count, *gradients), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=2e-4, atol=2e-3)


@pytest.mark.parametrize("cbow", [False, True])
def test_sampled_huffman_paths_have_the_expected_loss_of_whole_ones(cbow):
    rng = np.random.default_rng(0)
    tree = objectives.huffman(1000 // np.arange(1, 41), top=3)
    weights = 1.0 * (rng.random((3, 8)) < 0.8) if cbow else rng.random((3, 8, 8))
    targets = objectives.Targets(jnp.array(rng.integers(40, size=(3, 8))), weights)
    hidden, rows = rng.normal(size=(3, 8, DIM)), jnp.array(rng.normal(size=(40, DIM)))

    def loss(slots, chance):
        ids, of_rows = objectives.huffman_paths(targets, tree, slots, jnp.full((3, 1), chance))
        return of_rows(hidden, *(rows[part] for part in ids))

    sampled = jax.jit(jax.vmap(partial(loss, 16)))((np.arange(2000) + 0.5) / 2000)
    assert sampled.std() > 0
    assert float(sampled.mean()) == pytest.approx(float(jax.jit(partial(loss, 128))(0.5)), rel=2e-3)


@pytest.mark.parametrize("size", [2, 3, 50])
def test_huffman_codes_are_the_shortest_and_their_probabilities_sum_to_one(size):
    rng = np.random.default_rng(size)
    counts = np.sort(rng.zipf(1.5, size))[::-1]
    tree = objectives.huffman(counts)
    paths = [path_of(word, tree) for word in range(size)]
    heap, shortest = sorted(counts), 0
    while len(heap) > 1:
        heapq.heappush(heap, joined := heapq.heappop(heap) + heapq.heappop(heap))
        shortest += joined
    assert counts @ [len(path) for path in paths] == shortest
    turns = expit(np.outer(rng.normal(size=size - 1), [1, -1])).ravel()
    total = sum(turns[path].prod() for path in paths)
    assert total == pytest.approx(1)


def test_noise_words_follow_their_distribution():
    method = word2vec.Method(False, "negative", 1, 5, 4, 10)
    noise, ids = np.array([0.5, 0.3, 0.15, 0.05]), np.zeros((400, 6), np.int32)
    drawn = word2vec.batch_of(ids, noise.cumsum(), method, np.random.default_rng(0)).noise
    np.testing.assert_allclose(np.bincount(drawn.ravel()) / drawn.size, noise, atol=1e-3)
    np.testing.assert_allclose(np.bincount(drawn[:100].ravel()) / 1000, noise, atol=0.05)


def test_subsampling_follows_word2vec():
    keep = word2vec.keep_probabilities(np.array([900, 99, 1]), 1e-3)
    np.testing.assert_allclose(keep[:3], [(1 / 900) ** 0.5 + 1 / 900, (1 / 99) ** 0.5 + 1 / 99, 1])
    assert keep[LINE_END] == 1
    assert (word2vec.keep_probabilities(np.array([900, 1]), 0) == 1).all()


def test_an_epoch_with_two_workers_sees_every_pair_once(embedding):
    rng = np.random.default_rng(0)
    corpus = Corpus.from_sentences([list(map(str, rng.integers(50, size=30)))] * 3001)
    settings = embedding("sgns", subsample=0, window=2, dim=4)
    trainer = word2vec.trainer(corpus, settings, np.zeros((len(corpus.words), 4), np.float32))
    counts = []

    def counted(block, tables, rate):
        result = block()(tables, rate)
        counts.append(result[2])
        return result

    watched = trainer._replace(
        blocks=lambda rng: [partial(partial, counted, b) for b in trainer.blocks(rng)]
    )
    _, loss = sparse_adagrad.run_epoch(watched, trainer.start, rng, (0, 1), 2, lambda _: None)
    assert len(counts) >= 2 * sparse_adagrad.MIN_ROUNDS
    assert sum(counts) == 3001 * 2 * (29 + 28 / 2)
    assert loss == pytest.approx(6 * np.log(2), rel=1e-4)  # All scores stay at zero.


def test_merging_adds_a_rare_rows_changes_and_averages_a_frequent_ones():
    base = sparse_adagrad.Table(jnp.zeros((3, 1)), jnp.ones(3))
    one = sparse_adagrad.Table(jnp.array([[1.0], [1], [1]]), jnp.array([1.0001, 1e6, 1e6]))
    other = sparse_adagrad.Table(jnp.array([[3.0], [3], [0]]), jnp.array([1.0001, 1e6, 1]))
    merged = sparse_adagrad.merge([base, one, other], 0.5)[0]
    np.testing.assert_allclose(merged.rows[:, 0], [4, 2, 1], rtol=1e-3)
    np.testing.assert_allclose(merged.squares, [1.0002, 2e6 - 1, 1e6], rtol=1e-6)


@pytest.mark.parametrize(
    ("copies", "damped", "low", "high"),
    [(1, True, 0.047, 0.05), (900, True, 0.6, 0.7), (900, False, 14, 15)],
)
def test_a_damped_step_does_not_overshoot_a_row_that_repeats(copies, damped, low, high):
    """The row starts at 0, and its optimum is 1."""
    tables = tuple(sparse_adagrad.table(np.zeros((1, 1), np.float32), 100) for _ in range(2))
    ids = [np.zeros(copies, int)], []

    def loss(rows, _):
        return jnp.sum((rows[0] - 1) ** 2) / 2

    (moved, _), _ = sparse_adagrad.adagrad_step(tables, ids, loss, 0.5, damped)
    assert low < moved.rows[0, 0] < high
