"""A model's probabilities in a coarser scheme of classes, such as two in place of five."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from rntn.errors import InputError
from rntn.storage import printable
from rntn.text.labels import SCALES, class_sources

Sources = list[list[int]]
"""For each new class, the old classes that it merges."""


def scale_of(names: Sequence[str], classes: int) -> tuple[Sequence[str], Sources | None]:
    """The names of a scale of 2, 3 or 5 classes, and how a model's classes merge into it."""
    if classes not in SCALES:
        raise InputError(f"classes is {classes!r}, but must be 2, 3 or 5")
    if classes == len(names):
        return names, None
    if (sources := class_sources(names, SCALES[classes])) is None:
        raise InputError(
            f"the model predicts {listing(names)}, which cannot be merged into "
            f"{listing(SCALES[classes])}; leave out --classes"
        )
    return SCALES[classes], sources


def merged(
    probabilities: Float[np.ndarray, "nodes old"], sources: Sources | None
) -> Float[np.ndarray, "nodes new"]:
    """Each new class's share of the probability that the new classes have between them.

    >>> merged(np.array([[0.1, 0.2, 0.6, 0.1, 0.0]]), [[0, 1], [3, 4]]).round(2).tolist()
    [[0.75, 0.25]]
    """
    if sources is None:
        return probabilities
    sums = np.stack([probabilities[:, old].sum(axis=1) for old in sources], axis=1)
    sums += np.finfo(sums.dtype).tiny  # A class that was left out may have had all the probability.
    return sums / sums.sum(axis=1, keepdims=True)


def listing(names: Sequence[str]) -> str:
    """A scheme as a message names it."""
    shown = ", ".join(printable(name[:40]) for name in names[:8]) + ", …" * (len(names) > 8)
    return f"{len(names):,} class{'es' * (len(names) > 1)} ({shown})" if names else "scores"
