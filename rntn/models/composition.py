"""Running a composer over a batch on the fold. An n-ary composer is lowered to binary steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from rntn.models.composer import Composer, Features, NaryComposer, Word
from rntn.models.fold import States, children_of, fold, take
from rntn.models.methods import Variables, call, reads_syntax, with_constants
from rntn.models.noise import Noise, fold_in
from rntn.trees.batches import Batch


class Composed(NamedTuple):
    vectors: Callable[[Int[Array, " n"] | None], Float[Array, "n dim"]]
    """The readouts of the given rows, or of all."""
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
        heads = _by_row(batch, "head", -1).at[:size].set(jnp.arange(size))
        nodes = _Node(heads, _by_row(batch, "partial", 0) > 0, fold_in(seeds, 1), features)

        def with_words(rows: Int[Array, " n"]) -> _Node:
            chosen = take(nodes, rows)
            return chosen._replace(word=_words_at(leaves, chosen.word))

        inner, (left, right) = jnp.arange(size, 2 * size), batch.layout.children.T
        if batch.headed:
            left = right = jnp.where(nodes.partial[left], right, left)
        left_is_partial = take(nodes.partial, batch.layout.children[:, 0])
        given = with_words(inner).word, with_words(left), with_words(right), left_is_partial
        no_states = each("zero_state", seeds[:size], None)
        messages = each("message", seeds[:size], _rows(features, slice(size)), leaves, no_states)
        empty = jax.tree.map(jnp.zeros_like, messages)
        sums = fold(_AddChild(composer, batch.headed), shared, empty, given, batch.layout, plain)

        def readouts(rows: Int[Array, " n"] | None) -> Array:
            rows = jnp.arange(2 * size) if rows is None else rows
            node = with_words(rows)
            states = each("compose", node.seed, node.features, node.word, take(sums, rows))
            return each("readout", take(noise.seeds("leaf"), rows), None, states)

        return Composed(readouts, jnp.zeros(()))

    family = None
    if reads_syntax(composer):
        left, right = children_of(features, batch.layout.children)
        family = _rows(features, slice(size, None)).replace(left=left, right=right)
    states = fold(_Compose(composer), shared, leaves, (seeds[size:], family), batch.layout, plain)

    def vectors(rows: Int[Array, " n"] | None) -> Array:
        chosen = noise.seeds("leaf"), None, states
        return each("readout", *(chosen if rows is None else take(chosen, rows)))

    parents = _rows(states, slice(size, None))
    children = children_of(states, batch.layout.children)
    losses = each("node_loss", noise.seeds("word")[size:], None, *children, parents)
    return Composed(vectors, jnp.sum(losses, where=batch.layout.nodes[size:] >= 0))


def row_features(words: Word, batch: Batch) -> Features:
    """The features of every row. The compiler drops those that the composer does not read."""
    size, counts = len(batch.slots), dict(batch.counts)
    heads = _by_row(batch, "head", -1).at[:size].set(jnp.arange(size))
    return Features(
        # A padding row has the length 1, since a composer may divide by it.
        jnp.maximum(jnp.asarray(batch.lengths)[batch.layout.nodes], 1),
        category=_by_row(batch, "category", 0),
        relation=_by_row(batch, "relation", 0),
        rule=_by_row(batch, "rule", 0),
        head=_words_at(words["vector"], heads),
        head_id=_words_at(take(batch.words, batch.slots), heads),
        categories=counts.get("category", 1),
        relations=counts.get("relation", 1),
        rules=counts.get("rule", 1),
    )


@dataclass(frozen=True)
class _Compose:
    composer: Composer

    def __call__(self, shared: Variables, left: States, right: States, given: Any) -> States:
        return jax.vmap(partial(call, self.composer, "compose", shared))(*given, left, right)


class _Node(NamedTuple):
    word: Any
    partial: Any
    seed: Any
    features: Features


@dataclass(frozen=True)
class _AddChild:
    """A binary step of an n-ary node. The fold's state is the sum of the messages so far.

    A partial child is the same node with fewer children, so its sum is passed on. Any other child
    is complete: it is composed, and sends its message.
    """

    composer: Composer
    headed: bool
    """In a dependency tree exactly one child is complete, which halves the work."""

    def __call__(self, shared: Variables, left: States, right: States, given: Any) -> States:
        return jax.vmap(partial(self._step, shared))(left, right, *given)

    def _step(self, shared: Variables, left: Any, right: Any, word: Any, *given: Any) -> Any:
        left_node, right_node, left_is_partial = given

        def message(child: _Node, messages: Any) -> Any:
            method = partial(call, self.composer)
            state = method("compose", shared, child.seed, child.features, child.word, messages)
            return method("message", shared, fold_in(child.seed, 2), child.features, word, state)

        if self.headed:
            head, dependent = _where(left_is_partial, (left, right), (right, left))
            return jax.tree.map(jnp.add, head, message(left_node, dependent))
        sides = (left_node, left), (right_node, right)
        parts = [_where(child.partial, sums, message(child, sums)) for child, sums in sides]
        return jax.tree.map(jnp.add, *parts)


def _by_row(batch: Batch, name: str, none: int) -> Int[Array, " rows"]:
    if name not in batch.features:
        return jnp.full(len(batch.layout.nodes), none)
    return jnp.asarray(batch.features[name])[batch.layout.nodes]


def _words_at(leaves: Any, heads: Int[Array, " n"]) -> Any:
    """The given leaves' values, and zeros for -1."""
    rows = take(leaves, jnp.maximum(heads, 0))
    return jax.vmap(_where)(heads >= 0, rows, jax.tree.map(jnp.zeros_like, rows))


def _where(condition: Array, yes: Any, no: Any) -> Any:
    return jax.tree.map(partial(jnp.where, condition), yes, no)


def _rows(tree: Any, rows: slice) -> Any:
    return jax.tree.map(lambda array: array[rows], tree)


def _first(tree: Any) -> Any:
    return jax.tree.map(lambda array: array[0], tree)
