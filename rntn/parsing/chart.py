"""CKY over binary trees, a batch at a time. A tree's score is the sum of its spans' scores.

A chart is indexed `[length - 1, start, sentence]`. Cells that run past a sentence's end hold
rubbish, which no cell inside the sentence reads.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

Chart = Float[Array, "length start batch"]

# Finite, so that a sum over nothing but impossible splits still has a gradient.
_IMPOSSIBLE = -1e9
_SHORTEST_STAGE = 22


def log_partition(scores: Chart, lengths: Int[Array, " batch"]) -> Float[Array, " batch"]:
    """The log of the sum of exp(score) over all binary trees: the inside algorithm."""
    return _fill(scores, jax.nn.logsumexp)[lengths - 1, 0, jnp.arange(len(lengths))]


def best_scores(scores: Chart) -> Chart:
    """The score of each span's best tree.

    Keeping the best split of every span too would take seven times as long. `follow_splits` finds
    the few that are needed.
    """
    return _fill(scores, jnp.max)


def _fill(scores: Chart, reduce: Callable[..., Array]) -> Chart:
    """Fill the chart a length at a time. `reduce` merges a span's splits."""

    def step(carry: tuple[Chart, Chart, Array], row: tuple[Array, Array]) -> tuple[Any, Array]:
        # For the spans of this length, right[k, i] is the sibling of the left child chart[k, i].
        chart, right, shorter = carry
        index, span_scores = row
        chart = jax.lax.dynamic_update_index_in_dim(chart, shorter, index, 0)
        right = jnp.roll(jnp.concatenate([shorter[None], right[:-1]]), -1, axis=1)
        cells = reduce(chart + right, axis=0) + span_scores
        return (chart, right, cells), cells

    # Short spans have few splits and long ones have few starts, so each stage has its own shape.
    width = len(scores)
    stage = max(_SHORTEST_STAGE, math.ceil(width / 3))
    chart, right, shorter, filled = scores[:0], scores[:0], scores[0], [scores[:1]]
    for first, stop in pairwise([*range(1, width, stage), width]):
        starts = width - first + 1
        chart, right = (_resized(each, stop - 1, starts) for each in (chart, right))
        rows = jnp.arange(first - 1, stop - 1), scores[first:stop, :starts]
        (chart, right, shorter), cells = jax.lax.scan(step, (chart, right, shorter[:starts]), rows)
        filled.append(_resized(cells, len(cells), width))
    return jnp.concatenate(filled)


def _resized(chart: Chart, lengths: int, starts: int) -> Chart:
    """The chart, cut or padded at the end of its first two axes."""
    padding = (0, lengths - chart.shape[0], 0), (0, starts - chart.shape[1], 0), (0, 0, 0)
    return jax.lax.pad(chart, np.array(_IMPOSSIBLE, chart.dtype), padding)
