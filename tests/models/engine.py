"""Tiny networks with random weights, and their losses and gradients, for the engine's tests."""

from functools import cache

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from support import as_trees, random_tree

import rntn
from rntn.config.compose import compose
from rntn.config.schema import check
from rntn.models.batching import encoded
from rntn.models.encoders.words import rows_of
from rntn.training.optimizers import Optimizer
from rntn.training.settings import FinetuneSettings, hyperparameters
from rntn.training.step import Learner, joined, split
from rntn.trees.batches import Capacity

IDS = {f"w{index}": index + 1 for index in range(12)}
VOCABULARY = rntn.Vocabulary([*IDS, "spare"])
CAPACITY = Capacity(leaves=96, words=16, window=4)
FIVE = rntn.Classify(class_names=tuple("01234"))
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


class Gated(rntn.Composer):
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


COMPOSERS = {
    "rnn": rntn.RNN,
    "mvrnn": rntn.MVRNN,
    "rntn": rntn.RNTN,
    "treelstm": rntn.TreeLSTM,
    "vecavg": rntn.VecAvg,
    "pool": rntn.Pool,
}


@cache
def settings(*overrides):
    return check(compose("train", overrides))


def hyper(**values):
    """Hyperparameters with everything off but the given ones."""
    usual = settings()
    names = hyperparameters(usual.optimizer, usual.schedule, usual.regularise, usual.train)
    neutral = {"tensor_lr_scale": 1.0, "root_weight": 1.0, "steps": 100.0, "optimizer": {}}
    return dict.fromkeys(names, 0.0) | vars(FinetuneSettings()) | neutral | values


def noisy():
    return hyper(**{f"{place}_dropout": 0.3 for place in rntn.Dropout._fields})


def randomised(network, example, pretrained=0):
    """Random float64 weights: all but the word tables, and those."""
    rng = np.random.default_rng(0)
    params, tables = split(jax.eval_shape(network.init, jax.random.key(0), example))
    if pretrained:
        params["encoder"]["projection"] = np.empty((pretrained, 3))
        tables["pretrained"] = np.empty((len(network.encoder.vocabulary), pretrained))
    params = jax.tree.map(lambda x: rng.normal(0, 0.4, x.shape), params)
    return params, jax.tree.map(lambda x: rng.normal(0, 0.7, x.shape), tables)


@cache
def setup(name, pretrained=0, reconstruction=0.0):
    composer = (COMPOSERS | {"gated": Gated})[name](3, reconstruction)
    network = rntn.TreeModel(rntn.WordEncoder(VOCABULARY), composer, rntn.Softmax(5))
    return network, *randomised(network, batch_of(forest_of("one word")), pretrained)


def packed(trees, vocabulary=VOCABULARY, capacity=CAPACITY, targets=None):
    members = np.pad(np.arange(len(trees)), (0, 8 - len(trees)), constant_values=-1)
    stack = encoded(trees, vocabulary, targets).pack(members[None], capacity)
    return jax.tree.map(lambda array: array[0], stack)


def batch_of(forest, capacity=CAPACITY):
    return packed(as_trees(forest), capacity=capacity)


def forest_of(shape):
    rng = np.random.default_rng(len(shape))
    return [random_tree(rng, *plan) for plan in SHAPES[shape]]


def learner(network, *overrides, task=FIVE):
    chosen = settings(*overrides or ["optimizer=sgd"])
    optimizer, _ = Optimizer.of(chosen.optimizer, chosen.schedule.name, network.composer.tensors)
    return Learner(network, task, optimizer)


@jax.jit(static_argnums=0, static_argnames="task")
def run(network, params, tables, batch, hyper, task=FIVE):
    """The outputs without dropout, the loss summed over trees, and its gradients."""

    def loss(params, tables):
        mean = learner(network, task=task).loss(params, rows_of(tables, batch), batch, hyper, 7)
        return mean * batch.size

    outputs = network.apply(joined(params, tables), batch)
    return outputs, *jax.value_and_grad(loss, (0, 1))(params, tables)


def assert_close(actual, expected):
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, rtol=2e-3, atol=2e-4), actual, expected
    )


def assert_gradients(weights, grads, loss_of, every_weight=False):
    """Against central differences of `loss_of()`, which reads `weights` in float64."""
    for array, grad in zip(jax.tree.leaves(weights), jax.tree.leaves(grads), strict=True):
        random = np.random.default_rng(1).normal(size=(2, array.size))
        for direction in np.eye(array.size) if every_weight else random:
            losses, original = [], array.copy()
            for sign in (1, -1):
                array += sign * 1e-6 * direction.reshape(array.shape)
                losses.append(loss_of())
                array[...] = original
            assert_close(np.ravel(grad) @ direction, (losses[0] - losses[1]) / 2e-6)
