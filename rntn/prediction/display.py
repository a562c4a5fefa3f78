"""Predictions that draw themselves in a terminal and in a notebook."""

from rntn.prediction.page import fragment, page
from rntn.prediction.result import LabelledTree
from rntn.prediction.terminal import as_text

_SHOWN_IN_A_NOTEBOOK = 20


class Prediction(LabelledTree):
    """What a model says of one sentence, text or pair, and of each of its phrases.

    `phrases`, `phrase_probabilities`, `phrase_scores` and `vectors` have an entry for each node of
    the tree as it was given, children first, so the whole comes last. A pair has only that one.

    Attributes:
        text: The text as written. A tab separates the two texts of a pair.
        line: The line of the input, counted from 1.
        tree: One tree, with the predicted labels, or with the predicted scores as its targets.
        outputs: The probabilities, or the score, at every node of the binary form of `tree`.
        unknown: For the same nodes: true at a word for which the model has no vector.
        model: The model that made the prediction.
        merged_names: The classes, if they were merged from the model's.

    >>> [result] = rntn.predict("Not good.")
    >>> result.label_name, result.phrases
    ('negative', ['Not', 'good', 'Not good', '.', 'Not good .'])
    """

    def __str__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return Predictions([self])._repr_html_()


class Predictions(list[Prediction]):
    """A list that draws itself in a notebook."""

    def to_html(self) -> str:
        """A self-contained page."""
        return "".join(page(self))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self))

    def _repr_html_(self) -> str:
        left_out = len(self) - _SHOWN_IN_A_NOTEBOOK
        note = f"<p>… and {left_out:,} more</p>" if left_out > 0 else ""
        return "".join(fragment(self[:_SHOWN_IN_A_NOTEBOOK])) + note
