"""Random trees, and the command, for tests."""

import os
import subprocess
import sys
from unittest import mock

import jax
import numpy as np
import pytest
from hypothesis import strategies as st

import rntn

QUICK = ("data=sample", "split.fraction=0.25", "model=rnn", "model.dim=8", "train.epochs=3")

on_cpu = pytest.mark.skipif(jax.default_backend() != "cpu", reason="only a CPU is deterministic")


def as_accelerator():
    """In this context rntn makes the choices that it makes for a GPU, but runs on the CPU."""
    return mock.patch.object(jax, "default_backend", lambda: "gpu")


def random_tree(rng, words, shape="random", classes=5, vocabulary=12):
    """Nested tuples: (label, word) or (label, left, right). A fifth of the labels are -1."""
    label = int(rng.integers(classes)) if rng.random() < 0.8 else -1
    if words == 1:
        return label, f"w{rng.integers(vocabulary)}"
    left = {"left": words - 1, "right": 1, "balanced": words // 2}.get(shape)
    left = left or int(rng.integers(1, words))
    sizes = left, words - left
    return label, *(random_tree(rng, size, shape, classes, vocabulary) for size in sizes)


def bracketed(tree):
    label, *parts = tree
    return f"({label} {' '.join(p if isinstance(p, str) else bracketed(p) for p in parts)})"


def as_trees(nested):
    return rntn.parse_trees([bracketed(tree) for tree in nested])


def chain(words, label=1):
    return f"({label} ({label} a) " * (words - 1) + f"({label} b)" + ")" * (words - 1)


@st.composite
def forests(draw, most_words=14):
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    shapes = st.sampled_from(["random", "left", "right", "balanced"])
    plans = draw(st.lists(st.tuples(st.integers(1, most_words), shapes), min_size=1, max_size=6))
    return [random_tree(rng, words, shape) for words, shape in plans]


def command(*arguments, env=None, start=subprocess.run, **options):
    """Run `rntn` in another process."""
    return start(
        [sys.executable, "-m", "rntn", *map(str, arguments)],
        env=os.environ | (env or {}),
        text=True,
        **({"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options),
    )


def expand(overrides, search):
    """Each job's overrides, as a sweep of `rntn train` finds them."""
    from rntn.config.compose import App
    from rntn.config.search import Space

    with App("train").opened() as loader:
        return Space.of(overrides, search, loader.parse).jobs()


def weights(run):
    from rntn.storage import read_arrays

    return read_arrays(rntn.Run(run).path / "model" / "weights.safetensors")[0]


def assert_same_weights(one, other, tolerance=0.0):
    one, other = weights(one), weights(other)
    assert one.keys() == other.keys()
    for name in one:
        np.testing.assert_allclose(one[name], other[name], rtol=0, atol=tolerance, err_msg=name)
