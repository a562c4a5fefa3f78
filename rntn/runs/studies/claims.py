"""Verdicts on claims, derived from the runs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rntn.reports.cells import decimals, evidence_text, title
from rntn.reports.comparisons import ONE_SEED, Comparison, compare
from rntn.reports.systems import System
from rntn.runs.studies.published import PUBLISHED, UNCHECKED


class Verdict(NamedTuple):
    outcome: Literal["held", "not shown", "did not hold", "not tested"]
    evidence: str


NOT_TESTED = Verdict("not tested", "Runs that it needs are missing, or cannot be compared.")


def beats(system: System | None, rivals: Sequence[System | None], metric: str) -> Verdict:
    """Held if it significantly beats every rival; did not hold if one significantly beats it."""
    if not (system and (compared := _against(system, rivals, metric))):
        return NOT_TESTED
    evidence = _evidence(system, compared, metric)
    if all(each.significant and each.ahead for each in compared):
        return Verdict("held", evidence)
    return Verdict("did not hold" if _lost(compared) else "not shown", evidence)


def unbeaten(system: System | None, rivals: Sequence[System | None], metric: str) -> Verdict:
    """Held if it was tested against every rival, and none is significantly better."""
    if not (system and (compared := _against(system, rivals, metric))):
        return NOT_TESTED
    evidence = _evidence(system, compared, metric)
    if _lost(compared):
        return Verdict("did not hold", evidence)
    return Verdict("not shown" if any(each.p is None for each in compared) else "held", evidence)


def reaches(system: System | None, published: str, metrics: Sequence[str]) -> Verdict:
    """Held if each mean is as good as the published score; did not hold if an interval is worse."""
    reached, ruled_out, parts = [], [], []
    for metric in metrics:
        printed = PUBLISHED[published][metric]
        if not (system and (summary := system.summary("test", metric))):
            return NOT_TESTED
        target, sign = printed.rstrip(UNCHECKED), system.sign(metric)
        places = len(target.partition(".")[2])
        best_case = summary.high if sign > 0 else summary.low
        mean, best_case = (round(x, places) for x in (summary.mean, best_case or summary.mean))
        reached.append(sign * mean >= sign * float(target))
        ruled_out.append(sign * best_case < sign * float(target))
        parts.append(f"{title(metric)} {mean:.{places}f} against {printed}")
    evidence = "; ".join(parts)
    if system and len(system.runs) == 1 and "seed" in system.runs[0].config:
        return Verdict("not shown", f"{evidence}; but {ONE_SEED}.")
    if all(reached):
        return Verdict("held", f"{evidence}.")
    return Verdict("did not hold" if any(ruled_out) else "not shown", f"{evidence}.")


def _against(system: System, rivals: Sequence[System | None], metric: str) -> list[Comparison]:
    compared = compare([(system, rival) for rival in rivals if rival], "test", metric)
    return compared if len(compared) == len(rivals) else []


def _lost(compared: Sequence[Comparison]) -> bool:
    return any(each.significant and not each.ahead for each in compared)


def _evidence(system: System, compared: Sequence[Comparison], metric: str) -> str:
    places = decimals(metric, [system])
    parts = (
        f"{c.difference:+.{places}f} against {c.second} ({evidence_text(c)})" for c in compared
    )
    return f"{title(metric)} of {system.name}: {'; '.join(parts)}."
