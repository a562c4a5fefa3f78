"""Each hyperparameter of an update, against Optax itself or against arithmetic by hand."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import reference
from engine import (
    COMPOSERS,
    IDS,
    VOCABULARY,
    assert_close,
    batch_of,
    forest_of,
    hyper,
    learner,
    randomised,
    run,
    setup,
)
from scipy.special import log_softmax

import rntn
from rntn.training.step import Learner

step = jax.jit(Learner.step, static_argnums=0)
NO_LABELS = [(-1, (-1, "w0"), (-1, "w1"))]


def stepped(trainer, weights, batch, values, steps=1):
    state = trainer.init(*jax.tree.map(jnp.float32, tuple(weights)), values)
    for _ in range(steps):
        state, _ = step(trainer, state, {}, batch, values, 7)
    return state


DENSE = {
    "optimizer=adagrad": lambda lr: optax.adagrad(lr, initial_accumulator_value=0.0, eps=1e-3),
    "optimizer=adam": lambda lr: optax.adam(lr, eps=0.0, eps_root=1e-3),
    "optimizer=sgd": optax.sgd,
    "optimizer=sgd +optimizer._target_=optax.rmsprop": lambda lr: optax.rmsprop(lr, eps=1e-3),
}


@pytest.mark.parametrize(
    ("name", "optimizer"),
    [
        *((name, "optimizer=adagrad") for name in COMPOSERS),
        ("mvrnn", "optimizer=adam"),
        ("rnn", "optimizer=sgd"),
        ("rnn", "optimizer=sgd +optimizer._target_=optax.rmsprop"),
    ],
)
@pytest.mark.slow
def test_sparse_updates_equal_dense_ones_on_touched_rows(name, optimizer):
    network, params, tables = setup(name)
    own = {} if optimizer == "optimizer=sgd" else {"eps": 1e-3}
    values, batch = hyper(lr=0.02, word_lr=0.05, optimizer=own), batch_of(forest_of("mixed"))
    whole = optax.partition({0: DENSE[optimizer](0.02), 1: DENSE[optimizer](0.05)}, (0, 1))
    weights = jax.tree.map(jnp.float32, (params, tables))
    state = stepped(learner(network, *optimizer.split()), weights, batch, values, steps=3)
    moments, update = whole.init(weights), jax.jit(whole.update)
    for _ in range(3):
        grads = optax.tree.scale(1 / batch.size, run(network, *weights, batch, hyper())[2])
        updates, moments = update(grads, moments)
        weights = optax.apply_updates(weights, updates)
    assert_close((state.params, state.tables), weights)
    assert not np.allclose(state.tables["vector"][1], tables["vector"][1])


def test_corenlps_adagrad_adds_eps_outside_the_root():
    network, *weights = setup("rnn")
    values, batch = hyper(lr=0.1, optimizer={"eps": 0.5}), batch_of(forest_of("mixed"))
    state = stepped(learner(network, "optimizer=corenlp"), weights, batch, values)
    grad = run(network, *weights, batch, hyper())[2][0]["head"]["bias"] / batch.size
    assert_close(
        state.params["head"]["bias"], weights[0]["head"]["bias"] - 0.1 * grad / (abs(grad) + 0.5)
    )


@pytest.mark.parametrize("word_dropout", [0.0, 1e-9])
def test_each_l2_pulls_its_own_weights_and_spares_absent_words(word_dropout):
    network, params, tables = setup("rntn")
    strengths = {"l2": 0.1, "l2_tensor": 0.2, "l2_classifier": 0.3, "l2_words": 0.4, "l2_bias": 0.5}
    values = hyper(lr=1.0, word_lr=1.0, word_dropout=word_dropout, **strengths)
    state = stepped(learner(network), (params, tables), batch_of(NO_LABELS), values)
    kept = {
        "encoder": {},
        "composer": {"W": {"kernel": 0.9, "bias": 0.5}, "V": 0.8},
        "head": {"kernel": 0.7, "bias": 1},
    }
    assert_close(state.params, jax.tree.map(np.multiply, params, kept))
    rows = np.array([0.6 if word_dropout else 1, 0.6, 0.6] + [1] * 11)
    assert_close(state.tables["vector"], tables["vector"] * rows[:, None])


def test_a_kernel_with_three_axes_is_no_tensor():
    class Attending(rntn.Composer):
        @nn.compact
        def compose(self, b, c):
            return nn.MultiHeadAttention(1, name="attend")(jnp.stack([b, c])).sum(0)

    network = rntn.TreeModel(rntn.WordEncoder(VOCABULARY), Attending(3), rntn.Softmax(5))
    weights = randomised(network, batch := batch_of(NO_LABELS))
    values = hyper(lr=1.0, l2=0.1, l2_tensor=0.9, tensor_lr_scale=0.5)
    after = stepped(learner(network), weights, batch, values).params["composer"]["attend"]["query"]
    before = weights[0]["composer"]["attend"]["query"]
    assert before["kernel"].ndim == 3 and before["bias"].ndim == 2
    assert_close(after, {"kernel": 0.9 * before["kernel"], "bias": before["bias"]})


def test_pretrained_vectors_have_a_rate_of_their_own_and_no_l2():
    network, params, tables = setup("rnn")
    tables = tables | {"pretrained": tables["vector"][::-1]}
    values, batch = (
        hyper(word_lr=0.5, pretrained_lr_scale=0.1, l2_words=0.4),
        batch_of(forest_of("mixed")),
    )
    state = stepped(learner(network), (params, tables), batch, values)
    gradient = run(network, params, tables, batch, hyper())[2][1]["pretrained"] / batch.size
    assert np.any(gradient)
    assert_close(state.tables["pretrained"], tables["pretrained"] - 0.05 * gradient)


@pytest.mark.parametrize(
    "values",
    [
        {"length_power": -0.7},
        {"root_weight": 3.0},
        {"label_smoothing": 0.2},
        {"class_weights": np.float32([3, 0, 1, 0.5, 2])},
    ],
    ids=lambda values: next(iter(values)),
)
def test_the_loss_weighs_and_smooths_as_its_settings_say(values):
    network, *weights = setup("rnn")
    batch = batch_of(forest := forest_of("mixed"))
    logits = reference.forward("rnn", *weights, forest, IDS)[0]
    total, smoothing = 0, values.get("label_smoothing", 0)
    nodes = zip(log_softmax(logits, 1), batch.labels, batch.lengths, strict=False)
    for node, (z, label, length) in enumerate(nodes):
        if label >= 0:
            weight = (
                length ** values.get("length_power", 0.0)
                * values.get("class_weights", [1] * 5)[label]
                * values.get("root_weight", 1.0) ** (node in batch.roots)
            )
            total -= weight * ((1 - smoothing) * z[label] + smoothing * z.mean())
    assert_close(run(network, *weights, batch, hyper(**values))[1], total)


@pytest.mark.parametrize("clip", [0.25, 1e6])
def test_clipping_bounds_the_norm_of_the_whole_gradient(clip):
    network, *weights = setup("rnn")
    batch = batch_of(forest_of("mixed"))
    state = stepped(learner(network), weights, batch, hyper(lr=1.0, word_lr=1.0, clip=clip))
    moved = optax.tree.sub((state.params, state.tables), tuple(weights))
    norm = optax.tree.norm(run(network, *weights, batch, hyper())[2]) / batch.size
    assert norm > 0.25
    assert_close(optax.tree.norm(moved), min(clip, norm))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("constant", lambda steps: 1.0),
        ("linear", optax.linear_schedule(1, 0, 80)),
        ("cosine", optax.cosine_decay_schedule(1, 80)),
    ],
)
def test_a_schedule_rises_over_the_warm_up_and_then_follows_optax(name, expected):
    optimizer = learner(setup("rnn")[0], f"schedule={name}").optimizer
    factors = optimizer.rate_factor(hyper(warmup=0.2), np.arange(100))
    assert_close(factors[:20], np.arange(1, 21) / 20)
    assert_close(factors[20:], expected(np.arange(80)) * np.ones(80))


def test_the_weights_average_moves_each_step_and_the_words_each_epoch():
    network, *weights = setup("rnn")
    trainer, batch = learner(network), batch_of(forest_of("mixed"))
    values = hyper(lr=0.1, word_lr=0.1, average=0.2, word_average=0.25)
    state = trainer.init(*jax.tree.map(jnp.float32, tuple(weights)), values)
    bias = vectors = 0
    # Both start with a short memory: 0, 1/11, 2/12, and 0, 1/5, until they reach their settings.
    for epoch, decays in enumerate([(0, 0), (1 / 11, 0.2), (2 / 12, 0.25), (0.2, 0.25)], 1):
        state, _ = step(trainer, state, {}, batch, values, 7)
        bias = decays[0] * bias + (1 - decays[0]) * state.params["head"]["bias"]
        vectors = decays[1] * vectors + (1 - decays[1]) * state.tables["vector"]
        state = jax.jit(Learner.end_epoch, static_argnums=0)(trainer, state, values, epoch)
        assert_close(
            (state.weights[0]["head"]["bias"], state.weights[1]["vector"]), (bias, vectors)
        )
    assert not np.allclose(bias, state.params["head"]["bias"], atol=1e-3)


@pytest.mark.parametrize("reset", [False, True])
def test_reset_forgets_the_optimisers_state_at_the_end_of_an_epoch(reset):
    network, *weights = setup("rnn")
    trainer = learner(network, "optimizer=adagrad")
    values = hyper(lr=0.02, word_lr=0.05, reset=float(reset), optimizer={"eps": 1e-3})
    state = trainer.end_epoch(
        stepped(trainer, weights, batch_of(forest_of("mixed")), values), values, 1
    )
    moments = jax.tree.leaves((state.params_moments, state.tables_moments))
    assert [bool(np.any(each)) for each in moments] == [not reset] * 5
