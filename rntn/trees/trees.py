"""Many binary trees as a few flat arrays."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

UNLABELLED = -1

FEATURES: dict[str, Any] = {
    # A real-valued score, or a distribution over the classes (one more axis).
    "target": np.float32("nan"),
    # Not a node of the input, but part of one: a node that binarising added, or a dependency
    # head that still lacks some of its dependents.
    "partial": False,
    # Which of the node's own words is its head, counted from 0. Only dependency trees have heads.
    "head": np.int32(-1),
    "category": "",
    # The node's relation to its parent.
    "relation": "",
    # At a leaf: its place in its sentence, in a dependency tree whose leaves are out of order.
    "position": np.int32(-1),
    # True at a root whose two children are the sentences of a pair.
    "pair": False,
    # At a root: the id of the table's row that the tree came from.
    "row": "",
    # At a root: if the tree is a phrase of another row's text, that text's hash.
    "whole": np.uint64(0),
}
"""What a node may carry besides its label, and the value that stands for none."""


@dataclass(frozen=True, eq=False)
class Trees:
    """Binary trees laid end to end, each with its nodes in post-order (so its root is last).

    In that order the number of words under each node fixes the whole shape: `(a (b c))` has the
    lengths 1, 1, 1, 2, 3. Wider nodes, dependency trees and pairs are stored in the same way, with
    features that tell what was given; `branches` and `word_nodes` show them as they were.

    Args:
        words: The leaves of all trees, left to right.
        lengths: The number of words under each node.
        labels: Each node's class, or -1 for none.
        offsets: The index of each tree's first node, and then the number of nodes.
        features: Any of `FEATURES`, each with a row for every node.

    >>> trees = rntn.parse_trees("(4 (2 a) (4 (3 real) (4 treat))) (0 awful)")
    >>> trees.lengths.tolist(), trees.labels[trees.roots].tolist()
    ([1, 1, 1, 2, 3, 1], [4, 0])
    """

    words: Sequence[str]
    """The leaves of all trees, left to right, as the user wrote them. See `positions`."""
    lengths: Int[np.ndarray, " nodes"]
    labels: Int[np.ndarray, " nodes"]
    offsets: Int[np.ndarray, " trees+1"]
    """Tree `i` is the nodes from `offsets[i]` up to `offsets[i + 1]`."""
    features: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Any of `FEATURES`, each with a row for every node. Strings are in arrays of objects."""

    @classmethod
    def concatenate(cls, parts: Iterable["Trees"]) -> "Trees":
        """All the trees of the parts, in order.

        >>> rntn.Trees.concatenate([rntn.parse_trees("(0 awful)"), rntn.parse_trees("(4 superb)")])
        Trees(2 trees, 2 words)
        """
        parts = list(parts)
        shapes = {name: each.shape[1:] for part in parts for name, each in part.features.items()}
        return cls(
            list(chain.from_iterable(part.words for part in parts)),
            np.concatenate([part.lengths for part in parts]),
            np.concatenate([part.labels for part in parts]),
            _offsets(np.concatenate([part.sizes for part in parts])),
            {
                name: np.concatenate([part.feature(name, shape) for part in parts])
                for name, shape in shapes.items()
            },
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Trees":
        """The inverse of `to_arrays`. Other arrays are ignored.

        >>> rntn.Trees.from_arrays(rntn.parse_trees("(4#JJ superb)").to_arrays()).words
        ['superb']
        """
        texts = json.loads(arrays["texts"].tobytes())
        features = {
            name: np.array(texts[name], object)[arrays[name]] if name in texts else arrays[name]
            for name in FEATURES
            if name in arrays
        }
        return cls(texts["words"], arrays["lengths"], arrays["labels"], arrays["offsets"], features)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Arrays of numbers alone, as safetensors stores them.

        >>> sorted(rntn.parse_trees("(4 superb)").to_arrays())
        ['labels', 'lengths', 'offsets', 'texts']
        """
        texts, features = {"words": list(self.words)}, dict(self.features)
        for name, values in sorted(self.features.items()):
            if values.dtype == object:
                ids: dict[str, int] = {}
                features[name] = np.array([ids.setdefault(x, len(ids)) for x in values], np.int32)
                texts[name] = list(ids)
        shape = {"lengths": self.lengths, "labels": self.labels, "offsets": self.offsets}
        return shape | features | {"texts": np.frombuffer(json.dumps(texts).encode(), np.uint8)}

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __repr__(self) -> str:
        return f"Trees({len(self)} trees, {len(self.words)} words)"

    @cached_property
    def sizes(self) -> Int[np.ndarray, " trees"]:
        """The number of nodes in each tree."""
        return np.diff(self.offsets)

    @cached_property
    def roots(self) -> Int[np.ndarray, " trees"]:
        """The index of each tree's root."""
        return self.offsets[1:] - 1

    @cached_property
    def is_leaf(self) -> Bool[np.ndarray, " nodes"]:
        """Whether each node is a single word."""
        return self.lengths == 1

    @cached_property
    def children(self) -> Int[np.ndarray, "2 nodes"]:
        """The left and the right child of each node; -1 at leaves."""
        right = np.arange(len(self.lengths)) - 1
        left = right - (2 * self.lengths[right] - 1)
        return np.where(self.is_leaf, -1, [left, right])

    @cached_property
    def starts(self) -> Int[np.ndarray, " nodes"]:
        """The index in `words` of each node's first word."""
        return np.cumsum(self.is_leaf) - self.lengths

    @cached_property
    def depths(self) -> Int[np.ndarray, " nodes"]:
        """The number of ancestors of each node."""
        nodes = np.arange(len(self.lengths))
        opened = np.bincount(nodes - 2 * (self.lengths - 1), minlength=len(nodes))
        return np.cumsum(opened) - nodes - 1

    @property
    def targets(self) -> Float[np.ndarray, "nodes *classes"] | None:
        """Real-valued scores or distributions, with NaN at nodes that have none."""
        return self.features.get("target")

    @cached_property
    def is_labelled(self) -> Bool[np.ndarray, " nodes"]:
        """Whether each node has a label or a target."""
        targets = self.feature("target").reshape(len(self.labels), -1)
        return (self.labels != UNLABELLED) | ~np.isnan(targets[:, 0])

    @cached_property
    def scored(self) -> Int[np.ndarray, " scored"]:
        """The nodes whose predictions a run keeps: the labelled ones, and every root."""
        return np.flatnonzero(self.is_labelled | (self.depths == 0))

    def feature(self, name: str, shape: tuple[int, ...] = ()) -> np.ndarray:
        """One of `FEATURES` for every node, also if these trees do not have it.

        Args:
            name: The feature.
            shape: The shape of one node's value, for a feature that these trees lack.

        >>> rntn.parse_trees("(NP (DT a) (3 treat))").feature("category").tolist()
        ['DT', '', 'NP']
        """
        if name in self.features:
            return self.features[name]
        none = FEATURES[name]
        return np.full((len(self.lengths), *shape), none, object if none == "" else None)

    @cached_property
    def content_hash(self) -> str:
        """The same for the same trees, however their file was laid out."""
        arrays = np.concatenate([self.lengths, self.labels, self.offsets]).astype("<i4")
        content = hashlib.sha256("\n".join(self.words).encode() + arrays.tobytes())
        for name in sorted(self.features.keys() - {"row", "whole"}):
            values = self.features[name]
            content.update(name.encode())
            content.update(
                "\n".join(values).encode() if values.dtype == object else values.tobytes()
            )
        return content.hexdigest()

    @property
    def has_pairs(self) -> bool:
        """Whether any tree is a pair of sentences."""
        return "pair" in self.features and bool(self.features["pair"].any())

    @cached_property
    def positions(self) -> Int[np.ndarray, " words"]:
        """Where each of `words` would be if all sentences were in their true order.

        That is its own index, except in a dependency tree whose arcs cross.
        """
        own = np.arange(len(self.words))
        if "position" not in self.features:
            return own
        given = self.features["position"][self.is_leaf]
        return np.where(given < 0, own, given + self.sentence_starts)

    @cached_property
    def head_words(self) -> Int[np.ndarray, " nodes"]:
        """The index in `words` of each node's head; -1 outside dependency trees."""
        heads = self.feature("head")
        return np.where(heads < 0, -1, self.starts + heads)

    @cached_property
    def word_nodes(self) -> Int[np.ndarray, " words"]:
        """Each word's node, in the true order of the words.

        That is its leaf or, in a dependency tree, the node of the word with all its dependents.
        """
        nodes = np.flatnonzero(self.is_leaf)
        whole = np.flatnonzero((self.head_words >= 0) & ~self.feature("partial"))
        nodes[self.head_words[whole]] = whole
        return nodes[np.argsort(self.positions)]

    @cached_property
    def parents(self) -> Int[np.ndarray, " nodes"]:
        """Each node's parent in the tree as it was given, which is never partial; -1 at roots."""
        parents = np.full(len(self.lengths), -1)
        inner = np.flatnonzero(~self.is_leaf)
        parents[self.children[:, inner]] = inner
        partial = np.append(self.feature("partial"), False)
        while len(moving := np.flatnonzero(partial[parents])):
            parents[moving] = parents[parents[moving]]
        return parents

    def branches(self) -> dict[int, list[int]]:
        """Each node of the trees as they were given, with its children from left to right.

        Partial nodes are left out. Children come before their parents. In a dependency tree, a
        node's children are its head word's dependents.

        >>> rntn.parse_trees("(4 (2 a) (3 real) (4 treat))").branches()
        {0: [], 1: [], 2: [], 4: [0, 1, 2]}
        """
        if "partial" not in self.features:  # For one sentence this is far quicker than NumPy.
            lengths = self.lengths.tolist()
            return {
                node: [node - 2 * lengths[node - 1], node - 1] if length > 1 else []
                for node, length in enumerate(lengths)
            }
        nodes = np.flatnonzero(~self.feature("partial"))
        branches: dict[int, list[int]] = {node: [] for node in nodes.tolist()}
        for node, parent in zip(branches, self.parents[nodes].tolist(), strict=True):
            if parent >= 0:
                branches[parent].append(node)
        return branches

    def phrase(self, node: int) -> Sequence[str]:
        """The words under a node, in their true order.

        >>> rntn.parse_trees("(4 (2 a) (4 (3 real) (4 treat)))").phrase(3)
        ['real', 'treat']
        """
        span = slice(self.starts[node], self.starts[node] + self.lengths[node])
        if "position" not in self.features:
            return self.words[span]
        return [self.words[span.start + at] for at in np.argsort(self.positions[span]).tolist()]

    def sentences(self) -> list[Sequence[str]]:
        """Each tree's words, in their true order. A pair gives both its sentences as one list.

        >>> rntn.parse_trees("(1 (2 not) (3 good)) (4 superb)").sentences()
        [['not', 'good'], ['superb']]
        """
        words = self.words
        if "position" in self.features:
            words = [words[at] for at in np.argsort(self.positions).tolist()]
        bounds = _offsets(self.lengths[self.roots]).tolist()
        return [words[start:stop] for start, stop in pairwise(bounds)]

    def select(self, indices: Int[np.ndarray, " chosen"] | Sequence[int]) -> "Trees":
        """The given trees, in the given order.

        >>> rntn.parse_trees("(0 awful) (2 film) (4 superb)").select([2, 0]).words
        ['superb', 'awful']
        """
        return self.subtrees(self.roots[np.asarray(indices, int)])

    def subtrees(self, nodes: Int[np.ndarray, " chosen"] | Sequence[int]) -> "Trees":
        """The given nodes, each as a tree of its own.

        >>> rntn.parse_trees("(4 (2 a) (4 (3 real) (4 treat)))").subtrees([3]).sentences()
        [['real', 'treat']]
        """
        roots = np.asarray(nodes, int)
        sizes = 2 * self.lengths[roots].astype(int) - 1
        kept = ranges(roots + 1 - sizes, sizes)
        leaves = self.starts[kept[self.is_leaf[kept]]]
        words = [self.words[leaf] for leaf in leaves.tolist()]
        features = {name: values[kept] for name, values in self.features.items()}
        trees = Trees(words, self.lengths[kept], self.labels[kept], _offsets(sizes), features)
        if "position" not in features:
            return trees
        order = np.lexsort([self.positions[leaves], np.repeat(range(len(roots)), sizes // 2 + 1)])
        return trees._with_positions(np.argsort(order))

    def with_nodes(
        self, places: Int[np.ndarray, " new"], lengths: Int[np.ndarray, " new"]
    ) -> "Trees":
        """These trees joined by new nodes, with no label and no features.

        Args:
            places: For each new node, the index of the node that it goes before.
            lengths: The number of words under each new node.

        >>> rntn.parse_trees("(2 not) (3 good)").with_nodes([2], [2]).sentences()
        [['not', 'good']]
        """
        joined = Trees(
            self.words,
            np.insert(self.lengths, places, lengths),
            np.insert(self.labels, places, UNLABELLED),
            self.offsets,
            {name: np.insert(x, places, FEATURES[name], 0) for name, x in self.features.items()},
        )
        return replace(joined, offsets=np.append(0, np.flatnonzero(joined.depths == 0) + 1))

    def _with_positions(self, positions: Int[np.ndarray, " words"]) -> "Trees":
        """These trees with the `position` feature that gives them these `positions`."""
        firsts = self.sentence_starts
        moved = np.isin(firsts, firsts[positions != np.arange(len(positions))])
        feature = np.full(len(self.lengths), FEATURES["position"])
        feature[self.is_leaf] = np.where(moved, positions - firsts, -1)
        return self.with_features(position=feature)

    @cached_property
    def sentence_starts(self) -> Int[np.ndarray, " words"]:
        """For each word of a dependency tree, the index in `words` where that tree starts.

        A pair, or a text of joined sentences, holds several dependency trees.
        """
        tops = self.children[:, ~self.is_leaf & (self.head_words < 0)].ravel()
        firsts = np.unique(self.starts[np.concatenate([self.roots, tops])])
        return np.repeat(firsts, np.diff(firsts, append=len(self.words)))

    def without_empty_features(self) -> "Trees":
        """These trees without the features that no node has.

        >>> trees = rntn.parse_trees("(4 superb)").with_features(pair=np.array([False]))
        >>> trees.without_empty_features().features
        {}
        """
        kept = {
            name: values
            for name, values in self.features.items()
            if (~np.isnan(values) if name == "target" else values != FEATURES[name]).any()
        }
        return replace(self, features=kept)

    def with_labels(self, labels: Int[np.ndarray, " nodes"]) -> "Trees":
        """These trees with other labels.

        >>> rntn.format_trees(rntn.parse_trees("(ADJP (RB not) (JJ good))").with_labels([2, 3, 1]))
        ['(1#ADJP (2#RB not) (3#JJ good))']
        """
        return replace(self, labels=np.asarray(labels, np.int32))

    def with_features(self, **features: np.ndarray) -> "Trees":
        """These trees with more features, each an array with a row for every node.

        >>> rntn.parse_trees("(4 superb)").with_features(target=np.float32([0.5])).targets.tolist()
        [0.5]
        """
        return replace(self, features={**self.features, **features})

    def with_root_feature(self, name: str, values: np.ndarray | Sequence[Any]) -> "Trees":
        """These trees with one value of a feature for each root. Other nodes keep theirs.

        >>> rntn.parse_trees("(1 (2 not) (3 good))").with_root_feature("target", [0.2]).targets
        array([nan, nan, 0.2], dtype=float32)
        """
        feature = self.feature(name, np.shape(values[0])).copy()
        feature[self.roots] = values
        return self.with_features(**{name: feature})


def ranges(starts: Int[np.ndarray, " n"], sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " sum"]:
    """`arange(start, start + size)` for each pair, end to end."""
    bounds = _offsets(sizes)
    return np.repeat(starts - bounds[:-1], sizes) + np.arange(bounds[-1])


def _offsets(sizes: Int[np.ndarray, " n"]) -> Int[np.ndarray, " n+1"]:
    return np.concatenate([[0], np.cumsum(sizes)]).astype(np.int64)
