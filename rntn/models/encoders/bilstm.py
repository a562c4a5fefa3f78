"""Leaves that have read their whole sentence, from both sides (Graves and Schmidhuber 2005)."""

from functools import partial
from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
from annotated_types import Ge, Le
from jaxtyping import Array, Float

from rntn.models.encoders.lstm import LSTM
from rntn.models.encoders.words import Encoder
from rntn.trees.batches import Batch

# Sentences of up to this many words are read side by side.
_SHORT = 64


class BiLSTM(Encoder):
    """leaf_i = [LSTM(x_1 … x_i); LSTM(x_n … x_i)], where x are the sentence's word vectors.

    Args:
        vocabulary: The words that have a vector.
        dim: The width of a word vector; by default the width that the composer takes.
        hidden: The width of each direction's state.
        layers: How many layers there are. Each reads both directions of the one below.

    >>> vocabulary = rntn.Vocabulary.of(["not", "good"])
    >>> net = rntn.TreeModel(rntn.BiLSTM(vocabulary, hidden=16), rntn.RNN(8), rntn.Softmax(5))
    """

    hidden: Annotated[int, Ge(1), Le(4096)] = 64
    layers: Annotated[int, Ge(1), Le(16)] = 1

    @nn.compact
    def encode(
        self, vectors: Float[Array, "leaves dim"], batch: Batch
    ) -> Float[Array, "leaves 2*hidden"]:
        leaves = len(vectors)
        in_one_lane = partial(_read, spacing=leaves, steps=leaves)
        if leaves <= 2 * _SHORT:
            return in_one_lane(self, vectors, batch)
        side_by_side = partial(_read, spacing=_SHORT, steps=2 * _SHORT)
        all_are_short = jnp.all((batch.positions < _SHORT) | (batch.sentences < 0))
        return nn.cond(all_are_short, side_by_side, in_one_lane, self, vectors, batch)


def _read(encoder: BiLSTM, vectors: Array, batch: Batch, spacing: int, steps: int) -> Array:
    """Sentences that start within the same `spacing` leaves follow each other in one lane."""
    sentences, leaves = batch.sentences, len(vectors)
    first = jnp.searchsorted(jnp.where(sentences < 0, leaves, sentences), sentences)
    # Padding goes past the last step, where it is neither written nor read.
    step = jnp.where(sentences < 0, steps, first % spacing + batch.positions)
    places, shape = (step, first // spacing), (steps, -(-leaves // spacing))

    x = jnp.zeros((*shape, vectors.shape[1])).at[places].set(vectors, mode="drop")
    owner = jnp.full(shape, -1).at[places].set(sentences, mode="drop")
    starts, ends = (jnp.diff(owner, axis=0, **{side: -1}) != 0 for side in ("prepend", "append"))
    for layer in range(encoder.layers):
        forward = LSTM(encoder.hidden, reverse=False, name=f"forward_{layer}")
        backward = LSTM(encoder.hidden, reverse=True, name=f"backward_{layer}")
        both = forward(x, owner >= 0, restarts=starts), backward(x, owner >= 0, restarts=ends)
        x = jnp.concatenate(both, axis=-1)
    return x.at[places].get(mode="fill", fill_value=0)
