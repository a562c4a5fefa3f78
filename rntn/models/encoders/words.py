"""What an encoder is, and the simplest one: a table of word vectors."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from annotated_types import Ge, Le
from jaxtyping import Array, Bool, Float

from rntn.errors import InputError
from rntn.models.composer import Word
from rntn.models.fold import take
from rntn.models.noise import Noise, dropped
from rntn.text.vocabulary import UNKNOWN, Vocabulary
from rntn.trees.batches import Batch, Inputs
from rntn.trees.trees import Trees

TUNED = "tuned"
"""The name, among an encoder's parameters, of the pretrained weights that it fine-tunes."""

Tables = dict[str, Any]
"""A row for each word: the composer's `word_shapes` and, if there are any, `pretrained` vectors."""


class Encoder(nn.Module):
    """Gives each leaf a vector: leaves = encode(word vectors, batch).

    The look-up of words, with pretrained vectors, dropout and sparse updates, is done here. A
    subclass writes `encode`, which may be `nn.compact`. If its result is not as wide as the
    composer's words, `TreeModel` adds a linear layer.

    Args:
        vocabulary: The words that have a vector.
        dim: The width of a word vector; by default the width that the composer takes.

    >>> class Reversing(rntn.Encoder):
    ...     def encode(self, vectors, batch):
    ...         return vectors[:, ::-1]
    """

    vocabulary: Vocabulary
    dim: Annotated[int, Ge(1), Le(4096)] | None = None

    named_by: ClassVar[str | None] = None
    """The field that a config's `encoder.name` sets, if the name is more than a label."""

    def encode(
        self, vectors: Float[Array, "leaves dim"], batch: Batch
    ) -> Float[Array, "leaves width"]:
        """`batch.sentences` and `batch.positions` say where each leaf stands."""
        raise NotImplementedError(f"{type(self).__name__} needs an encode(vectors, batch) method")

    @property
    def uses_word_vectors(self) -> bool:
        """Whether it reads the table of word vectors, to which `embedding` adds."""
        return True

    @nn.nowrap
    def reads(self, words: Sequence[str]) -> Bool[np.ndarray, " words"]:
        """Whether it can tell each word from an unknown one."""
        return self.vocabulary.ids(words) != UNKNOWN

    @property
    def fine_tunes(self) -> bool:
        """Whether it has pretrained weights to train, under the name `tuned`.

        They get `optimizer.encoder_lr`, and neither L2 nor a moving average. The run is trained
        alone and a batch at a time, and is saved within its epochs.
        """
        return False

    @nn.nowrap
    def inputs(self, trees: Trees, reused: bool = False) -> Inputs | None:
        """A function `(words, leaves)` that makes each batch's `inputs` in NumPy, or None.

        `words` are the indices in `trees.words` of the batch's leaves. Unless the encoder
        `fine_tunes`, the shapes may depend only on `leaves`, their number with padding. If they
        vary, zeros at the end of any axis must change nothing: a batch's parts are padded so.

        Args:
            trees: All the trees that the batches come from.
            reused: Whether they will be read many times, as in training.
        """
        return None

    @nn.nowrap
    def pinned(self) -> "Encoder":
        """This encoder, with fields that name the exact version of any files that it reads."""
        return self

    @nn.nowrap
    def to_arrays(self) -> dict[str, np.ndarray]:
        """What a saved model must hold for this encoder, besides its parameters and fields."""
        return {}

    @nn.nowrap
    def from_arrays(self, arrays: Mapping[str, np.ndarray]) -> "Encoder":
        """This encoder with what `to_arrays` gave. It may keep that in a field named `assets`."""
        return self

    @nn.nowrap
    def table_shapes(self, word_shapes: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
        """The shape of a row in each learned table."""
        return word_shapes | ({"vector": (self.dim,)} if self.dim else {})

    def look_up(self, batch: Batch, word_shapes: dict[str, tuple[int, ...]], noise: Noise) -> Word:
        """Each leaf's rows of the tables, with its pretrained vector added to `vector`."""
        if batch.vocabulary != self.vocabulary:
            raise InputError("this batch was made with another vocabulary than the encoder's")
        shapes = self.table_shapes(word_shapes)
        if not self.has_variable("params", "tables"):
            tables = {
                name: 0.1 * jax.random.normal(self.make_rng("params"), (len(self.vocabulary), *row))
                for name, row in shapes.items()
            }
            self.put_variable("params", "tables", tables)
        rows = rows_of(dict(self.get_variable("params", "tables")), batch)
        # A dropped word keeps its pretrained vector, just as a word unseen in training does.
        slots = batch.slots
        if noise.rates is not None:
            is_dropped = dropped(noise.seeds("word")[: len(slots)], noise.rates.word)
            slots = jnp.where(is_dropped, 0, slots)
        words = take({name: rows[name] for name in shapes}, slots)
        if "pretrained" in rows:
            pretrained = noise.drop(take(rows["pretrained"], batch.slots), "pretrained")
            words["vector"] += projected(pretrained, self.variables["params"])
        return words


class WordEncoder(Encoder):
    """Each leaf is its word's vector, whatever the context: leaf_i = E[word_i].

    Args:
        vocabulary: The words that have a vector.
        dim: The width of a word vector; by default the width that the composer takes.

    >>> trees = rntn.parse_trees("(1 (2 not) (3 good))")
    >>> len(rntn.WordEncoder(rntn.Vocabulary.of(trees), 32).vocabulary)  # with the unknown word
    3
    """

    def encode(self, vectors: Float[Array, "leaves dim"], batch: Batch) -> Array:
        return vectors


def projected(pretrained: Any, encoder_params: Any) -> Any:
    projection = encoder_params.get("projection")
    return pretrained if projection is None else pretrained @ projection


def rows_of(tables: Any, batch: Batch) -> Any:
    """The rows of a batch's words. A word past the end of a table takes the unknown word's."""
    if batch.gathered:
        return tables
    words = batch.words
    return jax.tree.map(lambda table: take(table, jnp.where(words < len(table), words, 0)), tables)
