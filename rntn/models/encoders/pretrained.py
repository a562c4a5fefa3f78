"""Leaves from a pretrained transformer, frozen or fine-tuned."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from rntn.cache import cached
from rntn.errors import InputError
from rntn.fingerprint import fingerprint
from rntn.models.composer import Word
from rntn.models.encoders.hub import locate
from rntn.models.encoders.pieces import pack
from rntn.models.encoders.source import Source, read_source
from rntn.models.encoders.transformer import Precision, Transformer, weight_shapes
from rntn.models.encoders.words import TUNED, Encoder
from rntn.models.noise import Noise, dropout, fold_in
from rntn.progress import progress
from rntn.storage import digest, read_arrays, write_arrays
from rntn.trees.batches import Batch, Inputs, first_words
from rntn.trees.trees import Trees

# The transformer reads at most about this many pieces at a time, and fewer if frozen on a CPU.
_PIECES, _FROZEN_PIECES = 4096, 768
_CACHED_WORDS = 8192


class Pretrained(Encoder):
    """leaf_i = the mean of a transformer's last states at the pieces of word i.

    It reads BERT, RoBERTa, XLM-R and DistilBERT, and needs `pip install '.[pretrained]'`. Give
    `batches` the encoder in place of its vocabulary.

    Args:
        vocabulary: The words for which something is learned: see `dim`, and the MV-RNN's matrices.
        dim: If given, each word also has a learned vector of this width, beside its state. A
            word's label in a treebank is its label alone, which a state in context may hide.
        source: A name on the Hugging Face Hub, or a folder. A config calls it `encoder.name`.
        freeze: Whether the transformer stays as it is. Its table of pieces always does.
        revision: The Hub's branch, tag or commit; by default the newest.
        precision: The type of the inputs of the transformer's large products.

    >>> rntn.Pretrained(rntn.Vocabulary([]), source="FacebookAI/roberta-base").fine_tunes
    False
    """

    source: str = ""
    freeze: bool = True
    revision: str | None = None
    precision: Precision = "float32"
    assets: Source | None = None

    named_by: ClassVar[str | None] = "source"

    @property
    def uses_word_vectors(self) -> bool:
        return self.dim is not None

    @nn.nowrap
    def reads(self, words: Sequence[str]) -> Bool[np.ndarray, " words"]:
        return np.ones(len(words), bool)

    @property
    def fine_tunes(self) -> bool:
        return not self.freeze

    @nn.nowrap
    def table_shapes(self, word_shapes: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
        return word_shapes | {"vector": (self.dim or 1,)}  # Training needs one, even if unread.

    def look_up(self, batch: Batch, word_shapes: dict[str, tuple[int, ...]], noise: Noise) -> Word:
        if batch.inputs is None:
            raise InputError("give rntn.batches the Pretrained encoder, not its vocabulary")
        words = super().look_up(batch, word_shapes, noise)
        if self.freeze:
            states = noise.drop(jnp.asarray(batch.inputs), "pretrained")
        else:
            states = self._tuned_leaves(batch, noise)
        return words | {"vector": jnp.hstack([states, words["vector"]]) if self.dim else states}

    @nn.nowrap
    def _tuned_leaves(self, batch: Batch, noise: Noise) -> Float[Array, "leaves width"]:
        source = self._source()
        if not self.has_variable("params", TUNED):
            # Under `jit`, weights that were read here would be compiled into the program.
            weights = jax.pure_callback(source.read_weights, weight_shapes(source.architecture))  # type: ignore[arg-type]
            self.put_variable("params", TUNED, weights)
        rows, links = batch.inputs
        transformer = Transformer(source.architecture, self.precision, parent=None)
        states = _tuned_states(transformer, self.get_variable("params", TUNED), rows, noise)
        return _means(states, *links, len(batch.slots))

    def encode(self, vectors: Float[Array, "leaves dim"], batch: Batch) -> Array:
        return vectors

    @nn.nowrap
    def inputs(self, trees: Trees, reused: bool = False) -> Inputs:
        source = self._source()
        packed = partial(_packed, source, trees, first_words(trees))
        if not self.freeze:
            return packed
        transformer = Transformer(source.architecture, self.precision, parent=None)

        def features(words: np.ndarray, leaves: int) -> np.ndarray:
            rows, links = packed(words, leaves)
            states = _frozen_states(transformer, source.frozen_weights, rows)
            return np.asarray(_means(states, *links, leaves))

        if not reused:
            return features
        read = list(trees.words), trees.positions.tolist(), first_words(trees).tolist()
        table = cached(
            "features",
            [self.pinned().revision, self.precision, digest(read), fingerprint(__name__)],
            lambda _: _of_all(features, trees, source.architecture.width),
            lambda folder: read_arrays(_file(folder))[0]["features"],
            lambda table, folder: write_arrays(_file(folder), {"features": table}),
        )
        return lambda words, leaves: np.pad(table[words], ((0, leaves - len(words)), (0, 0)))

    @nn.nowrap
    def pinned(self) -> "Pretrained":
        if self.assets:
            return self
        read_source(files := locate(self.source, self.revision))
        return self.clone(source=files.name, revision=files.revision)

    @nn.nowrap
    def to_arrays(self) -> dict[str, np.ndarray]:
        return {} if self.freeze else self._source().to_arrays()

    @nn.nowrap
    def from_arrays(self, arrays: Mapping[str, np.ndarray]) -> "Pretrained":
        return self.pinned() if self.freeze else self.clone(assets=Source.from_arrays(arrays))

    @nn.nowrap
    def _source(self) -> Source:
        return self.assets or read_source(locate(self.source, self.revision))


def _packed(
    source: Source, trees: Trees, firsts: np.ndarray, words: Int[np.ndarray, " words"], leaves: int
) -> tuple[Any, Any]:
    """The transformer's three arguments, and the links from its states to the leaves."""
    order = np.argsort(np.arange(len(words)) + trees.positions[words] - words)
    in_order = np.split(words[order], np.flatnonzero(words == firsts[words])[1:])
    sentences = [[trees.words[word] for word in each.tolist()] for each in in_order]
    # On an accelerator padding is cheap and compiling is slow, so nearly all batches get one shape.
    least = 0 if jax.default_backend() == "cpu" else leaves * 7 // 4
    packed = pack(source.tokenizer, sentences, source.architecture.window, least)
    # A word shares at most one piece with the words before it, so there is room for every link.
    links = np.zeros((3, packed.ids.size + leaves), np.int32)
    places = np.divmod(packed.places, packed.ids.shape[1])
    links[:, : len(packed.words)] = order[packed.words] + 1, *places
    return (source.table[packed.ids], packed.positions, packed.segments), tuple(links)


@partial(jax.jit, static_argnums=4)
def _means(
    states: Float[Array, "rows pieces width"],
    owners: Array,
    rows: Array,
    columns: Array,
    leaves: int,
) -> Float[Array, "leaves width"]:
    """A word with no pieces, such as an invisible character, gets zeros.

    `owners` counts the leaves from 1, so that a link of zeros is padding.
    """
    total = partial(jax.ops.segment_sum, segment_ids=owners - 1, num_segments=leaves)
    counts = total(jnp.ones((len(owners), 1)))
    return total(states[rows, columns]) / jnp.maximum(counts, 1)


def _tuned_states(transformer: Transformer, params: Any, rows: Any, noise: Noise) -> Array:
    def states(rows: Any, seed: Array) -> Any:
        def drop(x: Array, place: int) -> Array:
            rates = noise.rates
            return x if rates is None else dropout(x, fold_in(seed, place), rates.pretrained)

        return transformer.apply({"params": params}, *rows, drop)

    (count, width), seed = rows[1].shape, noise.seeds("pretrained")[0]
    if count * width <= _PIECES:
        return states(rows, seed)
    # A large batch is read in blocks, and again for the derivative, so that memory stays bounded.
    blocks = -(-count // max(_PIECES // width, 1))
    padded = (jnp.pad(x, [(0, -count % blocks)] + [(0, 0)] * (x.ndim - 1)) for x in rows)
    stacked = [x.reshape(blocks, -1, *x.shape[1:]) for x in padded]
    seeds = fold_in(seed, jnp.arange(blocks))
    result = jax.lax.map(jax.checkpoint(lambda block: states(*block)), (stacked, seeds))
    return result.reshape(-1, *result.shape[2:])[:count]


def _frozen_states(transformer: Transformer, params: Any, rows: Any) -> np.ndarray:
    """Reads blocks of one shape, so that the transformer is compiled once for any text."""
    states, (_, _, segments) = np.zeros_like(rows[0]), rows
    used = int(np.count_nonzero(segments[:, 0]))
    pieces = _FROZEN_PIECES if jax.default_backend() == "cpu" else _PIECES
    size = max(pieces // segments.shape[1], 1) if used > 1 else 1
    for start in range(0, used, size):
        chosen = np.minimum(np.arange(start, start + size), used - 1)
        states[chosen] = _apply(transformer, {"params": params}, *(x[chosen] for x in rows))
    return states


_apply = jax.jit(Transformer.apply, static_argnums=0)


def _of_all(features: Inputs, trees: Trees, width: int) -> Float[np.ndarray, "words width"]:
    table = np.empty((len(trees.words), width), np.float32)
    starts = trees.starts[trees.roots]
    _, cuts = np.unique(starts // _CACHED_WORDS, return_index=True)
    with progress("encoding", len(table)) as advance:
        for words in np.split(np.arange(len(table)), starts[cuts[1:]]):
            table[words] = features(words, len(words) + -len(words) % 1024)[: len(words)]
            advance(len(words))
    return table


def _file(folder: Path) -> Path:
    return folder / "features.safetensors"
