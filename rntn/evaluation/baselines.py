"""Naive Bayes, a linear SVM and logistic regression on bags of features."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from annotated_types import Ge
from jaxtyping import Bool, Float, Int
from scipy import sparse, special
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

from rntn.errors import InputError
from rntn.evaluation.features import Features
from rntn.tasks.accuracy import accuracies
from rntn.text.labels import is_scale
from rntn.trees.trees import UNLABELLED, Trees

# For each classifier, the setting that regularises it and the values that are tried on dev.
_GRIDS: dict[str, tuple[Any, str, tuple[float, ...]]] = {
    "nb": (MultinomialNB(), "alpha", (0.1, 0.3, 1.0, 3.0, 10.0)),
    # The dual solver takes ten times as long once phrases are weighted by their counts.
    "svm": (LinearSVC(dual=False, tol=1e-3), "C", (0.03, 0.1, 0.3)),
    "logistic": (LogisticRegression(max_iter=1000), "alpha", (30.0, 10.0, 3.0, 1.0)),
}


@dataclass(frozen=True)
class Baseline(Features):
    classifier: Literal["nb", "svm", "logistic"] = "nb"
    selection: Literal["none", "chi2", "mutual_information"] = "none"
    """How features are ranked, on the training examples alone, before the first `keep` are kept."""
    keep: Annotated[int, Ge(1)] = 5000


class Fitted(NamedTuple):
    """A baseline's probabilities for every node of the held-out splits."""

    probabilities: dict[str, Float[np.ndarray, "nodes classes"]]
    chosen: dict[str, Any]
    """What was picked on dev, and the number of features."""


# The work is sparse: BLAS threads only wait for each other, tenfold on a busy machine.
@threadpool_limits.wrap(limits=1)
def fit_baseline(
    baseline: Baseline, splits: dict[str, Trees], class_names: Sequence[str]
) -> Fitted:
    """Train on `splits["train"]`, keeping the best candidate on dev for roots, and for all nodes.

    Candidates differ in regularisation, and in whether they learn from the sentences, from every
    labelled node, or from each distinct phrase once. Most nodes are neutral and few sentences are,
    so one candidate would be a weak baseline for one or the other. Unlabelled nodes get equal
    probabilities.
    """
    classes, scale = len(class_names), is_scale(class_names)
    vectorizer = DictVectorizer()
    train = _Phrases.of(splits["train"], baseline, vectorizer.fit_transform)
    held_out = {
        name: _Phrases.of(trees, baseline, vectorizer.transform)
        for name, trees in splits.items()
        if name != "train"
    }
    estimator, setting, values = _GRIDS[baseline.classifier]
    candidates = []
    for examples, (x, y, weights) in train.examples().items():
        columns = selected_features(baseline, x, y)
        for value in values:
            model = clone(estimator).set_params(**{setting: value})
            model.fit(x[:, columns], y, sample_weight=weights)
            dev = accuracies(splits["dev"], held_out["dev"].predict(model, columns, classes), scale)
            chosen = {"examples": examples, setting: value, "features": len(columns)}
            candidates.append(_Candidate(model, columns, chosen, dev))

    root, every = (
        max(candidates, key=lambda c: c.dev.get(f"fine_{s}", 0) + c.dev.get(f"binary_{s}", 0))
        for s in ("root", "all")
    )
    probabilities = {
        name: np.where(
            (phrases.trees.depths == 0)[:, None],
            phrases.predict(root.model, root.columns, classes),
            phrases.predict(every.model, every.columns, classes),
        )
        for name, phrases in held_out.items()
    }
    differing = {f"below_root.{k}": v for k, v in every.chosen.items() if v != root.chosen[k]}
    return Fitted(probabilities, root.chosen | differing)


class _Candidate(NamedTuple):
    model: Any
    columns: Int[np.ndarray, " kept"]
    chosen: dict[str, Any]
    dev: dict[str, float]


def selected_features(
    baseline: Baseline, x: sparse.csr_array, y: Int[np.ndarray, " examples"]
) -> Int[np.ndarray, " kept"]:
    """The columns that occur in `x`; the best `baseline.keep` of them, if it selects."""
    seen = np.unique(x.indices[x.data != 0])
    if baseline.selection == "none":
        return seen
    x = x[:, seen]
    scores = chi2(x, y)[0] if baseline.selection == "chi2" else mutual_information(x, y)
    return np.sort(seen[np.argsort(-scores, kind="stable")[: baseline.keep]])


def mutual_information(
    x: sparse.csr_array, y: Int[np.ndarray, " examples"]
) -> Float[np.ndarray, " features"]:
    """Between each feature's presence and the class. scikit-learn's loops over the features."""
    in_class = (y[:, None] == np.unique(y)) / len(y)
    prior, present = in_class.sum(0), (x != 0).T @ in_class
    joint = np.stack([present, np.maximum(prior - present, 0)])
    return special.rel_entr(joint, joint.sum(2, keepdims=True) * prior).sum((0, 2))


class _Examples(NamedTuple):
    x: sparse.csr_array
    y: Int[np.ndarray, " examples"]
    weights: Int[np.ndarray, " examples"]


@dataclass(frozen=True)
class _Phrases:
    """The features of each distinct labelled phrase, and the row of each labelled node."""

    trees: Trees
    matrix: sparse.csr_array
    rows: Int[np.ndarray, " nodes"]

    @classmethod
    def of(cls, trees: Trees, features: Features, vectorize: Any) -> "_Phrases":
        nodes = np.flatnonzero(trees.labels != UNLABELLED)
        spans = zip(trees.starts[nodes].tolist(), trees.lengths[nodes].tolist(), strict=True)
        words = tuple(trees.words)
        distinct: dict[tuple[str, ...], int] = {}
        rows = np.full(len(trees.labels), -1)
        rows[nodes] = [distinct.setdefault(words[at : at + n], len(distinct)) for at, n in spans]
        matrix = sparse.csr_array(vectorize(map(features.of, distinct)))
        # liblinear takes only 32-bit indices.
        matrix.indices, matrix.indptr = (
            a.astype(np.int32) for a in (matrix.indices, matrix.indptr)
        )
        return cls(trees, matrix, rows)

    def examples(self) -> dict[str, _Examples]:
        """The ways to make a training set of these trees."""

        def distinct(nodes: Bool[np.ndarray, " nodes"]) -> _Examples:
            pairs = [self.rows[nodes], self.trees.labels[nodes]]
            (rows, labels), counts = np.unique(pairs, axis=1, return_counts=True)
            return _Examples(self.matrix[rows], labels, counts)

        labelled, is_root = self.rows >= 0, self.trees.depths == 0
        choices = {"sentences": distinct(labelled & is_root)}
        if (labelled & ~is_root).any():
            nodes = choices["nodes"] = distinct(labelled)
            choices["phrases"] = nodes._replace(weights=np.ones_like(nodes.weights))
        if not (found := {name: e for name, e in choices.items() if len(np.unique(e.y)) > 1}):
            raise InputError("a linear baseline needs training examples of two or more classes")
        return found

    def predict(
        self, model: Any, columns: Int[np.ndarray, " kept"], classes: int
    ) -> Float[np.ndarray, "nodes classes"]:
        x = self.matrix[:, columns]
        table = np.zeros((x.shape[0] + 1, classes), np.float32)
        table[-1] = 1 / classes
        if hasattr(model, "predict_proba"):
            table[:-1, model.classes_] = model.predict_proba(x)
        else:  # An SVM has only margins; for two classes, one.
            margins = model.decision_function(x)
            margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
            table[:-1, model.classes_] = special.softmax(margins, axis=1)
        return table[self.rows]
