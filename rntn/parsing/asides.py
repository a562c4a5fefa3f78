"""Handles and addresses are no part of a sentence's syntax, so the parser never sees them."""

from collections.abc import Callable, Sequence
from itertools import chain, compress

import numpy as np

from rntn.text.informal import asides
from rntn.trees.trees import UNLABELLED, Trees

Sentences = Sequence[Sequence[str]]


def parsed_around_asides(parse: Callable[[Sentences], Trees], sentences: Sentences) -> Trees:
    """Each aside joins the word before it or, at the start of a sentence, all that follows."""
    words = list(chain.from_iterable(sentences))
    if not (is_aside := asides(words)).any():
        return parse(sentences)
    sizes = np.array(list(map(len, sentences)))
    stops = sizes.cumsum()
    is_aside &= np.repeat(np.add.reduceat(~is_aside, stops - sizes, dtype=int) > 0, sizes)
    masks = np.split(~is_aside, stops[:-1])
    plain = parse([list(compress(*each)) for each in zip(sentences, masks, strict=True)])

    places, stop_of = np.arange(len(words)), np.repeat(stops, sizes)
    kept, skipped = places[~is_aside], places[is_aside]
    reach = np.minimum(np.append(kept[1:], len(words)), stop_of[kept])
    first, length = plain.starts[~plain.is_leaf], plain.lengths[~plain.is_leaf]
    before = np.maximum.accumulate(np.where(is_aside, -1, places))[skipped]
    leads = before < np.repeat(stops - sizes, sizes)[skipped]
    starts = np.concatenate([places, kept[first], np.where(leads, skipped, before)])
    ends = np.concatenate(
        [places + 1, reach[first + length - 1], np.where(leads, stop_of[skipped], skipped + 1)]
    )
    lengths = (ends - starts)[np.lexsort([-starts, ends])].astype(np.int32)
    offsets = np.append(0, (2 * sizes - 1).cumsum())
    return Trees(words, lengths, np.full_like(lengths, UNLABELLED), offsets)
