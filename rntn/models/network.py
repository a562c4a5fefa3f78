"""The whole network: an encoder, a composer on the fold, and a head."""

from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, Int, UInt32

from rntn.models.composer import Composer, Word
from rntn.models.composition import Readouts, compose_batch, row_features
from rntn.models.encoders.words import Encoder
from rntn.models.fold import fold, take
from rntn.models.methods import init_params
from rntn.models.noise import Dropout, Noise, fold_in
from rntn.precision import full_precision
from rntn.tasks.heads import Head
from rntn.trees.batches import Batch

Params = dict[str, Any]
"""The weights of `encoder`, `composer` and `head`: the `params` collection of a `TreeModel`."""


class Forward(NamedTuple):
    outputs: Float[Array, "nodes outputs"]
    vectors: Float[Array, "nodes dim"]
    penalty: Float[Array, ""]
    """The composer's `node_loss`, summed over nodes and averaged over trees."""


class TreeModel(nn.Module):
    """A Flax module from a `Batch` to the outputs of its nodes: head(fold(composer, encoder)).

    It is pure, and works eagerly and under `jit`, `grad` and `vmap`.

    Args:
        encoder: Gives the vectors at the leaves.
        composer: Gives each node's state from its children's.
        head: Gives each node's outputs, such as logits, from its vector.
        plain_autodiff: Leave the fold's derivative to JAX. That is far slower, but allows forward
            mode and second derivatives.

    >>> import jax
    >>> trees = rntn.parse_trees("(1 (2 not) (3 good))")
    >>> vocabulary = rntn.Vocabulary.of(trees)
    >>> net = rntn.TreeModel(rntn.WordEncoder(vocabulary, 8), rntn.RNN(8), rntn.Softmax(5))
    >>> [batch] = rntn.batches(trees, vocabulary)
    >>> jax.eval_shape(net.init_with_output, jax.random.key(0), batch)[0].shape
    (3, 5)
    """

    encoder: Encoder
    composer: Composer
    head: Head
    plain_autodiff: bool = False

    def __call__(
        self,
        batch: Batch,
        vectors: Float[Array, "words dim"] | None = None,
        dropout: Dropout | None = None,
        seed: UInt32[ArrayLike, ""] = 0,
    ) -> Float[Array, "nodes outputs"]:
        """The outputs of the batch's nodes, in their order.

        Args:
            batch: From `batches`.
            vectors: Used in place of `embed(batch)`, to differentiate by each word's occurrence.
            dropout: The rates. Without them nothing is dropped.
            seed: An integer or a JAX key. With each node's index, it decides the dropout masks.
                Change it each epoch.
        """
        return self.forward(batch, vectors, dropout, seed).outputs

    def embed(self, batch: Batch) -> Float[Array, "words dim"]:
        """The word vector of each leaf, in the order of the input's words."""
        words = self.encoder.look_up(batch, self.composer.word_shapes(), _noise(batch, None, 0))
        return words["vector"][: batch.word_count]

    @nn.compact
    @full_precision()
    def forward(
        self,
        batch: Batch,
        vectors: Float[Array, "words dim"] | None = None,
        dropout: Dropout | None = None,
        seed: UInt32[ArrayLike, ""] = 0,
    ) -> Forward:
        """As calling the module, but also gives the nodes' `vectors` and the `penalty`."""
        noise, shapes = _noise(batch, dropout, seed), self.composer.word_shapes()
        words = self.encoder.look_up(batch, shapes, noise)
        if vectors is not None:
            words["vector"] = words["vector"].at[: len(vectors)].set(vectors)
        with noise.flax_dropout("leaf"):
            words["vector"] = self.encoder.encode(noise.drop(words["vector"], "leaf"), batch)
        encoded = words["vector"]
        if encoded.shape[1:] != shapes["vector"]:
            words["vector"] = nn.Dense(shapes["vector"][0], name="adapter")(encoded)

        # The fold calls the composer inside loops, so it needs the module unbound.
        composer = self.composer.clone(name=None)
        params = self._composer_params(composer, words, batch)
        composed = compose_batch(composer, params, words, batch, noise, self.plain_autodiff)
        penalty = composed.penalty / batch.size
        vectors_at = composed.vectors
        if self.head.sees_spans:
            vectors_at = partial(self._with_spans, composed.vectors, encoded, batch)
        if not batch.paired:
            by_row = vectors_at(None)
            with noise.flax_dropout("output"):
                outputs = self.head(noise.drop(by_row, "output"))
            return Forward(
                take(outputs, batch.layout.rows), take(by_row, batch.layout.rows), penalty
            )

        rows = take(batch.layout.rows, batch.sentence_roots)
        sentences = Noise(dropout, take(noise.row_seeds, rows)).drop(vectors_at(rows), "output")
        with noise.flax_dropout("output"):
            of_pairs = self.head(sentences.reshape(len(batch.roots), -1))
        outputs = jnp.zeros((len(batch.nodes), of_pairs.shape[1])).at[batch.roots].set(of_pairs)
        return Forward(outputs, vectors_at(batch.layout.rows), penalty)

    @nn.nowrap
    def _with_spans(
        self, vectors_at: Readouts, leaves: Array, batch: Batch, rows: Int[Array, " n"] | None
    ) -> Float[Array, "n width"]:
        sums = fold(_add, (), leaves, (), batch.layout, self.plain_autodiff)
        means = (
            sums / jnp.maximum(take(batch.lengths, jnp.maximum(batch.layout.nodes, 0)), 1)[:, None]
        )
        return jnp.hstack([vectors_at(rows), means if rows is None else take(means, rows)])

    @nn.nowrap
    def _composer_params(self, unbound: Composer, words: Word, batch: Batch) -> Params:
        if self.is_initializing():
            example = jax.tree.map(lambda rows: rows[0], (words, row_features(words, batch)))
            for name, value in init_params(unbound, self.make_rng("params"), *example).items():
                self.composer.put_variable("params", name, value)
        return dict(self.composer.variables.get("params", {}))


def _add(shared: Any, left: Array, right: Array, given: Any) -> Array:
    return left + right


def _noise(batch: Batch, rates: Dropout | None, seed: UInt32[ArrayLike, ""]) -> Noise:
    if jnp.ndim(seed) or jnp.issubdtype(getattr(seed, "dtype", int), jax.dtypes.prng_key):
        seed = jax.random.bits(seed)
    nodes = take(batch.nodes, jnp.maximum(batch.layout.nodes, 0))
    return Noise(rates, fold_in(jnp.asarray(seed, jnp.uint32), nodes))
