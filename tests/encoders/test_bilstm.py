import jax
import numpy as np
import pytest
import texts
from scipy.special import expit

import rntn

WORDS = [f"w{number}" for number in range(9)]
ENCODER = rntn.BiLSTM(rntn.Vocabulary.of(WORDS), hidden=3, layers=2)
KINDS = texts.of_every_kind(WORDS[:6], WORDS[8:3:-1])


@pytest.fixture(scope="module")
def params():
    [batch] = rntn.batches(KINDS["constituents"][0], ENCODER.vocabulary)
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: texts.init(ENCODER, batch))
    return jax.tree.map(lambda each: rng.standard_normal(each.shape, np.float32) / 2, shapes)


def one_word_at_a_time(params, sentences):
    def read(weights, inputs):
        h = c = np.zeros(ENCODER.hidden)
        for x in inputs:
            gates = x @ weights["Dense_0"]["kernel"] + weights["Dense_0"]["bias"]
            i, f, o, u = np.split(gates + h @ weights["recurrent"], 4)
            c = expit(f) * c + expit(i) * np.tanh(u)
            yield (h := expit(o) * np.tanh(c))

    def encode(words, weights=params["params"]):
        x = weights["tables"]["vector"][ENCODER.vocabulary.ids(words)]
        for layer in range(ENCODER.layers):
            backward = list(read(weights[f"backward_{layer}"], x[::-1]))[::-1]
            x = np.hstack([list(read(weights[f"forward_{layer}"], x)), backward])
        return x

    return np.concatenate([encode(words) for words in sentences])


def assert_reads(params, trees, sentences):
    [batch] = rntn.batches(trees, ENCODER.vocabulary)
    found = texts.in_reading_order(ENCODER, params, trees, batch)
    np.testing.assert_allclose(found, one_word_at_a_time(params, sentences), atol=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_it_reads_each_sentence_in_its_true_order(params, kind):
    assert_reads(params, *KINDS[kind])


@pytest.mark.parametrize(
    "lengths", [(63, 64, 1, 1, 64, 63), (63, 65, 1, 1, 9, 2), (63, 66, 1, 2, 3, 4), (200, *[3] * 5)]
)
@pytest.mark.slow
def test_a_sentence_does_not_depend_on_its_batch(params, lengths):
    rng = np.random.default_rng(1)
    sentences = [rng.choice(WORDS, length).tolist() for length in lengths]
    trees = texts.chains(sentences)
    [batch] = rntn.batches(trees, ENCODER.vocabulary)
    assert len(batch.slots) == 256
    assert_reads(params, trees, sentences)


@pytest.mark.slow
def test_a_run_learns_and_its_saved_model_scores_the_same(tmp_path):
    settings = "data=sample", "encoder=bilstm", "encoder.hidden=8", "model=rnn", "model.dim=8"
    run = rntn.train(*settings, "train.epochs=3", f"out={tmp_path}")
    assert run.history[-1]["loss"] < 0.8 * run.history[0]["loss"]
    trees, probabilities = run.scored("dev")
    found = rntn.Model.load(tmp_path).predict(trees, trees.scored)
    np.testing.assert_allclose(found, probabilities, atol=1e-3)
