"""Runs that differ only in seed or fold, taken together; and the tests between two such systems."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from rntn.evaluation import significance
from rntn.evaluation.probes import PROBES, probe_outcomes
from rntn.storage import digest
from rntn.tasks.accuracy import accuracies, outcomes
from rntn.trees.trees import Trees

Predictions = tuple[Trees, Float[np.ndarray, "nodes classes"]]


class Trial(Protocol):
    """What is read of a run. Linear baselines and ensembles offer the same."""

    @property
    def config(self) -> dict[str, Any]: ...

    @property
    def metrics(self) -> dict[str, Any]: ...

    def predictions(self, split: str) -> Predictions: ...


@dataclass(frozen=True)
class Predicted:
    """A trial that is nothing but its predictions."""

    splits: dict[str, Predictions]
    config: dict[str, Any]
    metrics: dict[str, Any]

    @classmethod
    def scored(
        cls, splits: dict[str, Predictions], config: Any, scale: bool = True, **metrics: Any
    ) -> "Predicted":
        figures = {split: accuracies(*each, scale) for split, each in splits.items()}
        return cls(splits, config, figures | metrics)

    def predictions(self, split: str) -> Predictions:
        return self.splits[split]


def flattened(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{"model": {"dim": 25}}` as `{"model.dim": 25}`. A list becomes a tuple, to be hashable."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict):
            flat |= flattened(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = tuple(map(str, value)) if isinstance(value, list) else value
    return flat


def is_repeat(key: str) -> bool:
    """Whether runs that differ only in this setting are repeats of one system."""
    return key.rpartition(".")[2] == "seed" or key == "split.fold"


def repeat_of(run: Trial) -> tuple[tuple[str, Any], ...]:
    return tuple(sorted(item for item in flattened(run.config).items() if is_repeat(item[0])))


class _Answers(NamedTuple):
    """One run's answers under one figure."""

    questions: str
    """Equal for runs that were asked about the same sentences."""
    right: Float[np.ndarray, " sentences"]
    cases: int


@dataclass(eq=False)
class System:
    name: str
    runs: Sequence[Trial]
    settings: dict[str, Any] = field(default_factory=dict)
    _answered: dict[tuple[str, bool], list[dict[str, _Answers]]] = field(
        default_factory=dict, init=False, repr=False
    )

    def scores(self, split: str, figure: str) -> list[float]:
        """A percentage for each run, or none if any run lacks this figure or probe."""
        if figure in PROBES:
            return [100 * float(a.right.sum()) / a.cases for a in self.answers(split, figure)]
        scores = [(run.metrics.get(split) or {}).get(figure) for run in self.runs]
        return [] if None in scores else [float(score or 0) for score in scores]

    def summary(self, split: str, figure: str) -> significance.Summary | None:
        return significance.summarise(scores) if (scores := self.scores(split, figure)) else None

    def answers(self, split: str, figure: str) -> list[_Answers]:
        key = split, figure in PROBES
        if key not in self._answered:
            self._answered[key] = [_answers(*run.predictions(split), key[1]) for run in self.runs]
        answered = self._answered[key]
        return [each[figure] for each in answered] if all(figure in e for e in answered) else []

    def ensemble(self) -> "System | None":
        """The mean of the runs' probabilities; None unless several share their held-out trees."""
        splits = {}
        for split in ("dev", "test") if self.runs[0].metrics.get("test") else ("dev",):
            trees, total = self.runs[0].predictions(split)
            for run in self.runs[1:]:
                others, probabilities = run.predictions(split)
                if others.content_hash != trees.content_hash:
                    break
                total = total + probabilities
            else:
                splits[split] = trees, total / len(self.runs)
        if len(self.runs) < 2 or not splits:
            return None
        scale = bool(self.scores("dev", "binary_all"))
        name = f"{self.name}, ensemble of {len(self.runs)}"
        return System(name, [Predicted.scored(splits, {}, scale)], self.settings)


def _answers(trees: Trees, probabilities: Any, probes: bool) -> dict[str, _Answers]:
    sentences = [" ".join(words) for words in trees.sentences()]
    found = {}
    for figure, marks in (probe_outcomes if probes else outcomes)(trees, probabilities).items():
        counts, right = (
            np.add.reduceat(nodes.astype(int), trees.offsets[:-1])
            for nodes in (marks[0], marks[0] & marks[1])
        )
        asked = np.flatnonzero(counts)
        questions = [
            [sentences[at] for at in asked],
            counts[asked].tolist(),
            probabilities.shape[1],
        ]
        if len(asked):
            # A binary question is the same for a model of two classes and one of five.
            questions = questions[:2] if figure.startswith("binary") else questions
            found[figure] = _Answers(digest(questions), right[asked], int(counts.sum()))
    return found


class Comparison(NamedTuple):
    """The first system's mean less the second's, and the p-value of each test that applies."""

    first: str
    second: str
    difference: float
    mcnemar: float
    wilcoxon: float | None
    welch: float | None

    @property
    def p(self) -> float:
        """Small only if neither the choice of sentences nor of seeds explains the difference."""
        return max(self.mcnemar, self.welch or 0)

    @property
    def significant(self) -> bool:
        return self.p < significance.ALPHA


def compare(pairs: Sequence[tuple[System, System]], split: str, figure: str) -> list[Comparison]:
    """Test those pairs that were scored on the same sentences, with Holm's correction over all."""
    made = [each for pair in pairs if (each := _compare(*pair, split, figure))]
    tests = ("mcnemar", "wilcoxon", "welch")
    corrected = [significance.holm([getattr(each, test) for each in made]) for test in tests]
    return [Comparison._make([*each[:3], *p]) for each, *p in zip(made, *corrected, strict=True)]


def _compare(first: System, second: System, split: str, figure: str) -> Comparison | None:
    if not (first.scores(split, figure) and second.scores(split, figure)):
        return None
    answers = [system.answers(split, figure) for system in (first, second)]
    shared = set.intersection(*({each.questions for each in runs} for runs in answers))
    if not shared:
        return None

    scores: list[dict[Any, float]] = []
    rights = []
    for system, answered in zip((first, second), answers, strict=True):
        by_questions = defaultdict(list)
        scores.append({})
        for run, each in zip(system.runs, answered, strict=True):
            if each.questions in shared:
                by_questions[each.questions].append(each.right)
                scores[-1][repeat_of(run), each.questions] = 100 * each.right.sum() / each.cases
        rights.append(np.concatenate([np.mean(by_questions[q], axis=0) for q in sorted(shared)]))

    a, b = (list(each.values()) for each in scores)
    paired = [(score, scores[1][key]) for key, score in scores[0].items() if key in scores[1]]
    return Comparison(
        first.name,
        second.name,
        float(np.mean(a) - np.mean(b)),
        significance.mcnemar(rights[0] - rights[1]),
        significance.wilcoxon(*zip(*paired, strict=True)) if len(paired) > 1 else None,
        significance.welch(a, b),
    )
