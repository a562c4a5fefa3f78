"""A sentence with the sentiment of each of its phrases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Bool, Float, Int

from rntn.errors import InputError
from rntn.trees.ptb import format_trees
from rntn.trees.trees import Trees

if TYPE_CHECKING:
    import nltk

    from rntn.models.ensemble import AnyModel


@dataclass(frozen=True, eq=False)
class LabelledTree:
    """The content of a `Prediction`, which is all that the code that draws one needs."""

    text: str
    line: int
    tree: Trees
    outputs: Float[np.ndarray, "nodes outputs"]
    unknown: Bool[np.ndarray, " nodes"]
    model: "AnyModel"
    merged_names: Sequence[str] = ()

    @property
    def class_names(self) -> Sequence[str]:
        """The name of each class; empty if the model predicts scores."""
        return self.merged_names or self.model.class_names

    @property
    def label(self) -> int:
        """The index of the most probable class."""
        self._expect(classes=True)
        return int(self.tree.labels[-1])

    @property
    def label_name(self) -> str:
        """The name of the most probable class."""
        return self.class_names[self.label]

    @property
    def probabilities(self) -> Float[np.ndarray, " classes"]:
        """The probability of each class."""
        self._expect(classes=True)
        return self.outputs[-1]

    @property
    def score(self) -> float:
        """The real number that a regressor predicts."""
        return float(self.phrase_scores[-1])

    @cached_property
    def nodes(self) -> Int[np.ndarray, " phrases"]:
        """Which node of `tree` each phrase is."""
        tree = self.tree
        return tree.roots if tree.has_pairs else np.flatnonzero(~tree.feature("partial"))

    @cached_property
    def phrases(self) -> list[str]:
        """The words of each phrase, with spaces between them."""
        return [" ".join(self.tree.phrase(node)) for node in self.nodes.tolist()]

    @cached_property
    def phrase_probabilities(self) -> Float[np.ndarray, "phrases classes"]:
        """The probability of each class for each phrase."""
        self._expect(classes=True)
        return self.outputs[self.nodes]

    @cached_property
    def phrase_scores(self) -> Float[np.ndarray, " phrases"]:
        """The real number that a regressor predicts for each phrase."""
        self._expect(classes=False)
        return self.outputs[self.nodes, 0]

    @cached_property
    def vectors(self) -> Float[np.ndarray, "phrases dim"]:
        """The model's vector for each phrase."""
        return self.model.vectors(self.tree)[self.nodes]

    @property
    def verdict(self) -> str:
        """The label with its probability, or the score, as text."""
        if not self.class_names:
            return f"{self.score:.3g}"
        return f"{self.label_name}, {self.probabilities.max():.0%}"

    def to_ptb(self) -> str:
        """The tree as Penn Treebank brackets, with the predicted labels or scores.

        >>> rntn.predict("(S (A good) (B fun) (C film))", trees=True, classes=2)[0].to_ptb()
        '(1#S (1#A good) (1#B fun) (1#C film))'
        """
        return format_trees(self.tree)[0]

    def to_nltk(self) -> "nltk.Tree":
        """The tree that NLTK reads from `to_ptb`: labels are strings and brackets are escaped.

        >>> rntn.predict("Good fun.")[0].to_nltk().leaves()
        ['Good', 'fun', '.']
        """
        from nltk import Tree

        # `Tree.fromstring` refuses deep trees, and cuts a word at a no-break space.
        stack: list[Any] = [[]]
        for token in self.to_ptb().split(" "):
            if token.startswith("("):
                stack[-1].append(node := Tree(token[1:], []))
                stack.append(node)
            else:
                stack[-1].append(word := token.rstrip(")"))
                del stack[len(stack) - (len(token) - len(word)) :]
        return stack[0][0]

    def _expect(self, classes: bool) -> None:
        if classes != bool(self.class_names):
            instead = "classes: read .label_name" if self.class_names else "scores: read .score"
            raise InputError(f"this model predicts {instead}")

    def __repr__(self) -> str:
        return f"Prediction({self.text!r}, {self.verdict})"
