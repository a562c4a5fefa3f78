"""A sentence with the sentiment of each of its phrases."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Bool, Float

from rntn.trees.ptb import format_trees
from rntn.trees.trees import Trees

if TYPE_CHECKING:
    import nltk

    from rntn.models.model import Model

_SHOWN_IN_A_NOTEBOOK = 20


@dataclass(frozen=True, eq=False)
class Prediction:
    """Whatever is given for each phrase is in post-order, so the whole sentence comes last."""

    text: str
    line: int
    """The line of the input, counted from 1."""
    tree: Trees
    """One tree, with the predicted labels."""
    phrase_probabilities: Float[np.ndarray, "phrases classes"]
    unknown: Bool[np.ndarray, " phrases"]
    """True at single words for which the model has no vector."""
    model: "Model"

    @property
    def class_names(self) -> Sequence[str]:
        return self.model.class_names

    @property
    def label(self) -> int:
        return int(self.tree.labels[-1])

    @property
    def label_name(self) -> str:
        return self.class_names[self.label]

    @property
    def probabilities(self) -> Float[np.ndarray, " classes"]:
        return self.phrase_probabilities[-1]

    @cached_property
    def phrases(self) -> list[str]:
        words = self.tree.words
        spans = zip(self.tree.starts.tolist(), self.tree.lengths.tolist(), strict=True)
        return [" ".join(words[start : start + length]) for start, length in spans]

    @cached_property
    def vectors(self) -> Float[np.ndarray, "phrases dim"]:
        return self.model.vectors(self.tree)

    def to_ptb(self) -> str:
        return format_trees(self.tree)[0]

    def to_nltk(self) -> "nltk.Tree":
        """Labels are strings and brackets are escaped, as when NLTK reads the treebank."""
        from nltk import Tree

        words = iter(self.tree.words)
        stack: list[Any] = []
        for length, label in zip(self.tree.lengths, self.tree.labels, strict=True):
            if length == 1:
                word = next(words).replace("(", "-LRB-").replace(")", "-RRB-")
                stack.append(Tree(str(label), [word]))
            else:
                stack[-2:] = [Tree(str(label), stack[-2:])]
        return stack[0]

    def __repr__(self) -> str:
        return f"Prediction({self.text!r}, {self.label_name}, {self.probabilities.max():.0%})"

    def __str__(self) -> str:
        from rntn.prediction.terminal import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        return Predictions([self])._repr_html_()


class Predictions(list[Prediction]):
    """A list that draws itself in a notebook."""

    def to_html(self) -> str:
        """A self-contained page."""
        from rntn.prediction.page import page

        return "".join(page(self))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def _repr_html_(self) -> str:
        from rntn.prediction.page import fragment

        left_out = len(self) - _SHOWN_IN_A_NOTEBOOK
        note = f"<p>… and {left_out:,} more</p>" if left_out > 0 else ""
        return "".join(fragment(self[:_SHOWN_IN_A_NOTEBOOK])) + note
