"""Predictions of every kind to draw, made with no model."""

from types import SimpleNamespace

import numpy as np

import rntn
from rntn.text.labels import SCALES

WIDE = (
    "(S (NP (DT The) (JJ long) (JJ slow) (NN film)) (VP (VBZ is) (`` ``) (JJ fun) ('' '')) (. .))"
)
# The arc from "hearing" to "on the issue" crosses the one from "is" to "today".
CROSSING = rntn.dependency_trees(
    [["A", "hearing", "is", "on", "today", "zq"]],
    [[2, 3, 0, 2, 3, 4]],
    [["det", "nsubj", "root", "prep", "tmod", "pobj"]],
)


def made_up(tree, names=SCALES[5], line=1):
    """A prediction with random outputs. The word `zq` is unknown."""
    tree = rntn.parse_trees(tree) if isinstance(tree, str) else tree
    rng, nodes = np.random.default_rng(len(tree.words)), len(tree.labels)
    outputs = rng.dirichlet([0.5] * len(names), nodes) if names else rng.normal(3, 1, (nodes, 1))
    unknown = np.zeros(nodes, bool)
    unknown[tree.word_nodes] = [word == "zq" for word in tree.sentences()[0]]
    parts = tree.children[:, -1] if tree.has_pairs else tree.roots
    text = "\t".join(" ".join(tree.phrase(node)) for node in parts)
    model = SimpleNamespace(class_names=names, task=SimpleNamespace(centre=3, spread=1))
    return rntn.Prediction(text, line, tree.with_labels(outputs.argmax(1)), outputs, unknown, model)
