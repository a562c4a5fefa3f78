"""How far two parses of the same sentences agree."""

import numpy as np

from rntn.trees.trees import Trees


def unlabelled_f1(gold: Trees, predicted: Trees) -> dict[str, float]:
    """The percentage of spans found, leaving out single words and whole sentences.

    Two binary trees over the same words have equally many, so precision, recall and F1 are equal.

    Args:
        gold: The treebank's trees.
        predicted: A parser's trees for the same sentences.

    >>> gold = rntn.parse_trees(["(2 (2 (2 a) (2 b)) (2 (2 c) (2 d)))"])
    >>> rntn.unlabelled_f1(gold, rntn.parse_trees(["(2 (2 a) (2 (2 b) (2 (2 c) (2 d))))"]))
    {'f1': 50.0, 'f1_count': 2}
    """
    wanted, found = _spans(gold), _spans(predicted)
    right = np.isin(wanted, found).sum()
    return {"f1": float(100 * right / max(len(wanted), 1)), "f1_count": len(wanted)}


def _spans(trees: Trees) -> np.ndarray:
    inner = ~trees.is_leaf
    inner[trees.roots] = False
    return trees.starts[inner].astype(np.int64) << 32 | trees.lengths[inner]
