from dataclasses import replace
from functools import cache

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import reference
from hypothesis import given, settings
from support import as_trees, forests, random_tree

from rntn.config.compose import compose
from rntn.models.composer import Composer
from rntn.models.network import Network, rows_of
from rntn.models.noise import Dropout, dropout, fold_in
from rntn.models.plugins import build_composer
from rntn.training.step import OPTIMIZERS, Knobs, Learner
from rntn.trees.batches import Batch, Capacity, pack

COMPOSERS = ["rnn", "mvrnn", "rntn", "treelstm", "vecavg"]
IDS = {f"w{index}": index + 1 for index in range(12)}
CAPACITY = Capacity(leaves=96, words=16, window=4)
PLAIN = Knobs(*[0.0] * len(Knobs._fields))._replace(
    dropout=Dropout(*[0.0] * 5), eps=1e-6, tensor_lr_scale=1.0
)
NOISY = PLAIN._replace(dropout=Dropout(*[0.3] * 5))
SHAPES = {
    "one word": [(1, "random")],
    "left chain": [(30, "left")],
    "right chain": [(30, "right")],
    "balanced": [(64, "balanced")],
    "mixed": [
        (1, "left"),
        (17, "random"),
        (2, "left"),
        (9, "right"),
        (23, "random"),
        (8, "balanced"),
    ],
    "full": [(48, "random"), (48, "random")],
}


@pytest.fixture(autouse=True)
def exact_products():
    with jax.default_matmul_precision("highest"):
        yield


class Gated(Composer):
    """A user's composer: nested modules, a dictionary for a state, a division, and dropout."""

    def leaf(self, word):
        return {"h": word["vector"], "size": jnp.ones(())}

    @nn.compact
    def compose(self, left, right):
        x = self.dropout(jnp.concatenate([left["h"], right["h"]]))
        h = nn.Sequential([nn.Dense(7), nn.gelu, nn.Dense(self.dim), nn.LayerNorm()])(x)
        return {"h": self.dropout(h) / jnp.linalg.norm(h), "size": left["size"] + right["size"]}

    def readout(self, state):
        return state["h"] * jnp.log1p(state["size"])


@cache
def setup(name, pretrained=0, reconstruction=0.0):
    settings = {"dim": 3, "reconstruction": reconstruction}
    if name == "gated":
        composer = Gated(**settings)
    else:
        composer = build_composer(compose("train", [f"model={name}"])["model"] | settings)
    network, rng = Network(composer, 5, pretrained), np.random.default_rng(0)
    shapes = composer.word_shapes() | ({"pretrained": (pretrained,)} if pretrained else {})
    tables = {key: rng.normal(0, 0.7, (14, *shape)) for key, shape in shapes.items()}
    like = jax.eval_shape(network.init, jax.random.key(0))
    return network, jax.tree.map(lambda x: rng.normal(0, 0.4, x.shape), like), tables


def batch_of(forest, capacity=CAPACITY):
    trees = as_trees(forest)
    ids = np.array([IDS[word] for word in trees.words])
    return Batch(*(x[0] for x in pack(trees, ids, np.arange(len(trees))[None], capacity)))


def forest_of(shape):
    rng = np.random.default_rng(len(shape))
    return [random_tree(rng, *plan) for plan in SHAPES[shape]]


@jax.jit(static_argnums=(0, 1))
def run(network, window, params, tables, batch, knobs):
    def loss(params, tables):
        return Learner(network, "sgd", 1).loss(
            params, rows_of(tables, batch), batch, window, knobs, 7
        )

    logits = network(params, rows_of(tables, batch), batch, window).logits
    return logits.T, *jax.value_and_grad(loss, (0, 1))(params, tables)


def assert_close(actual, expected):
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=2e-3, atol=2e-4), actual, expected
    )


def assert_matches_reference(name, forest, every_weight=False, **options):
    network, *weights = setup(name, **options)
    batch = batch_of(forest)
    logits, loss, grads = run(network, CAPACITY.window, *weights, batch, PLAIN)

    def expected(weights):
        return reference.forward(name, *weights, forest, IDS, network.composer.reconstruction)

    used = batch.nodes >= 0
    assert_close(np.asarray(logits)[used], expected(weights)[0][batch.nodes[used]])
    assert_close(loss, expected(weights)[1])
    for array, grad in zip(jax.tree.leaves(weights), jax.tree.leaves(grads), strict=True):
        random = np.random.default_rng(1).normal(size=(2, array.size))
        for direction in np.eye(array.size) if every_weight else random:
            losses, original = [], array.copy()
            for sign in (1, -1):
                array += sign * 1e-6 * direction.reshape(array.shape)
                losses.append(expected(weights)[1])
                array[...] = original
            assert_close(np.ravel(grad) @ direction, (losses[0] - losses[1]) / 2e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", COMPOSERS)
def test_outputs_and_gradients_match_recursion(name, shape):
    assert_matches_reference(name, forest_of(shape), every_weight=shape == "mixed")


@pytest.mark.parametrize("name", COMPOSERS)
@settings(max_examples=12)
@given(forest=forests())
def test_random_forests_match_recursion(name, forest):
    assert_matches_reference(name, forest)


def test_pretrained_vectors_and_reconstruction_match_recursion():
    assert_matches_reference("rntn", forest_of("mixed"), pretrained=6, reconstruction=0.5)


@pytest.mark.parametrize("name", [*COMPOSERS, "gated"])
def test_padding_and_window_change_nothing_even_with_dropout(name):
    network, *weights = setup(name)
    forest, larger = forest_of("mixed"), Capacity(leaves=160, words=40, window=24)
    tight = run(network, CAPACITY.window, *weights, batch_of(forest), NOISY)
    padded = run(network, larger.window, *weights, batch_of(forest, larger), NOISY)
    assert_close(padded[1:], tight[1:])
    assert tight[1] != run(network, CAPACITY.window, *weights, batch_of(forest), PLAIN)[1]


@pytest.mark.parametrize("name", ["rntn", "gated"])
def test_plain_autodiff_agrees_and_has_forward_mode(name):
    network, params, tables = setup(name)
    plain, batch = replace(network, plain_autodiff=True), batch_of(forest_of("mixed"))
    _, _, grads = fast = run(network, CAPACITY.window, params, tables, batch, NOISY)
    assert_close(run(plain, CAPACITY.window, params, tables, batch, NOISY)[1:], fast[1:])

    @jax.jit
    def slope(params, batch):
        rows, loss = (
            rows_of(jax.tree.map(jnp.asarray, tables), batch),
            Learner(plain, "sgd", 1).loss,
        )
        return jax.jvp(lambda p: loss(p, rows, batch, 4, NOISY, 7), (params,), (params,))[1]

    assert_close(slope(params, batch), optax.tree.vdot(grads[0], params))


@pytest.mark.parametrize(
    ("name", "optimizer"),
    [*((name, "adagrad") for name in COMPOSERS), ("mvrnn", "adam"), ("rnn", "sgd")],
)
def test_sparse_updates_equal_dense_ones_on_touched_rows(name, optimizer):
    network, params, tables = setup(name)
    knobs = PLAIN._replace(lr=0.02, word_lr=0.05, eps=1e-3)
    dense = {
        "adagrad": lambda lr: optax.adagrad(lr, initial_accumulator_value=0.0, eps=1e-3),
        "adam": lambda lr: optax.adam(lr, eps=0.0, eps_root=1e-3),
        "sgd": optax.sgd,
    }
    assert dense.keys() == OPTIMIZERS.keys()
    whole = optax.partition({0: dense[optimizer](0.02), 1: dense[optimizer](0.05)}, (0, 1))
    learner, batch = Learner(network, optimizer, 1), batch_of(forest_of("mixed"))
    weights = jax.tree.map(jnp.float32, (params, tables))
    state, moments = learner.init(*weights), whole.init(weights)
    step, update = jax.jit(learner.step, static_argnums=3), jax.jit(whole.update)
    for _ in range(3):
        state, _ = step(state, {}, batch, CAPACITY.window, knobs, 7)
        updates, moments = update(run(network, CAPACITY.window, *weights, batch, PLAIN)[2], moments)
        weights = optax.apply_updates(weights, updates)
    assert_close((state.params, state.tables), weights)
    assert not np.allclose(state.tables["vector"][1], tables["vector"][1])


def test_each_l2_pulls_its_own_weights_and_spares_absent_words():
    network, params, tables = setup("rntn")
    learner, batch = Learner(network, "sgd", 1), batch_of([(-1, (-1, "w0"), (-1, "w1"))])
    knobs = PLAIN._replace(
        lr=1.0, word_lr=1.0, l2=0.1, l2_tensor=0.2, l2_classifier=0.3, l2_words=0.4
    )
    step = jax.jit(learner.step, static_argnums=3)
    state, _ = step(learner.init(params, tables), {}, batch, CAPACITY.window, knobs, 0)
    kept = {
        "composer": {"W": {"kernel": 0.9, "bias": 1}, "V": 0.8},
        "classifier": {"kernel": 0.7, "bias": 1},
    }
    assert_close(state.params, jax.tree.map(np.multiply, params, kept))
    assert_close(state.tables["vector"], tables["vector"] * np.array([0.6] * 3 + [1] * 11)[:, None])


def test_pretrained_vectors_have_a_rate_of_their_own_and_no_l2():
    network, params, tables = setup("rnn")
    tables |= {"pretrained": tables["vector"][::-1]}
    learner, batch = Learner(network, "sgd", 1), batch_of(forest_of("mixed"))
    knobs = PLAIN._replace(word_lr=0.5, pretrained_lr_scale=0.1, l2_words=0.4)
    step = jax.jit(learner.step, static_argnums=3)
    state, _ = step(learner.init(params, tables), {}, batch, CAPACITY.window, knobs, 0)
    _, gradients = run(network, CAPACITY.window, params, tables, batch, PLAIN)[2]
    assert np.any(gradients["pretrained"])
    assert_close(state.tables["pretrained"], tables["pretrained"] - 0.05 * gradients["pretrained"])


def test_dropout_has_its_rate_keeps_the_mean_and_is_uncorrelated():
    seeds = fold_in(jnp.uint32(3), jnp.arange(4000))
    masks = np.asarray(dropout(jnp.ones((4000, 30)), seeds, 0.3))
    assert (masks == 0).mean() == pytest.approx(0.3, abs=0.005)
    assert masks.mean() == pytest.approx(1, abs=0.01)
    assert np.abs(np.corrcoef(masks.T) - np.eye(30)).max() < 0.07
    assert abs(np.corrcoef(masks[1:].ravel(), masks[:-1].ravel())[0, 1]) < 0.01
    assert (dropout(jnp.ones((4000, 30)), seeds, 0.0) == 1).all()
