"""The model that training starts from."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from rntn.errors import InputError
from rntn.models.model import Model
from rntn.models.network import Network, Params
from rntn.models.plugins import build_composer
from rntn.models.source import source_hash
from rntn.text.vocabulary import UNKNOWN, Vocabulary

MAX_WEIGHTS = 500_000_000
PRETRAINED_RMS = 0.35


def aligned(
    words: Sequence[str],
    matrix: Float[np.ndarray, "words width"],
    vocabulary: Vocabulary,
    learned: int,
) -> Float[np.ndarray, "vocabulary width"]:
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


def new_model(
    composer: dict[str, Any],
    vocabulary: Vocabulary,
    learned: int,
    class_names: Sequence[str],
    pretrained: Float[np.ndarray, "vocabulary width"] | None,
    project: bool,
    word_scale: float,
    seed: int,
) -> Model:
    """Random weights, with rows in the word tables for the first `learned` ids."""
    module = build_composer(composer)
    shapes = {name: (learned, *shape) for name, shape in module.word_shapes().items()}
    width = 0 if pretrained is None else pretrained.shape[1]
    project = project or width != shapes["vector"][1]
    network = Network(module, len(class_names), width if project else 0)
    sizes = [each.size for each in jax.tree.leaves(_init.eval_shape(network, np.uint32(seed)))]
    if (count := sum(sizes) + sum(map(math.prod, shapes.values()))) > MAX_WEIGHTS:
        raise InputError(
            f"model.dim={module.dim} with {learned:,} words needs {count:,} weights, over the "
            f"limit of {MAX_WEIGHTS:,}; lower model.dim"
        )
    rng = np.random.default_rng([seed, 0])
    tables = {
        name: np.float32(word_scale) * rng.standard_normal(shape, np.float32)
        for name, shape in shapes.items()
    }
    if pretrained is not None:
        tables["pretrained"] = pretrained
    params = _init(network, np.uint32(seed))
    return Model(composer, source_hash(type(module)), vocabulary, class_names, params, tables)


def transferred(old: Model, new: Model) -> Model:
    """`new`'s words and classes, with `old`'s weights wherever it has them.

    A new word starts as the unknown word, and classes are matched by name.
    """
    old = old.compacted()
    ids = np.concatenate([[UNKNOWN], old.vocabulary.ids(new.vocabulary.forms)])
    tables = {
        name: rows[np.where(ids < len(rows), ids, UNKNOWN)] for name, rows in old.tables.items()
    }
    params = jax.tree.map(np.array, new.params)
    params["composer"] |= {
        k: v for k, v in old.params["composer"].items() if k in params["composer"]
    }
    if "projection" in params:
        params["projection"] *= 0
    elif "pretrained" in new.tables:
        tables["vector"] -= new.tables["pretrained"]
    old_classes = [name.lower() for name in old.class_names]
    for column, name in enumerate(map(str.lower, new.class_names)):
        if name in old_classes:
            for key, weights in old.params["classifier"].items():
                params["classifier"][key][..., column] = weights[..., old_classes.index(name)]
    return replace(new, params=params, tables=new.tables | tables)


@partial(jax.jit, static_argnums=0)
def _init(network: Network, seed: Any) -> Params:
    return network.init(jax.random.key(seed))
