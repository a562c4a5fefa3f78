"""Runs that differ only in seed or fold, taken together."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from rntn.evaluation import significance
from rntn.evaluation.probes import PROBES
from rntn.reports.answers import Answers, agrees, answers, recomputed
from rntn.reports.origins import Origins
from rntn.reports.trials import Predicted, Settings, Trial, folds_of, held_out_ratio, repeat_of
from rntn.tasks.accuracy import FIGURES
from rntn.tasks.metrics import LOWER_IS_BETTER

SPLITS = ("dev", "test")


@dataclass(eq=False)
class System:
    """One method on one version of the data and the code, with its runs."""

    name: str
    runs: Sequence[Trial]
    settings: Settings = field(default_factory=dict)
    origins: Origins = field(default_factory=dict)
    label: str = ""
    """What tables call it: its name, unless names are too long."""
    _answered: dict[tuple[str, str], list[Answers]] = field(
        default_factory=dict, init=False, repr=False
    )

    def __post_init__(self) -> None:
        self.label = self.label or self.name

    @cached_property
    def is_random(self) -> bool:
        """Whether another seed would give other scores. A linear baseline has no seed."""
        return any(key.endswith("seed") for key, _ in repeat_of(self.runs[0]))

    @cached_property
    def metrics(self) -> list[str]:
        """The names of its task's metrics."""
        names = [name for split in SPLITS for name in self.runs[0].metrics.get(split) or ()]
        return [
            name
            for name in dict.fromkeys([*FIGURES, *names])
            if not name.endswith("_count") and name not in ("mean", "majority")
            if any(self.scores(split, name) for split in SPLITS)
        ]

    @cached_property
    def dev_sets(self) -> frozenset[str | None]:
        return frozenset(self.hashes("dev"))

    def hashes(self, split: str) -> list[str | None]:
        """The content hash of each run's trees."""
        return [run.metrics.get("data", {}).get(split) for run in self.runs]

    def sign(self, metric: str) -> int:
        """1 if higher is better, and -1 if lower is."""
        return -1 if metric in self.runs[0].metrics.get("lower_is_better", LOWER_IS_BETTER) else 1

    def scores(self, split: str, metric: str) -> list[float]:
        """A score for each run, or none if any run lacks this metric or probe."""
        if metric in PROBES:
            return [100 * float(a.values.sum()) / a.cases for a in self.answers(split, metric)]
        scores: list[Any] = [(run.metrics.get(split) or {}).get(metric) for run in self.runs]
        usable = all(isinstance(score, int | float) and math.isfinite(score) for score in scores)
        return list(map(float, scores)) if usable else []

    def summary(self, split: str, metric: str) -> significance.Summary | None:
        """Over seeds; or, if there are several folds, over the mean of each fold's seeds."""
        if not (scores := self.scores(split, metric)):
            return None
        by_fold = defaultdict(list)
        for fold, score in zip(folds_of(self.runs), scores, strict=True):
            by_fold[fold].append(score)
        if len(by_fold) == 1:
            return significance.summarise(scores)
        means = [float(np.mean(each)) for each in by_fold.values()]
        return significance.summarise(means, held_out_ratio(self.runs[0]))

    def answers(self, split: str, metric: str) -> list[Answers]:
        """Each run's answers, or none if the metric cannot be computed from the predictions."""
        if (split, metric) not in self._answered:
            found = [
                answers(*run.scored(split), metric, run.metrics[split].get(metric))
                for run in self.runs
                if run.metrics.get(split)
            ]
            complete = len(found) == len(self.runs) and all(found)
            self._answered[split, metric] = list(filter(None, found)) if complete else []
        return self._answered[split, metric]

    def ensemble(self) -> "System | None":
        """The mean of the runs' predictions; None unless several share their held-out trees.

        It has the metrics that follow from predictions, and is None if the task has no such metric.
        """
        splits = {}
        for split in filter(self.runs[0].metrics.get, SPLITS if len(self.runs) > 1 else ()):
            trees, total = self.runs[0].scored(split)
            for run in self.runs[1:]:
                others, rows = run.scored(split)
                if others.content_hash != trees.content_hash:
                    break
                total = total + rows.astype(float)
            else:
                splits[split] = trees, total / len(self.runs)
        if not splits:
            return None
        # An ensemble of other seeds would score otherwise, so it is as random as its members.
        config = {"ensemble": {"seed": [run.config.get("seed") for run in self.runs]}}
        trial = Predicted.of(splits, config, scale := "binary_all" in self.metrics)
        for split in splits:
            stored = self.runs[0].metrics[split]
            for metric, score in recomputed(*self.runs[0].scored(split), scale).items():
                if not agrees(score, stored.get(metric)):
                    del trial.metrics[split][metric]
        name = f"{self.name}, ensemble of {len(self.runs)}"
        ensemble = System(name, [trial], self.settings, self.origins)
        return ensemble if ensemble.metrics else None
