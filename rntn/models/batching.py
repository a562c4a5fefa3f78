"""From trees to batches: for one's own training loop, and for a model's predictions."""

from collections.abc import Iterator

import jax
import numpy as np

from rntn.errors import InputError
from rntn.models.encoders.words import Encoder
from rntn.text.vocabulary import Vocabulary
from rntn.trees.batches import Batch, Capacity, Examples, Inputs, first_words
from rntn.trees.sampler import BatchSampler, in_order, roomy, with_steps
from rntn.trees.skeleton import SkeletonTrees
from rntn.trees.trees import Trees

BATCH_WORDS = 2048


def batches(
    trees: Trees, vocabulary: Vocabulary | Encoder, size: int | None = None, seed: int | None = None
) -> Iterator[Batch]:
    """One pass over the trees, as batches for a `TreeModel`.

    Args:
        trees: Labelled or not.
        vocabulary: The one that the encoder has, or the encoder itself if it makes `inputs`.
        size: Trees in a batch. Nearly all batches are padded to one shape, so a jitted step
            compiles once. By default there is a single batch, with no padding.
        seed: Shuffles the trees into batches of nearly equal numbers of words. Without it they
            keep their order.

    >>> trees = rntn.parse_trees("(1 (2 not) (3 good)) (4 superb) (0 awful)")
    >>> [int(batch.size) for batch in rntn.batches(trees, rntn.Vocabulary.of(trees), 2)]
    [2, 1]
    """
    if size is not None and size < 1:
        raise InputError(f"the size of a batch must be at least 1, not {size}")
    if not len(trees):
        return
    inputs = None
    if isinstance(vocabulary, Encoder):
        inputs, vocabulary = vocabulary.inputs(trees), vocabulary.vocabulary
    examples, everything = encoded(trees, vocabulary, inputs=inputs), np.arange(len(trees))
    if size is None:
        batch = _one(examples, everything[None], roomy(len(trees.words), 32))
        yield _unpadded(batch, len(trees.lengths), len(trees.words))
        return
    sampler = BatchSampler(examples, size, balanced=seed is not None)
    order = sampler.cut(everything) if seed is None else sampler.epoch(np.random.default_rng(seed))
    for members, capacity in zip(order, sampler.capacity(order), strict=True):
        yield _one(examples, members[None], capacity)


def encoded(
    trees: Trees,
    vocabulary: Vocabulary,
    targets: np.ndarray | None = None,
    inputs: Inputs | None = None,
    nary: bool = True,
) -> Examples:
    """`targets` are by default the trees' own real-valued ones, or else their labels.

    Without `nary` the batches are quicker to pack, but serve only composers of two children.
    """
    if targets is None:
        targets = trees.labels if trees.targets is None else trees.targets
    word_ids = vocabulary.ids(trees.words)
    features = {"head": trees.features["head"]} if "head" in trees.features else {}
    if "position" in trees.features:
        # A text of several dependency trees counts in each of them, but is read as one sentence.
        features["position"] = trees.feature("position").copy()
        features["position"][trees.is_leaf] = trees.positions - first_words(trees)
    features |= vocabulary.feature_ids(trees)
    skeleton = SkeletonTrees.of(trees) if nary else None
    return Examples(trees, vocabulary, word_ids, targets, features, skeleton, inputs)


def for_inference(examples: Examples) -> Iterator[Batch]:
    """Large batches of consecutive trees."""
    words = BATCH_WORDS * (1 if jax.default_backend() == "cpu" else 16)
    return (_one(examples, *each) for each in in_order(examples.trees, words))


def _one(examples: Examples, members: np.ndarray, capacity: Capacity) -> Batch:
    stacks = examples.pack(members, with_steps(capacity, examples, members))
    return jax.tree.map(lambda stack: stack[0], stacks)


def _unpadded(batch: Batch, nodes: int, words: int) -> Batch:
    names = "labels", "targets", "weights", "lengths", "nodes", "features"
    cut = jax.tree.map(lambda x: x[:nodes], {name: getattr(batch, name) for name in names})
    layout = batch.layout.replace(rows=batch.layout.rows[:nodes])
    return batch.replace(**cut, layout=layout, word_count=words)
