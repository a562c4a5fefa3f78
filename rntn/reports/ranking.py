"""The systems of one task: which is best on dev, and whether its lead is real."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

from rntn.errors import InputError
from rntn.reports import cells
from rntn.reports.comparisons import ONE_SEED, Comparison, compare
from rntn.reports.origins import edited
from rntn.reports.systems import System

log = logging.getLogger(__name__)

MAX_ALL_PAIRS = 10
"""With more systems than this, only the best is compared with each of the others."""


@dataclass(frozen=True)
class Ranking:
    systems: list[System]
    ranked_by: str
    """The dev metric that picks the best."""
    metric: str
    """The metric on which systems are compared."""

    @cached_property
    def split(self) -> str:
        """Where systems are compared: on test, unless some have no test scores."""
        return "test" if all(s.scores("test", self.metric) for s in self.systems) else "dev"

    @cached_property
    def ranked(self) -> list[System]:
        return sorted(self.systems, key=lambda each: -self.merit(each, "dev", self.ranked_by))

    @cached_property
    def rivals(self) -> list[list[System]]:
        """Groups of systems with the same dev sets and no edit between them, best first.

        A composer that was not edited is a rival of both versions of one that was.
        """
        groups: list[list[System]] = []
        placed: set[System] = set()
        for system in self.ranked:
            if system not in placed:
                origins, group = dict(system.origins), []
                for other in self.ranked:
                    if other.dev_sets == system.dev_sets and not edited(other.origins, origins):
                        origins |= other.origins
                        group.append(other)
                groups.append(group)
                placed.update(group)
        return groups

    @cached_property
    def comparisons(self) -> list[Comparison]:
        pairs, unseen = list(combinations(self.ranked[: MAX_ALL_PAIRS + 1], 2)), 0
        if len(self.systems) > MAX_ALL_PAIRS:
            pairs = list(dict.fromkeys((best, s) for best, *rest in self.rivals for s in rest))
            if self.split == "dev":  # The same scores picked the best, so every pair was in play.
                unseen = sum(comb(len(group) - 1, 2) for group in self.rivals)
        readable = set(filter(self._is_readable, {system for pair in pairs for system in pair}))
        return compare(
            [p for p in pairs if readable.issuperset(p)], self.split, self.metric, unseen
        )

    @staticmethod
    def merit(system: System, split: str, metric: str) -> float:
        """The mean score, negated if lower is better."""
        summary = system.summary(split, metric)
        return system.sign(metric) * summary.mean if summary else -float("inf")

    def verdict(self, rivals: Sequence[System]) -> str:
        """One sentence that names the best of some rivals, and says whether its lead is real."""
        best, *others = rivals
        places = cells.decimals(self.ranked_by, self.systems)
        score = cells.score_text(best.summary("dev", self.ranked_by), places)
        if not others:
            return f"{best.label} has a dev {cells.title(self.ranked_by)} of {score}."
        tied = len({self.merit(each, "dev", self.ranked_by) for each in rivals[:2]}) == 1
        place = "ties for best" if tied else "is best"
        opening = f"{best.label} {place} by dev {cells.title(self.ranked_by)} ({score})"
        tests = {each.second: each for each in self.comparisons if each.first == best.name}
        beaten = {name for name, each in tests.items() if each.significant and each.ahead}
        rival = next((other for other in others if other.name not in beaten), others[0])
        if (test := tests.get(rival.name)) is None:
            return f"{opening}, but it could not be tested against {rival.label}."
        places = cells.decimals(self.metric, self.systems)
        gap = f"{test.difference:+.{places}f} in {self.split} {cells.title(self.metric)}"
        if test.one_seed:
            return f"{opening}, but {ONE_SEED}: its {gap} against {rival.label} needs more seeds."
        evidence = f"({gap}, {cells.evidence_text(test)})"
        if rival.name in beaten and len(others) > 1:
            margin = f"{gap} against {rival.label}, {cells.evidence_text(test)}"
            return f"{opening}, and its lead over every other system is real ({margin})."
        if rival.name in beaten:
            return f"{opening}, and its lead over {rival.label} is real {evidence}."
        if test.significant:
            return f"{opening}, but {rival.label} is significantly better {evidence}."
        lead = "its lead over" if test.ahead else "its difference from"
        return f"{opening}, but {lead} {rival.label} may be chance {evidence}."

    def _is_readable(self, system: System) -> bool:
        try:
            system.answers(self.split, self.metric)
        except InputError as error:
            log.warning("%s is left out of the comparisons: %s", system.name, error)
            return False
        return True


def rankings(systems: Sequence[System], metric: str | None = None) -> Iterator[Ranking]:
    """One ranking, unless the systems' tasks have no metric in common."""
    systems = [system for system in systems if system.metrics]
    known = [name for name in [*metrics_of(systems), "mean"] if _having(systems, name)]
    if metric is not None and systems and metric not in known:
        raise InputError(f"these runs have no metric {metric!r}; choose from {', '.join(known)}")
    while systems := [s for s in systems if any(s.scores("dev", name) for name in s.metrics)]:
        compared = metric or main_metric(systems)
        members = _having(systems, compared)
        shared = (name for name in _selected(members) if _having(members, name) == members)
        yield Ranking(members, metric or next(shared, compared), compared)
        systems, metric = [system for system in systems if system not in members], None


def metrics_of(systems: Sequence[System]) -> list[str]:
    return list(dict.fromkeys(name for system in systems for name in system.metrics))


def main_metric(systems: Sequence[System]) -> str:
    """What the runs were selected by. If that was a mean of accuracies, the one of roots."""
    selected = [name for name in _selected(systems) if name != "mean"]
    # Every task has a loss, but the losses of two tasks are not on one scale.
    others = [name for name in metrics_of(systems) if name != "loss"]
    usual = ("fine_root", "binary_root", "pearson")
    for names in ([*selected, *usual], others, ["loss"]):
        if _having(systems, best := max(names or usual, key=lambda n: len(_having(systems, n)))):
            break
    return best


def _selected(systems: Sequence[System]) -> list[str]:
    runs = (system.runs[0] for system in systems)
    names = (r.metrics.get("select") or r.config.get("train", {}).get("select") for r in runs)
    return list(dict.fromkeys(filter(None, names)))


def _having(systems: Sequence[System], metric: str) -> list[System]:
    return [system for system in systems if system.scores("dev", metric)]
