"""The weights that training starts from."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from jaxtyping import Float

from rntn.errors import InputError
from rntn.models.network import Params, TreeModel
from rntn.text.vocabulary import UNKNOWN, Vocabulary
from rntn.training.step import joined, split
from rntn.trees.batches import Batch

MAX_WEIGHTS = 500_000_000
PRETRAINED_RMS = 0.35

Vectors = Float[np.ndarray, "vocabulary width"]


def aligned(
    words: Sequence[str],
    matrix: Float[np.ndarray, "words width"],
    vocabulary: Vocabulary,
    learned: int,
) -> Vectors:
    """Pretrained vectors by id, and zeros for words that have none.

    They are scaled to one size, measured on the first `learned` ids (the training words), so that
    the same learning rates suit vectors of any kind.
    """
    rows = np.concatenate([[UNKNOWN], Vocabulary(words, lowercase=True).ids(vocabulary.forms)])
    table = np.where(rows[:, None] == UNKNOWN, 0, matrix[rows - 1])
    measured = table[:learned][rows[:learned] != UNKNOWN]
    if not measured.any():
        raise InputError("none of the training words has a pretrained vector")
    return table * np.float32(PRETRAINED_RMS / np.sqrt(np.mean(measured**2, dtype=float)))


def initial_weights(
    network: TreeModel,
    example: Batch,
    learned: int,
    pretrained: Vectors | None,
    project: bool,
    word_scale: float,
    seed: int,
) -> dict[str, Params]:
    """Random weights, with rows in the word tables for the first `learned` ids."""
    shapes = network.encoder.table_shapes(network.composer.word_shapes())
    width = 0 if pretrained is None else pretrained.shape[1]
    projection = (
        (width, *shapes["vector"]) if width and (project or (width,) != shapes["vector"]) else ()
    )
    arguments = network, projection, example, np.uint32(seed)
    count = sum(each.size for each in jax.tree.leaves(_init.eval_shape(*arguments)))
    if (count := count + learned * sum(map(math.prod, shapes.values()))) > MAX_WEIGHTS:
        raise InputError(
            f"model.dim={network.composer.dim} with {learned:,} words needs {count:,} weights, "
            f"over the limit of {MAX_WEIGHTS:,}; lower model.dim"
        )
    rng = np.random.default_rng([seed, 0])
    tables = {
        name: np.float32(word_scale) * rng.standard_normal((learned, *shape), np.float32)
        for name, shape in shapes.items()
    }
    if pretrained is not None:
        tables["pretrained"] = pretrained
    with jax.enable_x64(False):  # A seed gives the same float32 weights in JAX's 64-bit mode.
        return joined(_init(*arguments), tables)


@partial(jax.jit, static_argnums=(0, 1))
def _init(network: TreeModel, projection: tuple[int, ...], example: Batch, seed: Any) -> Params:
    """All weights but the word tables. NumPy draws those several times faster."""
    key, projection_key = jax.random.split(jax.random.key(seed))
    variables = dict(network.init(key, example))
    if others := ", ".join(variables.keys() - {"params"}):
        raise InputError(
            f"a layer keeps {others}, but rntn trains only parameters; for nn.BatchNorm, "
            "use nn.LayerNorm"
        )
    params, _ = split(variables)
    if projection:
        params["encoder"]["projection"] = nn.initializers.lecun_normal()(projection_key, projection)
    return params
