"""Trees of every kind whose sentences are known, and the leaves that an encoder gives them."""

import jax
import numpy as np

import rntn
from rntn.models.noise import Noise
from rntn.parsing.shapes import join


def chains(sentences):
    """A right-branching tree over each sentence."""
    return rntn.parse_trees(
        [
            "".join(f"(1 (2 {word}) " for word in words[:-1])
            + f"(3 {words[-1]})"
            + ")" * (len(words) - 1)
            for words in sentences
        ]
    )


def crossing(sentences):
    """Dependency trees in which each word hangs on the word two places before it."""
    heads = [[0, *(max(at - 1, 1) for at in range(1, len(words)))] for words in sentences]
    return rntn.dependency_trees(sentences, heads)


def of_every_kind(first, second):
    """Trees over two sentences, and the texts that an encoder should read in them."""
    both = [first, second]
    assert (crossing(both).positions != np.arange(len(first + second))).any()
    return {
        "constituents": (chains(both), both),
        "crossing arcs": (crossing(both), both),
        "a pair": (rntn.paired(crossing([first]), crossing([second])), both),
        "a text of two": (join(crossing(both), [2]), [first + second]),
    }


def _leaves(encoder, batch):
    noise = Noise(None, np.zeros(len(batch.nodes), np.uint32))
    return encoder.encode(encoder.look_up(batch, {"vector": (4,)}, noise)["vector"], batch)


def init(encoder, batch):
    return jax.jit(lambda batch: encoder.init(jax.random.key(0), batch, method=_leaves))(batch)


@jax.jit(static_argnums=0)
def leaves(encoder, params, batch):
    return encoder.apply(params, batch, method=_leaves)


def in_reading_order(encoder, params, trees, batch):
    return np.asarray(leaves(encoder, params, batch))[np.argsort(trees.positions)]


def encoded(encoder, trees):
    """The leaves of an encoder that needs no training, in the true order of the words."""
    [batch] = rntn.batches(trees, encoder)
    params = {"params": {"tables": {"vector": np.zeros((1, 1), np.float32)}}}
    if encoder.fine_tunes:
        params = init(encoder, batch)
    return in_reading_order(encoder, params, trees, batch)
