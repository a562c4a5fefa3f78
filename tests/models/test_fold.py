from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import reference
from engine import (
    COMPOSERS,
    IDS,
    SHAPES,
    assert_close,
    assert_gradients,
    batch_of,
    forest_of,
    hyper,
    learner,
    noisy,
    run,
    setup,
)
from hypothesis import given, settings
from support import as_trees, forests

from rntn.models import residuals
from rntn.models.encoders.words import rows_of
from rntn.models.noise import dropout, fold_in
from rntn.training.step import joined
from rntn.trees.batches import Capacity


def assert_matches_reference(name, forest, every_weight=False, **options):
    network, *weights = setup(name, **options)
    logits, loss, grads = run(network, *weights, batch_of(forest), hyper())

    def expected():
        return reference.forward(name, *weights, forest, IDS, network.composer.reconstruction)

    assert_close(logits[: len(expected()[0])], expected()[0])
    assert_close(loss, expected()[1])
    assert_gradients(weights, grads, lambda: expected()[1], every_weight)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", COMPOSERS)
def test_outputs_and_gradients_match_recursion(name, shape):
    assert_matches_reference(name, forest_of(shape), every_weight=shape == "mixed")


@pytest.mark.parametrize("name", COMPOSERS)
@settings(max_examples=12)
@given(forest=forests())
@pytest.mark.slow
def test_random_forests_match_recursion(name, forest):
    assert_matches_reference(name, forest)


@pytest.mark.parametrize("window", [4, 24])
@pytest.mark.parametrize("name", ["rnn", "mvrnn"])
def test_a_full_buffer_gives_the_gradients_of_a_roomy_one(name, window):
    """The last windows then start early. With 24, the weights' gradient is summed by window."""
    network, *weights = setup(name)
    forest = forest_of("mixed")
    full = Capacity(len(as_trees(forest).words), 16, window)
    expected = run(replace(network, plain_autodiff=True), *weights, batch_of(forest), hyper())
    assert_close(run(network, *weights, batch_of(forest, full), hyper())[1:], expected[1:])


@pytest.mark.slow
def test_pretrained_vectors_and_reconstruction_match_recursion():
    assert_matches_reference("rntn", forest_of("mixed"), pretrained=6, reconstruction=0.5)


@pytest.mark.parametrize("name", [*COMPOSERS, "gated"])
@pytest.mark.slow
def test_padding_and_window_change_nothing_even_with_dropout(name):
    network, *weights = setup(name)
    forest, larger = forest_of("mixed"), Capacity(leaves=160, words=40, window=24)
    tight = run(network, *weights, batch_of(forest), noisy())
    padded = run(network, *weights, batch_of(forest, larger), noisy())
    assert_close(padded[1:], tight[1:])
    assert tight[1] != run(network, *weights, batch_of(forest), hyper())[1]


@pytest.mark.parametrize("name", ["rntn", "gated"])
@pytest.mark.slow
def test_plain_autodiff_agrees_and_has_forward_mode(name):
    network, params, tables = setup(name)
    plain, batch = replace(network, plain_autodiff=True), batch_of(forest_of("mixed"))
    _, _, grads = fast = run(network, params, tables, batch, noisy())
    assert_close(run(plain, params, tables, batch, noisy())[1:], fast[1:])

    @jax.jit
    def slope(params, batch):
        rows, loss = (
            rows_of(jax.tree.map(jnp.asarray, tables), batch),
            learner(plain).loss,
        )
        return jax.jvp(
            lambda p: loss(p, rows, batch, noisy(), 7) * batch.size, (params,), (params,)
        )[1]

    assert_close(slope(params, batch), optax.tree.vdot(grads[0], params))


@pytest.mark.parametrize(
    ("name", "kept"),
    [("rnn", [(3,)]), ("rntn", [(3,), (3, 6)]), ("vecavg", [])],
)
def test_the_fold_keeps_what_follows_a_product_and_nothing_cheaper(name, kept, monkeypatch):
    """The RNN keeps its tanh, and the RNTN its Jacobian S x too. Neither keeps x = [b; c]."""
    found, find = [], residuals.Residuals.of
    monkeypatch.setattr(residuals.Residuals, "of", lambda *a: found.append(find(*a)) or found[-1])
    network, params, tables = setup(name)
    batch = batch_of(forest_of("mixed"), Capacity(leaves=112, words=16, window=4))
    jax.eval_shape(jax.grad(lambda p: network.apply(p, batch).sum()), joined(params, tables))
    shapes = [rows.shape for rows in found[-1].empty().values()]
    assert sorted(set(shapes)) == [(112, *shape) for shape in kept]


def test_dropout_has_its_rate_keeps_the_mean_and_is_uncorrelated():
    seeds = fold_in(jnp.uint32(3), jnp.arange(4000))
    masks = np.asarray(dropout(jnp.ones((4000, 30)), seeds, 0.3))
    assert (masks == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    assert np.abs(np.corrcoef(masks.T) - np.eye(30)).max() < 0.07
    assert abs(np.corrcoef(masks[1:].ravel(), masks[:-1].ravel())[0, 1]) < 0.01
    assert (dropout(jnp.ones((4000, 30)), seeds, 0.0) == 1).all()
