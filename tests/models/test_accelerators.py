"""The form that programs take on a GPU or a TPU, traced and run on the CPU."""

import re

import jax
import numpy as np
import pytest
from engine import VOCABULARY, assert_close, forest_of, learner, noisy, randomised, run
from support import as_accelerator, as_trees

import rntn
from rntn.training.step import Learner, joined

TREES = as_trees(forest_of("mixed"))


@pytest.fixture(autouse=True)
def exact_products():
    """Unlike the other tests of this folder, these must see the product's own choice."""


def built(composer, batch):
    network = rntn.TreeModel(rntn.WordEncoder(VOCABULARY), composer, rntn.Softmax(5))
    return network, *jax.tree.map(np.float32, randomised(network, batch))


@pytest.mark.slow
@pytest.mark.parametrize("composer", [rntn.MVRNN(3), rntn.ChildSum(3)], ids=["mvrnn", "childsum"])
def test_a_step_has_only_loops_of_known_count_and_the_same_result(composer):
    [counted] = rntn.batches(TREES, VOCABULARY, 8)
    with as_accelerator():
        [fixed] = rntn.batches(TREES, VOCABULARY, 8)
    network, *weights = built(composer, counted)

    def unknown_loops(batch):
        return str(run.trace(network, *weights, batch, noisy()).jaxpr).count("while[")

    assert unknown_loops(counted) >= 2 and unknown_loops(fixed) == 0
    (outputs, *rest), expected = (run(network, *weights, x, noisy()) for x in (fixed, counted))
    real = counted.nodes >= 0
    assert_close((outputs[real], *rest), (expected[0][real], *expected[1:]))


@pytest.mark.parametrize("chosen", [None, "bfloat16"])
def test_every_product_has_full_precision_unless_the_user_chose_another(chosen):
    [batch] = rntn.batches(TREES, VOCABULARY)
    network, *weights = built(rntn.RNTN(3), batch)
    values = noisy() | {"class_weights": np.ones(5, np.float32)}
    state = jax.eval_shape(learner(network).init, *weights, values)
    own_loop = jax.grad(lambda params: rntn.cross_entropy(network.apply(params, batch), batch))
    with jax.default_matmul_precision(chosen):
        programs = (
            jax.jit(Learner.step, static_argnums=0).trace(
                learner(network), state, {}, batch, values, 7
            ),
            jax.jit(own_loop).trace(joined(*weights)),
        )
    for program in programs:
        products = re.findall(
            r"dot_general.*", program.lower(lowering_platforms=("tpu",)).as_text()
        )
        assert {"HIGHEST" in each for each in products} == {chosen is None}


@pytest.mark.slow
@pytest.mark.parametrize("composer", [rntn.RNTN(3), rntn.ChildSum(3)], ids=["rntn", "childsum"])
@pytest.mark.parametrize("tables", [np.float32, np.float64])
def test_ones_own_loop_may_use_float64(composer, tables):
    [batch] = rntn.batches(TREES, VOCABULARY)
    network, params, rows = built(composer, batch)
    gradient = jax.jit(jax.grad(lambda p: rntn.cross_entropy(network.apply(p, batch), batch)))
    expected = jax.device_get(gradient(joined(params, rows)))
    with jax.enable_x64():
        wide = joined(jax.tree.map(np.float64, params), jax.tree.map(tables, rows))
        grads = gradient(wide)
        assert grads["params"]["head"]["kernel"].dtype == np.float64
        assert_close(grads, expected)
