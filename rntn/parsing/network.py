"""Scores every span of a sentence: a BiLSTM, then a bilinear form of the span's two ends."""

from dataclasses import dataclass
from typing import Annotated, Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Ge, Lt
from jaxtyping import Array, ArrayLike, Bool, Int

from rntn.models.encoders.lstm import LSTM, dense
from rntn.parsing.chart import Chart
from rntn.parsing.word_features import FEATURES, SPELLING_BUCKETS
from rntn.precision import full_precision

# Pretrained vectors are held as bytes, in steps of this part of their standard deviation.
STEPS_A_DEVIATION = 32
_LENGTHS = 12


@dataclass(frozen=True)
class Architecture:
    word_dim: Annotated[int, Ge(1)]
    spelling_dim: Annotated[int, Ge(1)]
    hidden: Annotated[int, Ge(1)]
    layers: Annotated[int, Ge(1)]
    span_dim: Annotated[int, Ge(1)]
    dropout: Annotated[float, Ge(0), Lt(1)]


class SpanScorer(nn.Module):
    architecture: Architecture
    learned_words: int
    """The words with a trainable vector come first in the word table. The rest share row 0."""
    training: bool = False

    @nn.nowrap
    def fresh_params(self, seed: ArrayLike, pretrained: Int[Array, "words dim"]) -> Any:
        features, present = jnp.zeros((1, 1, FEATURES), int), jnp.ones((1, 1), bool)
        return self.init(jax.random.key(seed), features, present, pretrained)["params"]

    @nn.compact
    @full_precision()
    def __call__(
        self,
        features: Int[Array, "word batch feature"],
        present: Bool[Array, "word batch"],
        pretrained: Int[Array, "words dim"],
    ) -> Chart:
        size = self.architecture
        # One mask for a whole sentence, as in variational dropout.
        drop = nn.Dropout(size.dropout, broadcast_dims=(0,), deterministic=not self.training)
        small = nn.initializers.normal(0.1)

        words, spelling = features[..., 0], features[..., 1:]
        learned = jnp.where(words < self.learned_words, words, 0)
        word = nn.Embed(self.learned_words, size.word_dim, embedding_init=small)(learned)
        spelt = nn.Embed(SPELLING_BUCKETS, size.spelling_dim, embedding_init=small)(spelling)
        frozen = pretrained[words] * (0.5 / STEPS_A_DEVIATION)
        x = jnp.concatenate([word, spelt.sum(axis=-2), frozen], axis=-1)

        # An empty place clears the LSTM's state, so a column may hold several sentences.
        ones = jnp.ones((1, x.shape[1], size.hidden))
        for _ in range(size.layers):
            forward = LSTM(size.hidden, reverse=False)(drop(x), present, drop(ones)[0])
            backward = LSTM(size.hidden, reverse=True)(drop(x), present, drop(ones)[0])
            x = jnp.concatenate([forward, backward], axis=-1)

        # The gap before word i has read the words up to it from both sides.
        blank = jnp.zeros_like(forward[:1])
        gaps = jnp.concatenate(
            [jnp.concatenate([blank, forward]), jnp.concatenate([backward, blank])], axis=-1
        )
        ends = drop(nn.leaky_relu(dense(2 * size.span_dim)(drop(gaps)), 0.1))
        # XLA's GPU compiler fails if it fuses the dropout and this split into the next product.
        opening, closing = jax.lax.optimization_barrier(jnp.split(ends, 2, axis=-1))
        query = dense(size.span_dim, kernel_init=nn.initializers.zeros)(opening)
        scores = jnp.einsum("ibd,jbd->ijb", query, closing)

        start = np.arange(len(x))
        stop = np.minimum(start + start[:, None] + 1, len(x))

        # A span's ends say little about how far apart they are, so each also scores the length.
        of_length = dense(2 * _LENGTHS, kernel_init=nn.initializers.zeros)(ends)
        length = np.minimum(start, _LENGTHS - 1)[:, None]
        of_length = of_length.transpose(2, 0, 1)
        lengthwise = of_length[length, start] + of_length[_LENGTHS + length, stop]
        return scores[start, stop] + lengthwise
