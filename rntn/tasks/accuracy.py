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
    if len(probabilities) == len(trees.labels):
        return _outcomes(trees.labels, trees.depths == 0, probabilities, scale)
    gold, is_root = trees.labels[trees.scored], trees.depths[trees.scored] == 0
    return {
        name: (_by_node(trees, counted), _by_node(trees, right))
        for name, (counted, right) in _outcomes(gold, is_root, probabilities, scale).items()
    }


def _outcomes(
    gold: np.ndarray, is_root: np.ndarray, probabilities: np.ndarray, scale: bool
) -> dict[str, Outcome]:
    classes, labelled = probabilities.shape[1], gold != UNLABELLED
    right = probabilities.argmax(1) == gold
    tasks = {"binary" if classes == 2 else "fine": (labelled, right)}
    if classes == 5 and scale:
        p = probabilities.T
        tasks["binary"] = (
            labelled & (gold != 2),
            (p[3] + p[4] > p[0] + p[1]) == (gold > 2),
        )
    return {
        f"{task}_{scope}": (counted & nodes, right)
        for task, (counted, right) in tasks.items()
        for scope, nodes in (("all", labelled), ("root", is_root))
    }


def accuracies(
    trees: Trees, probabilities: Float[np.ndarray, "nodes classes"], scale: bool = True
) -> dict[str, float]:
    """The paper's accuracies, in percent, each with its denominator under `<name>_count`.

    Args:
        trees: With their gold labels.
        probabilities: A row for each node.
        scale: Whether five classes run from negative to positive, which gives binary accuracies.

    >>> trees = rntn.parse_trees("(1 (0 not) (1 bad))")
    >>> rntn.accuracies(trees, np.array([[0.9, 0.1], [0.8, 0.2], [0.3, 0.7]]))["binary_root"]
    100.0
    """
    return _percentages(outcomes(trees, probabilities, scale))


def accuracies_of(
    gold: Int[np.ndarray, " nodes"],
    is_root: Bool[np.ndarray, " nodes"],
    probabilities: Float[np.ndarray, "nodes classes"],
    scale: bool,
) -> dict[str, float]:
    """`accuracies`, for nodes without their trees."""
    return _percentages(_outcomes(gold, is_root, probabilities, scale))


def _percentages(outcomes: dict[str, Outcome]) -> dict[str, float]:
    metrics: dict[str, float] = {}
    for name, (counted, right) in outcomes.items():
        if count := int(counted.sum()):
            metrics[name] = 100 * int((right & counted).sum()) / count
            metrics[f"{name}_count"] = count
    return metrics


def summary(metrics: dict[str, float]) -> str:
    """The metrics on one line: percentages with two decimals, and others with four."""
    percentages = *FIGURES, "macro_f1", "majority"
    shown = [name for name in metrics if name != "mean" and not name.endswith("_count")]
    shown = [name for name in shown if name != "loss"] or shown
    return "  ".join(
        f"{name} {metrics[name]:.{2 if name in percentages else 4}f}" for name in shown
    )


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
