"""Whether the difference between two systems would last with other examples, seeds and folds."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from rntn.evaluation import significance
from rntn.reports.answers import ACCURACIES, Answers
from rntn.reports.origins import edited
from rntn.reports.systems import System
from rntn.reports.trials import folds_of, held_out_ratio, repeat_of

TESTS = ("mcnemar", "bootstrap", "wilcoxon", "welch", "corrected_t")
ONE_SEED = "one seed of a random method decides nothing"


class Comparison(NamedTuple):
    """The first system's mean less the second's, and the p-value of each test that applies."""

    first: str
    second: str
    difference: float
    ahead: bool
    """Whether the first is the better, given the direction of the metric."""
    one_seed: bool
    """Whether a side has a single run of a random method, so that its spread is unknown."""
    mcnemar: float | None = None
    bootstrap: float | None = None
    wilcoxon: float | None = None
    welch: float | None = None
    corrected_t: float | None = None

    @property
    def p(self) -> float | None:
        """Small only if neither the examples nor the seeds or folds explain the difference."""
        tests = self.mcnemar, self.bootstrap, self.welch, self.corrected_t
        return None if self.one_seed else max((p for p in tests if p is not None), default=None)

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < significance.ALPHA

    @property
    def runs_alone(self) -> bool:
        """Whether the metric allowed no test over examples."""
        return self.mcnemar is None and self.bootstrap is None

    @property
    def verdict(self) -> str:
        if self.p is None:
            return "undecided: one seed" if self.one_seed else "undecided: no test"
        return "significant" if self.significant else "not significant"


class _Result(NamedTuple):
    seeds: Any
    score: float
    answers: Answers | None
    trees: str | None


_Fold = tuple[list[_Result], list[_Result]]


def compare(
    pairs: Sequence[tuple[System, System]], split: str, metric: str, unseen: int = 0
) -> list[Comparison]:
    """Test each pair, with Holm's correction over them all and over `unseen` others.

    A pair is left out if its systems were scored on different examples, or if the data or the
    code was edited between them.
    """
    made = [each for pair in pairs if (each := _compare(*pair, split, metric))]
    corrected = {
        test: significance.holm([getattr(each, test) for each in made], unseen) for test in TESTS
    }
    return [
        each._replace(**{test: corrected[test][at] for test in TESTS})  # type: ignore[arg-type]
        for at, each in enumerate(made)
    ]


def _compare(first: System, second: System, split: str, metric: str) -> Comparison | None:
    if edited(first.origins, second.origins):
        return None
    if not (folds := _shared_folds(first, second, split, metric)):
        return None
    means = np.array([[np.mean([run.score for run in side]) for side in fold] for fold in folds])
    difference = float(np.mean(means[:, 0] - means[:, 1]))
    tests: dict[str, Any] = _over_examples(folds, metric, difference)
    one_seed = False
    if len(folds) > 1:
        held_out = max(held_out_ratio(system.runs[0]) for system in (first, second))
        tests["corrected_t"] = significance.corrected_t(list(means[:, 0] - means[:, 1]), held_out)
        paired = means.tolist()
    else:
        sides = zip((first, second), folds[0], strict=True)
        one_seed = any(system.is_random and len(runs) == 1 for system, runs in sides)
        if not one_seed:
            tests["welch"] = significance.welch(*([r.score for r in side] for side in folds[0]))
        theirs = {run.seeds: run.score for run in folds[0][1]}
        paired = [[run.score, theirs[run.seeds]] for run in folds[0][0] if run.seeds in theirs]
    if len(paired) > 1:
        tests["wilcoxon"] = significance.wilcoxon(*zip(*paired, strict=True))
    ahead = first.sign(metric) * difference > 0
    return Comparison(first.name, second.name, difference, ahead, one_seed, **tests)


def _shared_folds(first: System, second: System, split: str, metric: str) -> list[_Fold]:
    """Both systems' runs in each fold on which they were asked the same questions."""
    if not (first.scores(split, metric) and second.scores(split, metric)):
        return []
    names = iter(folds_of([*first.runs, *second.runs]))
    folds: dict[Any, _Fold] = defaultdict(lambda: ([], []))
    for side, system in enumerate((first, second)):
        answers = chain(system.answers(split, metric), repeat(None))
        scores, repeats = system.scores(split, metric), map(repeat_of, system.runs)
        for result in map(_Result, repeats, scores, answers, system.hashes(split), strict=False):
            folds[next(names)][side].append(result)
    return [(a, b) for a, b in folds.values() if a and b and all(_alike(a[0], r) for r in a + b)]


def _alike(one: _Result, other: _Result) -> bool:
    if one.answers and other.answers:
        return one.answers.same_questions(other.answers)
    return one.trees == other.trees


def _over_examples(folds: Sequence[_Fold], metric: str, difference: float) -> dict[str, float]:
    """Folds that share a test set are averaged. Folds with their own dev sets add examples."""
    by_examples, sentences = defaultdict(list), {}
    for fold in folds:
        first, second = ([run.answers for run in side if run.answers] for side in fold)
        if not (first and second):
            return {}
        a, b = (np.mean([each.values for each in side], axis=0) for side in (first, second))
        by_examples[key := (first[0].gold, first[0].texts.tobytes())].append(a - b)
        sentences[key] = len(first[0].texts)
    differences = [np.mean(each, axis=0) for each in by_examples.values()]
    if metric in ACCURACIES:
        return {"mcnemar": significance.mcnemar(np.concatenate(differences))}
    resampled = np.mean(differences, axis=0)
    return {"bootstrap": significance.bootstrap(difference, resampled, sum(sentences.values()))}
