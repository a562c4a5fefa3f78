"""Trains the parser as a conditional random field over binary trees."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from annotated_types import Ge, Gt, Lt
from jaxtyping import Array

from rntn.bundled import PARSER
from rntn.embeddings.vectors import WordVectors, unit_rows
from rntn.errors import InputError
from rntn.parsing.batches import LONGEST, Sentences
from rntn.parsing.brackets import unlabelled_f1
from rntn.parsing.chart import log_partition
from rntn.parsing.network import STEPS_A_DEVIATION, Architecture, SpanScorer
from rntn.parsing.parser import Parser
from rntn.parsing.word_features import UNKNOWN, WordFeatures
from rntn.storage import read_arrays
from rntn.text.normal import normalise
from rntn.training.checkpoint import Arrays, Checkpoint
from rntn.training.fit import Line, Training, fit
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

_WARM_UP = 0.02


@dataclass(frozen=True)
class ParserTraining:
    """The `train` settings of conf/parser.yaml."""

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
        recipe: ParserTraining,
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
        self.word_features, self.pretrained = _word_tables(learned, vectors)
        self.network = SpanScorer(architecture, len(learned) + 1)
        self._features = self.word_features.of(self.trees.words)

    def start(self) -> State:
        return _start(self.network, self.recipe, self.pretrained, np.uint32(self.seed))

    def parser(self, params: Any) -> Parser:
        return Parser(self.word_features, self.network, params, self.pretrained)

    def epoch(self, state: State, epoch: int) -> tuple[State, float]:
        """The state after an epoch (counted from 0), and its loss per word. Consumes `state`."""
        random = np.random.default_rng([self.seed, epoch])
        features = self._features.copy()
        features[random.random(len(features)) < self.recipe.word_dropout, 0] = UNKNOWN
        lengths = self.trees.lengths[self.trees.roots]
        order = np.argsort(-lengths - random.random(len(lengths)))
        spans = np.stack([self.trees.starts, self.trees.lengths], axis=1)
        cut = list(Sentences(features, lengths, spans).side_by_side(order, self.recipe.batch_words))

        update = partial(_update, self.network.clone(training=True), self.recipe, self.pretrained)
        losses = []
        for step, index in enumerate(random.permutation(len(cut)).tolist()):
            done = (epoch + (step + 0.5) / len(cut)) / self.recipe.epochs
            rate = self.recipe.lr * min(done / _WARM_UP, 1, 1.5 * (1 - done))
            batch, seed = cut[index], random.integers(2**31)
            state, loss = update(state, batch.features, batch.present, batch.marked, rate, seed)
            losses.append(loss)
        return state, float(np.sum(jax.device_get(losses), dtype=float) / lengths.sum())


def fit_parser(
    trainer: ParserTrainer, dev: Trees, folder: Path, identity: str, continued: bool = False
) -> tuple[Parser, int]:
    """Train, or resume from `folder`. Returns the parser that was best on dev, and its epoch."""

    def show(line: Line) -> None:
        figures = (line[key] for key in ("epoch", "loss", "f1", "train_seconds"))
        log.info("epoch %d: loss %.4f, dev F1 %.2f, %.1f s", *figures)

    training = Training(
        trainer.start(),
        trainer.recipe.epochs,
        Checkpoint(folder, identity, partial(_from_format_1, folder) if continued else None),
        weights=lambda state: state.params,
        evaluate=lambda params: {"f1": bracket_f1(trainer.parser(params), dev)["f1"]},
        score=lambda line: line["f1"],
        callbacks=[show],
        advice="lower train.lr",
    )
    fit(training, lambda state, number: trainer.epoch(state, number - 1))
    return trainer.parser(training.best), training.best_epoch


def bracket_f1(parser: Parser, gold: Trees) -> dict[str, float]:
    return unlabelled_f1(gold, parser.parse(gold.sentences()))


def _from_format_1(folder: Path, arrays: Arrays, header: Any, wanted: Arrays) -> Arrays:
    """Format 1 numbered the state's arrays, and kept the best epoch in the parser's own file."""
    names = {str(at): name for at, name in enumerate(n for n in wanted if n.startswith("state/"))}
    best = read_arrays(folder / PARSER.name)[0]
    best.pop("pretrained", None)
    state = {names.get(number, number): array for number, array in arrays.items()}
    return state | {f"best/{name}": array.astype(np.float32) for name, array in best.items()}


def _word_tables(learned: list[str], vectors: WordVectors | None) -> tuple[WordFeatures, Array]:
    """The words, the learned ones first, and their pretrained vectors: zero for those with none."""
    if vectors is None:
        return WordFeatures(learned), jnp.zeros((len(learned) + 1, 0), jnp.int8)
    sources = vectors.normal_index
    word_features = WordFeatures(list(dict.fromkeys([*learned, *sources])))
    # Centred and of one length, so that the learning rate suits vectors from any source.
    standard = unit_rows(vectors.matrix - vectors.matrix.mean(axis=0)) * vectors.dim**0.5
    steps = np.clip(np.rint(standard * STEPS_A_DEVIATION), -127, 127).astype(np.int8)
    rows = [-1, *(sources.get(word, -1) for word in word_features.words)]
    return word_features, jnp.asarray(np.pad(steps, ((0, 1), (0, 0)))[rows])


def _optimiser(recipe: ParserTraining) -> optax.GradientTransformation:
    return optax.chain(optax.scale_by_adam(b2=0.98), optax.add_decayed_weights(recipe.weight_decay))


@partial(jax.jit, static_argnums=(0, 1))
def _start(network: SpanScorer, recipe: ParserTraining, pretrained: Array, seed: Array) -> State:
    params = network.fresh_params(seed, pretrained)
    return State(params, _optimiser(recipe).init(params))


@partial(jax.jit, static_argnums=(0, 1), donate_argnames="state")
def _update(
    network: SpanScorer,
    recipe: ParserTraining,
    pretrained: Array,
    state: State,
    features: Array,
    present: Array,
    gold: Array,
    rate: Array,
    seed: Array,
) -> tuple[State, Array]:
    def negative_log_likelihood(params: Any) -> Array:
        rngs = {"dropout": jax.random.key(seed)}
        scores: Any = network.apply({"params": params}, features, present, pretrained, rngs=rngs)
        scores = scores.at[0].set(0)  # Every tree has the single words.
        lengths = jnp.maximum(present.sum(axis=0), 1)
        return log_partition(scores, lengths).sum() - jnp.sum(scores, where=gold)

    loss, gradient = jax.value_and_grad(negative_log_likelihood)(state.params)
    direction, moments = _optimiser(recipe).update(gradient, state.moments, state.params)
    return State(optax.tree.add_scale(state.params, -rate, direction), moments), loss
