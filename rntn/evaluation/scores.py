"""A model's predictions against gold labels: accuracies, baselines, classes and errors."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from rntn.storage import replacing
from rntn.tasks.accuracy import accuracies, accuracy_by_length, confusion_matrix, outcomes
from rntn.tasks.metrics import macro_f1, majority, mse, pearson, precision_recall_f1, spearman
from rntn.text.labels import is_scale
from rntn.text.spreadsheet import write_csv
from rntn.trees.trees import Trees


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `rntn.evaluate` finds.

    Percentages run from 0 to 100. The figures of each class and the errors are those of the
    labelled roots or, if no root has a label, of all labelled nodes.

    Attributes:
        source: `test`, `dev`, or the file's name.
        class_names: The classes that were scored; empty for real-valued scores.
        gold: The trees with their gold labels or targets.
        outputs: The probabilities, or the score, for each of `gold.scored`.
        task_metrics: What the model's own task measures; empty if classes were merged.
        seen: How many of the texts the model was trained on.
        merged_from: The model's classes, if they were merged into `class_names`.
        texts: The texts of a table's rows as they were written, by row id.

    >>> result = rntn.evaluate("bundled", rntn.parse_trees("(4 superb) (0 awful) (3 dull)"))
    >>> result.accuracies["binary_root"] == result.majority["binary_root"]
    True
    >>> result.errors[0]["text"]
    'dull'
    """

    source: str
    class_names: list[str]
    gold: Trees
    outputs: Float[np.ndarray, "scored outputs"]
    task_metrics: Mapping[str, float] = field(default_factory=dict)
    seen: int = 0
    merged_from: Sequence[str] = ()
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @cached_property
    def accuracies(self) -> dict[str, float]:
        """`fine_root`, `binary_all` and the like, each with its denominator as `<name>_count`."""
        scale = is_scale(self.class_names)
        return accuracies(self.gold, self.outputs, scale) if self.class_names else {}

    @cached_property
    def majority(self) -> dict[str, float]:
        """For each accuracy, that of always giving its commonest gold label."""
        if not self.class_names:
            return {}
        found = outcomes(self.gold, self.outputs, is_scale(self.class_names))
        # Of five classes, a binary accuracy looks only at which side of neutral a label is on.
        labels = self.gold.labels
        sides = labels // 3 if len(self.class_names) == 5 else labels
        return {
            name: majority((sides if name.startswith("binary") else labels)[counted])
            for name, (counted, _) in found.items()
            if counted.any()
        }

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The accuracies and `macro_f1`, or `pearson`, `spearman` and `mse`; and the task's own."""
        gold, predicted = self._answers
        if self.class_names:
            found = self.accuracies | {"macro_f1": macro_f1(gold, predicted)}
        else:
            found = {
                measure.__name__: measure(gold, predicted) for measure in (pearson, spearman, mse)
            }
        return found | dict(self.task_metrics)

    @property
    def mse_of_mean(self) -> float:
        """For scores: the `mse` of always giving the mean gold score."""
        return float(self._answers[0].var())

    @cached_property
    def by_class(self) -> dict[str, dict[str, float]]:
        """For each class: its `precision`, `recall`, `f1`, and the `count` of its gold labels."""
        if not (classes := len(self.class_names)):
            return {}
        rows = precision_recall_f1(*self._answers, classes).T.tolist()
        counts = np.bincount(self._answers[0], minlength=classes).tolist()
        return {
            name: dict(zip(("precision", "recall", "f1", "count"), (*row, count), strict=True))
            for name, row, count in zip(self.class_names, rows, counts, strict=True)
        }

    @cached_property
    def confusion(self) -> Int[np.ndarray, "gold predicted"]:
        """How many labelled nodes have each gold class and each predicted one."""
        if not self.class_names:
            return np.zeros((0, 0), int)
        return confusion_matrix(self.gold, self.outputs)

    @cached_property
    def by_length(self) -> dict[int, tuple[float, int]]:
        """For each phrase length: the percentage right, and the number of phrases."""
        return accuracy_by_length(self.gold, self.outputs) if self.class_names else {}

    @cached_property
    def errors(self) -> list[dict[str, Any]]:
        """The wrong answers, most confident first, ready for `pandas.DataFrame`.

        Each has its `row` (a table's id or line, or a tree's number), its `text`, the `gold` and
        `predicted` labels, and the `probability` of the latter. Scores have an `error` instead,
        and the largest comes first.
        """
        (gold, predicted), names = self._answers, self.class_names
        size = self.outputs.max(axis=1)[self._rows] if names else predicted - gold
        order = np.argsort(-np.abs(size), kind="stable")
        errors = []
        for at in order[(gold != predicted)[order]].tolist():
            answers = [names[x[at]] if names else float(x[at]) for x in (gold, predicted)]
            values = [*self._identify(self.gold.scored[self._rows[at]]), *answers, float(size[at])]
            errors.append(dict(zip(self._error_columns, values, strict=True)))
        return errors

    def write_errors(self, path: str | os.PathLike[str]) -> None:
        """Write `errors` as a CSV file.

        Args:
            path: The file to write.

        >>> rntn.evaluate("bundled", rntn.parse_trees("(4 dull)")).write_errors("errors.csv")
        >>> print(open("errors.csv", encoding="utf-8-sig").readline().strip())
        row,text,gold,predicted,probability
        """
        with (
            replacing(Path(path)) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            write_csv(file, self._error_columns, (list(each.values()) for each in self.errors))

    @cached_property
    def _rows(self) -> Int[np.ndarray, " answers"]:
        """The rows of `outputs` for the labelled roots, or else for all labelled nodes."""
        labelled = self.gold.is_labelled[self.gold.scored]
        roots = labelled & (self.gold.depths[self.gold.scored] == 0)
        return np.flatnonzero(roots if roots.any() else labelled)

    @cached_property
    def _answers(self) -> tuple[np.ndarray, np.ndarray]:
        """The gold and the predicted class or score for each of `_rows`."""
        nodes = self.gold.scored[self._rows]
        if self.class_names:
            return self.gold.labels[nodes], self.outputs.argmax(axis=1)[self._rows]
        return self.gold.feature("target")[nodes], self.outputs[self._rows, 0]

    @cached_property
    def _error_columns(self) -> list[str]:
        texts = ["text", "second_text"][: 1 + self.gold.has_pairs]
        return ["row", *texts, "gold", "predicted", "probability" if self.class_names else "error"]

    def _identify(self, node: int) -> Iterator[str]:
        """A node's row id, and then its text or its pair of texts."""
        gold = self.gold
        tree = int(gold.roots.searchsorted(node))
        row = gold.features["row"][gold.roots[tree]] if "row" in gold.features else ""
        yield row or str(tree + 1)
        if node == gold.roots[tree] and row in self.texts:
            yield from self.texts[row]
        else:
            parts = gold.children[:, node] if "second_text" in self._error_columns else [node]
            yield from (" ".join(gold.phrase(part)) for part in parts)

    def __repr__(self) -> str:
        shown = (f"{name}={x:.4g}" for name, x in self.metrics.items() if "_count" not in name)
        return f"Evaluation({self.source!r}, {', '.join(shown)})"
