"""Verdicts on claims, derived from the runs."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from rntn.reports.cells import p_text, title
from rntn.reports.systems import Comparison, System, compare
from rntn.runs.studies.published import PUBLISHED, UNCHECKED


class Verdict(NamedTuple):
    outcome: Literal["held", "not shown", "did not hold", "not tested"]
    evidence: str


NOT_TESTED = Verdict("not tested", "Runs that it needs are missing.")


def beats(system: System | None, rivals: Sequence[System | None], figure: str) -> Verdict:
    """Held if significantly above every rival; did not hold if significantly below one."""
    if not (compared := _against(system, rivals, figure)):
        return NOT_TESTED
    if all(each.significant and each.difference > 0 for each in compared):
        return Verdict("held", _evidence(compared, figure))
    return Verdict("did not hold" if _lost(compared) else "not shown", _evidence(compared, figure))


def unbeaten(system: System | None, rivals: Sequence[System | None], figure: str) -> Verdict:
    """Held unless a rival is significantly better."""
    if not (compared := _against(system, rivals, figure)):
        return NOT_TESTED
    return Verdict("did not hold" if _lost(compared) else "held", _evidence(compared, figure))


def reaches(system: System | None, published: str, figures: Sequence[str]) -> Verdict:
    """Held if each mean is at least the published figure; did not hold if an interval is below."""
    targets = {figure: PUBLISHED[published][figure] for figure in figures}
    reached, ruled_out, parts = [], [], []
    for figure, printed in targets.items():
        if not (summary := system and system.summary("test", figure)):
            return NOT_TESTED
        target = float(printed.rstrip(UNCHECKED))
        reached.append(round(summary.mean, 1) >= target)
        ruled_out.append(round(summary.mean if summary.high is None else summary.high, 1) < target)
        parts.append(f"{title(figure)} {summary.mean:.1f} against {printed}")
    evidence = "; ".join(parts) + "."
    if all(reached):
        return Verdict("held", evidence)
    return Verdict("did not hold" if any(ruled_out) else "not shown", evidence)


def _against(
    system: System | None, rivals: Sequence[System | None], figure: str
) -> list[Comparison]:
    pairs = [(system, rival) for rival in rivals if system and rival]
    compared = compare(pairs, "test", figure)
    return compared if len(compared) == len(rivals) else []


def _lost(compared: Sequence[Comparison]) -> bool:
    return any(each.significant and each.difference < 0 for each in compared)


def _evidence(compared: Sequence[Comparison], figure: str) -> str:
    parts = (f"{c.difference:+.1f} against {c.second} (p {p_text(c.p)})" for c in compared)
    return f"{title(figure)} of {compared[0].first}: {'; '.join(parts)}."
