"""Running a composer over a batch on the fold. An n-ary composer is lowered to binary steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rntn.models.composer import Composer, Features, NaryComposer, Word
from rntn.models.fold import States, children_of, fold, take, where_rows
from rntn.models.methods import Variables, call, reads_syntax, with_constants
from rntn.models.noise import Noise, fold_in
from rntn.trees.batches import Batch

Readouts = Callable[[Int[Array, " n"] | None], Float[Array, "n dim"]]
"""The vectors of the given rows, or of all."""


class Composed(NamedTuple):
    vectors: Readouts
    penalty: Float[Array, ""]
    """The sum of the composer's `node_loss`."""


def compose_batch(
    composer: Composer, params: Variables, words: Word, batch: Batch, noise: Noise, plain: bool
) -> Composed:
    """Compose every node from `words`, which has a row for each leaf."""
    size, seeds = len(batch.slots), noise.seeds("cell")
    features = row_features(words, batch)
    shared = with_constants(composer, {"params": params}, *_first((words, features)))
    if noise.rates is not None:
        shared["noise"] = {"rate": noise.rates.cell}

    def each(method: str, *arguments: Any) -> States:
        return jax.vmap(partial(call, composer, method, shared))(*arguments)

    leaves = each("leaf", seeds[:size], _rows(features, slice(size)), words)
    if isinstance(composer, NaryComposer):
        return Composed(
            _nary(composer, shared, leaves, features, batch, noise, plain), jnp.zeros(())
        )

    family = None
    if reads_syntax(composer):
        left, right = children_of(features, batch.layout.children)
        family = _rows(features, slice(size, None)).replace(left=left, right=right)
    asides = None
    if "aside" in batch.features:
        asides = children_of(_by_row(batch, "aside", 0) > 0, batch.layout.children)
    given = seeds[size:], family, asides
    states = fold(_Compose(composer), shared, leaves, given, batch.layout, plain)

    def vectors(rows: Int[Array, " n"] | None) -> Array:
        chosen = noise.seeds("leaf"), None, states
        return each("readout", *(chosen if rows is None else take(chosen, rows)))

    parents = _rows(states, slice(size, None))
    children = children_of(states, batch.layout.children)
    losses = each("node_loss", noise.seeds("word")[size:], None, *children, parents)
    return Composed(vectors, jnp.sum(losses, where=batch.layout.nodes[size:] >= 0))


def row_features(words: Word, batch: Batch) -> Features:
    """The features of every row. The compiler drops those that the composer does not read."""
    heads, counts = _heads(batch), batch.vocabulary.feature_counts
    return Features(
        # A padding row has the length 1, since a composer may divide by it.
        jnp.maximum(jnp.asarray(batch.lengths)[batch.layout.nodes], 1),
        category=_by_row(batch, "category", 0),
        relation=_by_row(batch, "relation", 0),
        rule=_by_row(batch, "rule", 0),
        head=_take_or_zeros(words["vector"], heads),
        head_id=_take_or_zeros(take(batch.words, batch.slots), heads),
        categories=counts.get("category", 1),
        relations=counts.get("relation", 1),
        rules=counts.get("rule", 1),
    )


@dataclass(frozen=True)
class _Compose:
    composer: Composer

    def __call__(self, shared: Variables, left: States, right: States, given: Any) -> States:
        seeds, family, asides = given
        parents = jax.vmap(partial(call, self.composer, "compose", shared))(
            seeds, family, left, right
        )
        # Beside a handle or an address, a child's state goes up unchanged.
        for is_aside, other in zip(asides or (), (right, left), strict=False):
            parents = jax.tree.map(partial(jax.vmap(jnp.where), is_aside), other, parents)
        return parents


class _Node(NamedTuple):
    seed: Any
    features: Features
    word: Any
    """What `leaf` made of its own word, or zeros."""


def _nary(
    composer: Composer,
    shared: Variables,
    leaves: Any,
    features: Features,
    batch: Batch,
    noise: Noise,
    plain: bool,
) -> Readouts:
    """The fold's state is the sum of the messages that a node has had so far."""
    size, skeleton, seeds = len(batch.slots), batch.skeleton, fold_in(noise.seeds("cell"), 1)
    assert skeleton is not None
    heads, method = _heads(batch), partial(call, composer)

    def nodes_at(rows: Int[Array, " n"]) -> _Node:
        return _Node(
            take(seeds, rows), take(features, rows), _take_or_zeros(leaves, take(heads, rows))
        )

    words = _Node(seeds[:size], _rows(features, slice(size)), leaves)
    seed, node, word = _first(words)
    like = method("message", shared, seed, node, word, method("zero_state", shared, seed, None))
    none = jax.tree.map(jnp.zeros_like, like)

    # Nodes with no children need no loop, and they share the work on their sum of zeros.
    slots = nodes_at(skeleton.rows)
    their_parents = take(slots.word, jnp.maximum(skeleton.parents, 0))
    messages = jax.vmap(partial(_message, composer, shared), (0, None, 0))(
        words, none, their_parents
    )
    first = jax.tree.map(
        lambda x: jax.ops.segment_sum(x, skeleton.parents, len(skeleton.rows)), messages
    )
    child, parent = children_of(skeleton.owners, skeleton.layout.children)
    given = take(slots, child), take(slots.word, parent)
    sums = fold(_AddChild(composer), shared, first, given, skeleton.layout, plain)

    def readouts(rows: Int[Array, " n"] | None) -> Array:
        rows = jnp.arange(2 * size) if rows is None else rows
        node, slot = nodes_at(rows), take(skeleton.slots, rows)
        totals = jnp.where(slot < 0, -1, take(skeleton.totals, jnp.maximum(slot, 0)))
        states = jax.vmap(partial(method, "compose", shared))(*node, _take_or_zeros(sums, totals))
        return jax.vmap(partial(method, "readout", shared))(
            take(noise.seeds("leaf"), rows), None, states
        )

    return readouts


@dataclass(frozen=True)
class _AddChild:
    composer: Composer

    def __call__(self, shared: Variables, left: States, right: States, given: Any) -> States:
        child, word = given
        message = jax.vmap(partial(_message, self.composer, shared))(child, left, word)
        return jax.tree.map(jnp.add, right, message)


def _message(composer: Composer, shared: Variables, child: _Node, messages: Any, word: Any) -> Any:
    """Compose a child from its own children's messages, and give what it sends to its parent."""
    state = call(composer, "compose", shared, *child, messages)
    return call(composer, "message", shared, fold_in(child.seed, 2), child.features, word, state)


def _heads(batch: Batch) -> Int[Array, " rows"]:
    """The leaf that has each row's head word, or -1."""
    size = len(batch.slots)
    return _by_row(batch, "head", -1).at[:size].set(jnp.arange(size))


def _by_row(batch: Batch, name: str, none: int) -> Int[Array, " rows"]:
    if name not in batch.features:
        return jnp.full(len(batch.layout.nodes), none)
    return jnp.asarray(batch.features[name])[batch.layout.nodes]


def _take_or_zeros(tree: Any, rows: Int[Array, " n"]) -> Any:
    """The given rows, and zeros for -1."""
    return where_rows(rows >= 0, take(tree, jnp.maximum(rows, 0)))


def _rows(tree: Any, rows: slice) -> Any:
    return jax.tree.map(lambda array: array[rows], tree)


def _first(tree: Any) -> Any:
    return jax.tree.map(lambda array: array[0], tree)
