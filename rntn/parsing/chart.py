"""CKY over binary trees, a batch at a time. A tree's score is the sum of its spans' scores.

A chart is indexed `[length - 1, start, sentence]`. Cells that run past a sentence's end hold
rubbish, which no cell inside the sentence reads.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

Chart = Float[Array, "length start batch"]

# Finite, so that a sum over nothing but impossible splits still has a gradient.
_IMPOSSIBLE = -1e9


def log_partition(scores: Chart, lengths: Int[Array, " batch"]) -> Float[Array, " batch"]:
    """The log of the sum of exp(score) over all binary trees: the inside algorithm."""
    inside, _ = _fill(scores, lambda splits: (jax.nn.logsumexp(splits, axis=0), None))
    return inside[lengths - 1, 0, jnp.arange(len(lengths))]


def best_splits(scores: Chart) -> Int[Array, "length start batch"]:
    """For each span of two words or more, the length of the left child in its best tree."""
    _, splits = _fill(scores, lambda splits: (splits.max(axis=0), splits.argmax(axis=0) + 1))
    return jnp.pad(splits, ((1, 0), (0, 0), (0, 0)))


def _fill(scores: Chart, reduce: Callable[[Chart], tuple[Array, Any]]) -> tuple[Chart, Any]:
    """Fill the chart a length at a time. `reduce` merges a span's splits, and may add a note."""

    def step(carry: tuple[Chart, Chart, Array], row: tuple[Array, Array]) -> tuple[Any, Any]:
        # For the spans of this length, right[k, i] is the sibling of the left child chart[k, i].
        chart, right, shorter = carry
        index, span_scores = row
        chart = chart.at[index].set(shorter)
        right = jnp.roll(jnp.concatenate([shorter[None], right[:-1]]), -1, axis=1)
        merged, note = reduce(chart + right)
        cells = merged + span_scores
        return (chart, right, cells), (cells, note)

    empty = jnp.full_like(scores[1:], _IMPOSSIBLE)
    rows = jnp.arange(len(empty)), scores[1:]
    _, (cells, notes) = jax.lax.scan(step, (empty, empty, scores[0]), rows)
    return jnp.concatenate([scores[:1], cells]), notes
