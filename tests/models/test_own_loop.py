"""The public API, as a researcher's own loop uses it."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from engine import Gated, assert_close

import rntn

pytestmark = pytest.mark.slow

TREES = rntn.parse_trees(
    "(1 (2 not) (3 (2 very) (3 good))) (4 good) (0 (2 so) (-1 (0 very) (0 bad)))"
)
VOCABULARY = rntn.Vocabulary.of(TREES)
[BATCH] = rntn.batches(TREES, VOCABULARY)


def built(composer, encoder=None, head=None):
    net = rntn.TreeModel(
        encoder or rntn.WordEncoder(VOCABULARY, 4), composer, head or rntn.Softmax(5)
    )
    return net, jax.jit(net.init)(jax.random.key(0), BATCH)


@pytest.fixture(scope="module")
def tensor():
    return built(rntn.RNTN(4))


@pytest.mark.parametrize("composer", [rntn.RNTN(4), Gated(4)], ids=["rntn", "gated"])
def test_gradients_are_the_same_eagerly_and_with_weights_closed_over(composer):
    net, params = built(composer)

    def loss(params, vectors=None, net=net):
        return rntn.cross_entropy(net.apply(params, BATCH, vectors), BATCH)

    vectors = net.apply(params, BATCH, method="embed")
    plain = dataclasses.replace(net, plain_autodiff=True)
    expected = jax.jit(jax.grad(lambda *both: loss(*both, plain), (0, 1)))(params, vectors)
    assert_close(jax.grad(loss, (0, 1))(params, vectors), expected)
    assert_close(jax.jit(jax.grad(lambda vectors: loss(params, vectors)))(vectors), expected[1])


def test_each_occurrence_of_a_word_has_its_own_gradient(tensor):
    net, params = tensor
    vectors = net.apply(params, BATCH, method="embed")
    assert_close(
        vectors, params["params"]["encoder"]["tables"]["vector"][VOCABULARY.ids(TREES.words)]
    )
    grads = jax.jit(jax.grad(lambda x: net.apply(params, BATCH, x)[BATCH.roots[0], 1]))(vectors)
    assert np.abs(grads).sum(1).astype(bool).tolist() == [True] * 3 + [False] * 4


def test_vmap_runs_over_weights_and_over_batches(tensor):
    net, params = tensor
    one, other = rntn.batches(TREES, VOCABULARY, 2)
    halved = jax.tree.map(lambda x: x / 2, params)
    grad = jax.jit(
        jax.grad(lambda params, batch: rntn.cross_entropy(net.apply(params, batch), batch))
    )
    stacked = jax.tree.map(lambda *both: jnp.stack(both), (params, one), (halved, other))
    expected = jax.tree.map(lambda *both: jnp.stack(both), grad(params, one), grad(halved, other))
    assert_close(jax.vmap(grad)(*stacked), expected)


def test_shuffled_batches_hold_each_node_once_in_the_order_of_the_input(tensor):
    net, params = tensor
    whole, apply, seen = net.apply(params, BATCH), jax.jit(net.apply), []
    for batch in rntn.batches(TREES, VOCABULARY, 2, seed=1):
        nodes = batch.nodes[batch.nodes >= 0]
        assert_close(apply(params, batch)[: len(nodes)], whole[nodes])
        assert batch.labels[: len(nodes)].tolist() == TREES.labels[nodes].tolist()
        seen += nodes.tolist()
    assert sorted(seen) == list(range(len(TREES.labels))) == list(range(len(whole)))


def test_a_batch_from_another_vocabulary_is_refused(tensor):
    net, params = tensor
    [batch] = rntn.batches(TREES, rntn.Vocabulary.of(TREES.select([2, 1, 0])))
    with pytest.raises(rntn.InputError, match="another vocabulary"):
        net.apply(params, batch)


class Neighbours(rntn.Encoder):
    width: int = 6

    @nn.compact
    def encode(self, vectors, batch):
        before = jnp.roll(vectors, 1, 0) * (batch.positions > 0)[:, None]
        return nn.Dense(self.width)(jnp.hstack([before, vectors]))


class Hidden(rntn.Head):
    @nn.compact
    def __call__(self, vectors):
        return nn.Dense(self.outputs)(jnp.tanh(nn.Dense(3)(vectors)))


def test_a_model_of_ones_own_parts_is_saved_opened_and_used(tmp_path):
    net, params = built(rntn.MVRNN(4), Neighbours(VOCABULARY, 3, width=7), Hidden(5))
    rntn.Model(net, params).save(tmp_path)
    model = rntn.Model.load(tmp_path)
    assert model.network == net and model.class_names[0] == "very negative"
    assert_close(model.probabilities(TREES), jax.nn.softmax(jax.jit(net.apply)(params, BATCH)))
    assert_close(model.predict(TREES.select([2]))[-1], model.predict(TREES, TREES.roots[::-1])[0])


def test_weights_from_another_model_are_refused(tensor, tmp_path):
    net, params = tensor
    rntn.Model(net, params).save(tmp_path / "a")
    rntn.Model(net, jax.tree.map(jnp.zeros_like, params)).save(tmp_path / "b")
    (tmp_path / "b/weights.safetensors").replace(tmp_path / "a/weights.safetensors")
    with pytest.raises(rntn.InputError, match="belongs to another model"):
        rntn.Model.load(tmp_path / "a")


class Unnamed(rntn.Composer):
    @nn.compact
    def leaf(self, word):
        return nn.Dense(self.dim)(word["vector"]) + nn.Dense(self.dim, name="W_1")(word["vector"])

    @nn.compact
    def compose(self, b, c):
        return nn.Dense(self.dim)(b) + nn.Dense(self.dim, name="W_1")(c)


def test_unnamed_layers_belong_to_their_method_and_named_ones_are_shared():
    net, params = built(Unnamed(4))
    layers = params["params"]["composer"]
    assert sorted(layers) == ["Dense_0", "Dense_0@compose", "W_1"]
    x = net.apply(params, BATCH, method="embed")
    leaves = x @ (layers["Dense_0"]["kernel"] + layers["W_1"]["kernel"])
    expected = leaves[1] @ layers["Dense_0@compose"]["kernel"] + leaves[2] @ layers["W_1"]["kernel"]
    assert_close(rntn.Model(net, params).vectors(TREES)[3], expected)


def test_unnamed_layers_that_cannot_be_told_apart_are_refused():
    class Helpers(rntn.Composer):
        def compose(self, b, c):
            return self.first(b) + self.second(c)

        @nn.compact
        def first(self, x):
            return nn.Dense(self.dim)(x)

        @nn.compact
        def second(self, x):
            return nn.Dense(self.dim)(x)

    with pytest.raises(rntn.InputError, match="first and second of Helpers would share"):
        built(Helpers(4))


def test_a_task_may_also_be_declared_a_dataclass():
    @dataclasses.dataclass(frozen=True)
    class Focal(rntn.Classify):
        gamma: float = 2.0

    assert hash(Focal(gamma=1.0)) == hash(Focal(gamma=1.0)) and Focal() != Focal(gamma=1.0)


class Dropping(rntn.Head):
    @nn.compact
    def __call__(self, vectors):
        ones = jnp.ones((len(vectors), self.outputs // 2))
        return jnp.hstack([nn.Dropout(0.25)(ones), nn.Dropout(0.25, deterministic=False)(ones)])


def test_flaxs_dropout_in_a_head_acts_only_in_training_and_takes_a_key_as_its_seed():
    net, params = built(rntn.RNN(4), head=Dropping(1000))
    assert (jax.jit(net.apply)(params, BATCH) == 1).all()
    train = jax.jit(lambda seed: net.apply(params, BATCH, dropout=rntn.Dropout(), seed=seed))
    first, second = train(jax.random.key(0)), train(jax.random.key(1))
    assert_close(np.unique(first), np.array([0, 1 / 0.75]))
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.02)
    # Independent masks differ in 2 · 0.25 · 0.75 of their units.
    for one, other in ((first, second), jnp.split(first, 2, 1)):
        assert np.mean(one != other) == pytest.approx(0.375, abs=0.03)


def test_a_models_task_must_fit_its_head_and_its_labels(tensor, tmp_path):
    net, params = tensor
    with pytest.raises(rntn.InputError, match="5 outputs"):
        rntn.Model(net, params, rntn.Classify(class_names=("no", "yes")))
    with pytest.raises(rntn.InputError, match=r"network\.init"):
        rntn.Model(net, params["params"])
    with pytest.raises(rntn.InputError, match="class 5"):
        rntn.Model(net, params).metrics(rntn.parse_trees("(5 good)"))
    assert np.isnan(rntn.cross_entropy(np.zeros((len(BATCH.labels), 3)), BATCH))
    net, params = built(rntn.RNN(4), head=rntn.Softmax(np.int64(1)))
    rntn.Model(net, params).save(tmp_path)
    assert_close(rntn.Model.load(tmp_path).predict(TREES), jax.jit(net.apply)(params, BATCH))


def test_a_model_is_not_saved_where_another_would_be_opened_instead(tensor, tmp_path):
    model = rntn.Model(*tensor, rntn.Classify(class_names=list("abcde")))
    assert model.task == rntn.Classify(class_names=tuple("abcde"))
    model.save(tmp_path / "run/model")
    rntn.Ensemble([model, model]).save(tmp_path / "both")
    for folder in ("run", "both"):
        with pytest.raises(rntn.InputError, match="another folder"):
            model.save(tmp_path / folder)


def test_a_loss_of_another_shape_is_not_broadcast_over_the_nodes():
    with pytest.raises(rntn.InputError, match="one loss for each node"):
        BATCH.total(np.ones((len(BATCH.labels), 1)))


def test_no_trees_give_no_batches_and_a_batch_has_a_tree():
    assert not list(rntn.batches(TREES.select([]), VOCABULARY, 2))
    with pytest.raises(rntn.InputError, match="at least 1"):
        next(rntn.batches(TREES, VOCABULARY, 0))
