"""A pair of sentences is one tree, whose root has the two sentences as its children."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from rntn.errors import InputError
from rntn.trees.trees import UNLABELLED, Trees


def paired(
    first: Trees,
    second: Trees,
    labels: Int[np.ndarray, " pairs"] | Sequence[int] | None = None,
    targets: Float[np.ndarray, "pairs *classes"] | Sequence[float] | None = None,
) -> Trees:
    """One tree for each pair of sentences, as `task=pairs` takes them.

    Args:
        first: The first sentence of each pair.
        second: The second sentence of each pair.
        labels: Each pair's class, or -1 for none.
        targets: Each pair's score, or its distribution over the classes; NaN for none. The most
            probable class is the label, unless `labels` are given.

    >>> first, second = rntn.parse_trees("((a) (cat))"), rntn.parse_trees("((one) (dog))")
    >>> pairs = rntn.paired(first, second, targets=[2.5])
    >>> len(pairs), pairs.targets[pairs.roots].tolist()
    (1, [2.5])
    """
    count = len(first)
    for name, given in {"second sentences": second, "labels": labels, "targets": targets}.items():
        if given is not None and len(given) != count:
            raise InputError(f"{count} first sentences, but {len(given)} {name}")
    if first.has_pairs or second.has_pairs:
        raise InputError("these trees are pairs already")
    both = Trees.concatenate([first, second]).select(np.arange(2 * count).reshape(2, -1).T.ravel())
    words = first.lengths[first.roots] + second.lengths[second.roots]
    pairs = both.with_nodes(both.offsets[2::2], words)
    if targets is not None:
        values = np.asarray(targets, np.float32)
        pairs = pairs.with_root_feature("target", values)
        if labels is None and values.ndim == 2:
            labels = np.where(np.isnan(values[:, 0]), UNLABELLED, values.argmax(1))
    if labels is not None:
        pairs.labels[pairs.roots] = labels
    return pairs.with_features(pair=pairs.depths == 0)


def unpaired(pairs: Trees) -> tuple[Trees, Trees]:
    """The first and the second sentences of pairs."""
    if not pairs.feature("pair")[pairs.roots].all():
        raise InputError("these trees are not pairs of sentences")
    first, second = map(pairs.subtrees, pairs.children[:, pairs.roots])
    return first.without_empty_features(), second.without_empty_features()
