"""Pairs of dependency trees as a word's parent and depth, which is how the peers take them."""

from typing import NamedTuple

import numpy as np

from rntn.trees.trees import Trees


class Sentences(NamedTuple):
    ids: np.ndarray
    parents: np.ndarray
    """Each word's head among all the words; -1 at a sentence's root."""
    depths: np.ndarray
    offsets: np.ndarray
    """Where each pair's words begin."""
    targets: np.ndarray
    """Each pair's distribution over the scores 1 to 5."""

    @classmethod
    def of(cls, pairs: Trees, word_ids: np.ndarray) -> "Sentences":
        nodes = pairs.word_nodes[pairs.positions]
        parents = pairs.head_words[pairs.parents[nodes]]
        depths, above = np.zeros(len(parents), int), parents
        while (above >= 0).any():
            depths, above = depths + (above >= 0), np.where(above >= 0, parents[above], -1)
        scores = pairs.feature("target")[pairs.roots, None]
        targets = np.maximum(1 - np.abs(scores - np.arange(1, 6)), 0).astype(np.float32)
        offsets = np.append(pairs.starts[pairs.roots], len(parents))
        return cls(word_ids, parents, depths, offsets, targets)
