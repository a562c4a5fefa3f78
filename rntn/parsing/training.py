"""Trains the parser as a conditional random field over binary trees."""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from annotated_types import Ge, Gt, Lt
from jaxtyping import Array

from rntn.embeddings.vectors import WordVectors, unit_rows
from rntn.errors import InputError
from rntn.parsing.batches import LONGEST, batches
from rntn.parsing.chart import log_partition
from rntn.parsing.lexicon import UNKNOWN, Lexicon
from rntn.parsing.network import STEPS_A_DEVIATION, Architecture, SpanScorer
from rntn.parsing.parser import Parser
from rntn.text.normal import normalise
from rntn.trees.trees import Trees

_WARM_UP = 0.02


@dataclass(frozen=True)
class Recipe:
    epochs: Annotated[int, Ge(1)]
    batch_words: Annotated[int, Ge(1)]
    lr: Annotated[float, Gt(0)]
    weight_decay: Annotated[float, Ge(0)]
    word_dropout: Annotated[float, Ge(0), Lt(1)]
    min_count: Annotated[int, Ge(1)]


class State(NamedTuple):
    params: Any
    moments: Any


class ParserTrainer:
    """Holds what stays the same from epoch to epoch. All that changes is in a `State`."""

    def __init__(
        self,
        trees: Trees,
        architecture: Architecture,
        recipe: Recipe,
        seed: int,
        vectors: WordVectors | None = None,
    ) -> None:
        # With under three words there is only one tree, and nothing to learn.
        lengths = trees.lengths[trees.roots]
        self.trees = trees.select(np.flatnonzero((lengths >= 3) & (lengths <= LONGEST)))
        if not len(self.trees):
            raise InputError(f"the parser needs training trees of 3 to {LONGEST} words")
        self.recipe, self.seed = recipe, seed
        counts = Counter(map(normalise, self.trees.words))
        learned = [word for word, count in counts.most_common() if count >= recipe.min_count]
        self.lexicon, self.pretrained = _word_tables(learned, vectors)
        self.network = SpanScorer(architecture, len(learned) + 1)
        self._features = self.lexicon.features(self.trees.words)

    def start(self) -> State:
        return _start(self.network, self.recipe, self.pretrained, np.uint32(self.seed))

    def parser(self, state: State) -> Parser:
        return Parser(self.lexicon, self.network, state.params, self.pretrained)

    def epoch(self, state: State, epoch: int) -> tuple[State, float]:
        """The state after an epoch (counted from 0), and its loss per word. Consumes `state`."""
        random = np.random.default_rng([self.seed, epoch])
        features = self._features.copy()
        features[random.random(len(features)) < self.recipe.word_dropout, 0] = UNKNOWN
        lengths = self.trees.lengths[self.trees.roots]
        order = np.argsort(-lengths - random.random(len(lengths)))
        spans = np.stack([self.trees.starts, self.trees.lengths], axis=1)
        cut = list(batches(features, lengths, order, spans, self.recipe.batch_words))

        update = partial(_update, self.network.clone(training=True), self.recipe, self.pretrained)
        losses = []
        for step, index in enumerate(random.permutation(len(cut)).tolist()):
            done = (epoch + (step + 0.5) / len(cut)) / self.recipe.epochs
            rate = self.recipe.lr * min(done / _WARM_UP, 1, 1.5 * (1 - done))
            batch, seed = cut[index], random.integers(2**31)
            state, loss = update(state, batch.features, batch.lengths, batch.marked, rate, seed)
            losses.append(loss)
        return state, float(np.sum(jax.device_get(losses), dtype=float) / lengths.sum())


def _word_tables(learned: list[str], vectors: WordVectors | None) -> tuple[Lexicon, Array]:
    """The lexicon, learned words first, and its pretrained vectors: zero where there is none."""
    if vectors is None:
        return Lexicon(learned), jnp.zeros((len(learned) + 1, 0), jnp.int8)
    sources = vectors.normal_index
    lexicon = Lexicon(list(dict.fromkeys([*learned, *sources])))
    # Centred and of one length, so that the learning rate suits vectors from any source.
    standard = unit_rows(vectors.matrix - vectors.matrix.mean(axis=0)) * vectors.dim**0.5
    steps = np.clip(np.rint(standard * STEPS_A_DEVIATION), -127, 127).astype(np.int8)
    rows = [-1, *(sources.get(word, -1) for word in lexicon.words)]
    return lexicon, jnp.asarray(np.pad(steps, ((0, 1), (0, 0)))[rows])


def _optimiser(recipe: Recipe) -> optax.GradientTransformation:
    return optax.chain(optax.scale_by_adam(b2=0.98), optax.add_decayed_weights(recipe.weight_decay))


@partial(jax.jit, static_argnums=(0, 1))
def _start(network: SpanScorer, recipe: Recipe, pretrained: Array, seed: Array) -> State:
    params = network.fresh_params(seed, pretrained)
    return State(params, _optimiser(recipe).init(params))


@partial(jax.jit, static_argnums=(0, 1), donate_argnames="state")
def _update(
    network: SpanScorer,
    recipe: Recipe,
    pretrained: Array,
    state: State,
    features: Array,
    lengths: Array,
    gold: Array,
    rate: Array,
    seed: Array,
) -> tuple[State, Array]:
    def negative_log_likelihood(params: Any) -> Array:
        rngs = {"dropout": jax.random.key(seed)}
        scores: Any = network.apply({"params": params}, features, lengths, pretrained, rngs=rngs)
        scores = scores.at[0].set(0)  # Every tree has the single words.
        return log_partition(scores, lengths).sum() - jnp.sum(scores, where=gold)

    loss, gradient = jax.value_and_grad(negative_log_likelihood)(state.params)
    direction, moments = _optimiser(recipe).update(gradient, state.moments, state.params)
    return State(optax.tree.add_scale(state.params, -rate, direction), moments), loss
