"""A trained parser: words in, binary trees out."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Array, Int

from rntn.bundled import PARSER, parser_file
from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.overlap import ahead
from rntn.parsing.asides import parsed_around_asides
from rntn.parsing.batches import LONGEST, Sentences, Spans
from rntn.parsing.chart import best_scores
from rntn.parsing.network import STEPS_A_DEVIATION, Architecture, SpanScorer
from rntn.parsing.shapes import follow_splits, join
from rntn.parsing.word_features import WordFeatures
from rntn.precision import has_bfloat16
from rntn.storage import read_arrays, write_arrays
from rntn.trees.trees import UNLABELLED, Trees

FORMAT = "rntn parser 1"
_QUEUED_BATCHES = 8
_PAUSES = frozenset({",", ";", ":", "--", "...", ".", "!", "?"})
# Outweighs any span's score, yet leaves float32 the digits to choose among the other spans.
_REQUIRED_BONUS = 1e3


@dataclass(frozen=True, eq=False, repr=False)
class Parser:
    """A span parser for unlabelled binary trees. Get one from `Parser.load`.

    A tree's score is the sum of its spans' scores, and CKY finds the best tree.

    Args:
        word_features: Turns words into the network's input.
        network: Scores every span of a sentence.
        params: The network's weights.
        pretrained: Frozen word vectors, as bytes.

    >>> len(rntn.Parser.load().parse([["A", "fine", "film"]]))
    1
    """

    word_features: WordFeatures
    network: SpanScorer
    params: Any
    pretrained: Int[Array, "words dim"]

    @classmethod
    def load(cls, source: str | os.PathLike[str] | None = None) -> "Parser":
        """Read a parser.

        Args:
            source: A run's folder, a parser's file, or `bundled`, which is the default.

        >>> rntn.Parser.load("bundled").network.architecture.layers
        2
        """
        path = parser_file(source)
        arrays, header = read_arrays(path)
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise InputError(f"{path}: not in the format {FORMAT!r}, which this release reads")
        try:
            pretrained = arrays.pop("pretrained")
            network = SpanScorer(Architecture(**header["architecture"]), header["learned_words"])
            word_features = WordFeatures(header["words"])
            # Tracing the network would add a tenth to the time that one sentence takes.
            fits = path == PARSER or _fits(network, arrays, pretrained)
            sound = fits and len(pretrained) == len(word_features.words) + 1
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: damaged ({error!r})") from error
        if not sound:
            raise InputError(f"{path}: damaged (its arrays do not fit its description)")
        weights = {name: array.astype(np.float32) for name, array in arrays.items()}
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError(f"{path}: damaged (a weight is not finite)")
        params = unflatten_dict(weights, sep="/")
        return cls(word_features, network, jax.device_put(params), jax.device_put(pretrained))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, in half precision.

        Args:
            path: The file, which `load` reads.

        >>> rntn.Parser.load().save("parser.safetensors")
        """
        weights = flatten_dict(self.params, sep="/")
        arrays = {name: np.asarray(array, np.float16) for name, array in weights.items()}
        header = {
            "format": FORMAT,
            "architecture": asdict(self.network.architecture),
            "learned_words": self.network.learned_words,
            "words": self.word_features.words,
        }
        write_arrays(Path(path), {**arrays, "pretrained": self.pretrained}, header)

    def word_vectors(self) -> WordVectors:
        """The frozen vectors that it was given: centred, of one length, and rounded to bytes.

        >>> "film" in rntn.Parser.load().word_vectors()
        True
        """
        matrix = np.asarray(self.pretrained[1:], np.float32) / STEPS_A_DEVIATION
        rows = np.flatnonzero(matrix.any(axis=1))
        return WordVectors([self.word_features.words[row] for row in rows], matrix[rows])

    def parse(self, sentences: Sequence[Sequence[str]], required: Spans | None = None) -> Trees:
        """An unlabelled tree for each sentence.

        CKY's time is cubic, so a sentence of over 128 words is parsed in pieces, which are joined.

        Args:
            sentences: A list of words for each.
            required: Phrases that must be nodes, as far as they can be. Each row is a first word,
                counted through all the sentences, and a length.

        >>> rntn.format_trees(rntn.Parser.load().parse([["A", "fine", "film"]]))
        ['(-1 (-1 A) (-1 (-1 fine) (-1 film)))']
        """
        if any(isinstance(words, str) or not len(words) for words in sentences):
            raise InputError("each sentence must be a list of one word or more")
        if required is not None and len(required):
            return self._parse(sentences, required)
        return parsed_around_asides(partial(self._parse, required=np.zeros((0, 2), int)), sentences)

    def _parse(self, sentences: Sequence[Sequence[str]], required: Spans) -> Trees:
        words = list(chain.from_iterable(sentences))
        pieces = _piece_lengths(words, [len(sentence) for sentence in sentences], required)
        lengths = np.fromiter(chain.from_iterable(pieces), np.int64)
        offsets = np.concatenate([[0], np.cumsum(2 * lengths - 1)])

        nodes = np.empty(offsets[-1], np.int32)
        decode = partial(_decode, self.network, self._operands, self.pretrained)
        batches = Sentences(self.word_features.of(words), lengths, required).packed()
        charts = ((each, decode(each.features, each.present, each.marked)) for each in batches)
        for batch, chart in ahead(charts, _QUEUED_BATCHES):
            chosen = batch.sentences
            roots = np.stack(
                [lengths[chosen], batch.starts, batch.columns, offsets[chosen + 1] - 1]
            )
            follow_splits(np.asarray(chart), roots, nodes)
        trees = Trees(words, nodes, np.full_like(nodes, UNLABELLED), offsets)
        return join(trees, [len(piece) for piece in pieces])

    @cached_property
    def _operands(self) -> Any:
        """The weights for parsing. A CPU that has bfloat16 is twice as fast in it, at equal F1."""
        weights = flatten_dict(jax.device_get(self.params))
        for name in weights if jax.default_backend() == "cpu" and has_bfloat16() else ():
            if name[-1] in ("kernel", "recurrent"):
                weights[name] = weights[name].astype(jnp.bfloat16)
        return jax.device_put(unflatten_dict(weights))


def _fits(network: SpanScorer, weights: dict[str, np.ndarray], pretrained: np.ndarray) -> bool:
    if network.architecture.layers > len(weights):
        return False
    expected = flatten_dict(jax.eval_shape(network.fresh_params, 0, pretrained), sep="/")
    return jax.tree.map(np.shape, expected) == jax.tree.map(np.shape, weights)


@partial(jax.jit, static_argnums=0)
def _decode(
    network: SpanScorer,
    params: Any,
    pretrained: Array,
    features: Array,
    present: Array,
    required: Array,
) -> Array:
    scores: Any = network.apply({"params": params}, features, present, pretrained)
    return best_scores(scores + _REQUIRED_BONUS * required)


def _piece_lengths(words: Sequence[str], lengths: Sequence[int], whole: Spans) -> list[list[int]]:
    """Cut each sentence into pieces that CKY takes: not inside a span, and best at punctuation."""
    inside = {gap for start, length in whole.tolist() for gap in range(start + 1, start + length)}
    pieces, start = [], 0
    for length in lengths:
        cuts, stop = [start], start + length
        while stop - cuts[-1] > LONGEST:
            gaps = range(cuts[-1] + LONGEST, cuts[-1] + LONGEST // 4, -1)
            cuts.append(max(gaps, key=lambda gap: (gap not in inside, words[gap - 1] in _PAUSES)))
        pieces.append([after - before for before, after in pairwise([*cuts, stop])])
        start = stop
    return pieces
