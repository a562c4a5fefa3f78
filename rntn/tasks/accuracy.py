"""The accuracies of Socher et al. 2013, and two ways to break them down."""

import numpy as np
from jaxtyping import Bool, Float, Int

from rntn.trees.trees import UNLABELLED, Trees

FIGURES = ("fine_all", "fine_root", "binary_all", "binary_root")

Outcome = tuple[Bool[np.ndarray, " nodes"], Bool[np.ndarray, " nodes"]]


def predicted_classes(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"]
) -> Int[np.ndarray, " nodes"]:
    """Each node's likeliest class."""
    return _by_node(trees, probabilities.argmax(1))


def _by_node(trees: Trees, values: np.ndarray) -> np.ndarray:
    """Here, probabilities have a row for each node, or only for each of `trees.scored`."""
    if len(values) == len(trees.labels):
        return values
    spread = np.zeros(len(trees.labels), values.dtype)
    spread[trees.scored] = values
    return spread


def outcomes(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"], scale: bool = True
) -> dict[str, Outcome]:
    """For each figure that applies to this many classes: which nodes count, and which are right.

    Two classes give the binary figures alone. Five that are a `scale` give all four: binary
    figures count the nodes that are not neutral, and call one positive where p3 + p4 > p0 + p1.
    """
    gold, classes = trees.labels, probabilities.shape[1]
    labelled = gold != UNLABELLED
    right = predicted_classes(trees, probabilities) == gold
    tasks = {"binary" if classes == 2 else "fine": (labelled, right)}
    if classes == 5 and scale:
        p = probabilities.T
        tasks["binary"] = (
            labelled & (gold != 2),
            _by_node(trees, p[3] + p[4] > p[0] + p[1]) == (gold > 2),
        )
    is_root = trees.depths == 0
    return {
        f"{task}_{scope}": (counted & nodes, right)
        for task, (counted, right) in tasks.items()
        for scope, nodes in (("all", labelled), ("root", is_root))
    }


def accuracies(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"], scale: bool = True
) -> dict[str, float]:
    """Each figure as a percentage, with its denominator under `<figure>_count`."""
    figures: dict[str, float] = {}
    for figure, (counted, right) in outcomes(trees, probabilities, scale).items():
        if count := int(counted.sum()):
            figures[figure] = 100 * int((right & counted).sum()) / count
            figures[f"{figure}_count"] = count
    return figures


def summary(figures: dict[str, float]) -> str:
    return "  ".join(f"{name} {figures[name]:.2f}" for name in FIGURES if name in figures)


def confusion_matrix(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"]
) -> Int[np.ndarray, "gold predicted"]:
    classes, labelled = probabilities.shape[1], trees.labels != UNLABELLED
    cells = trees.labels[labelled] * classes + predicted_classes(trees, probabilities)[labelled]
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def accuracy_by_length(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"]
) -> dict[int, tuple[float, int]]:
    """For each phrase length that has labelled nodes: the percentage right, and their number."""
    counts = np.bincount(trees.lengths[trees.labels != UNLABELLED])
    is_right = predicted_classes(trees, probabilities) == trees.labels
    right = np.bincount(trees.lengths[is_right], None, len(counts))
    return {
        length: (100 * int(right[length]) / count, count)
        for length, count in enumerate(counts.tolist())
        if count
    }
