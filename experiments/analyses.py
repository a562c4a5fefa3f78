"""What the models compose.

The paper's analyses, on the tuned runs of the main table. Its negation sets are not public, so
these are mined from the test trees, and the published negation figures are for other cases.
"""

from collections import defaultdict

import numpy as np

from rntn.evaluation.probes import NEGATORS, PROBES, extreme_phrases
from rntn.reports.cells import title
from rntn.reports.plots import Curve, curves
from rntn.reports.systems import System
from rntn.reports.tables import Table
from rntn.runs.studies.claims import Verdict, beats
from rntn.runs.studies.published import BASELINES, COMPOSERS
from rntn.runs.studies.study import Study, Systems
from rntn.tasks.accuracy import accuracy_by_length

LONGEST = 25
RULES = (
    "X but Y: nodes ((X but) Y) that are not neutral, where X and Y differ in polarity (negative, "
    "neutral or positive); right when the polarities of X, Y and the whole all are. Negation: "
    f"nodes (N X) where N is one or two words ending in one of {', '.join(sorted(NEGATORS))}. "
    "A negated positive has a positive X in a negative whole; right when both are predicted so. "
    "A negated negative has a negative X in a whole with a higher label; right when the whole "
    "gets less probability of being negative than X."
)


def run(study: Study) -> None:
    systems = study.fit({"BiNB": BASELINES["BiNB"]}) | study.train(COMPOSERS, seeds=5)
    if "RNTN" in systems and systems["RNTN"].scores("test", "binary_root"):
        contrast_and_negation(study, systems)
        length(study, systems)
        extremes(study, systems["RNTN"])


def contrast_and_negation(study: Study, systems: Systems) -> None:
    found = {probe: systems["RNTN"].answers("test", probe) for probe in PROBES}
    counts = ", ".join(f"{title(p)} {each[0].cases if each else 0}" for p, each in found.items())
    published = ["BiNB", "RNN", "MV-RNN", "RNTN"]
    study.table(
        "Contrast and negation", systems, f"Cases: {counts}. {RULES}", PROBES, published=published
    )
    rivals = [systems.get(name) for name in published[:-1]]
    for probe in PROBES:
        study.claim(
            f"The RNTN is best at {title(probe)} cases.", beats(systems["RNTN"], rivals, probe)
        )


def length(study: Study, systems: Systems) -> None:
    lines = {name: by_length(system) for name, system in systems.items()}
    study.plot(
        "Accuracy by phrase length",
        curves(lines, "words in the phrase", "five-class accuracy (%)"),
        systems,
        "The mean over seeds, in a band from the lowest run to the highest.",
    )
    best = [max(lines, key=lambda name: float(np.mean(lines[name][n]))) for n in lines["RNTN"]]
    counts = ", ".join(f"{name} at {best.count(name)}" for name in lines)
    study.claim(
        "The RNTN is the most accurate at most phrase lengths.",
        Verdict(
            "held" if 2 * best.count("RNTN") > len(best) else "did not hold",
            f"The highest mean, of {len(best)} lengths: {counts}. No test of significance.",
        ),
    )


def by_length(system: System) -> Curve:
    curve = defaultdict(list)
    for run in system.runs:
        for words, (accuracy, _) in accuracy_by_length(*run.predictions("test")).items():
            if words <= LONGEST:
                curve[words].append(accuracy)
    return curve


def extremes(study: Study, rntn: System) -> None:
    first = rntn.runs[0]
    predictions, rows = first.predictions("dev"), []
    for words in (1, 2, 3, 5, 8):
        positive, negative = map("; ".join, extreme_phrases(*predictions, words, count=4))
        rows.append({"words": str(words), "most positive": positive, "most negative": negative})
    note = "Phrases of the dev set, ranked by the expected class under the RNTN's first seed."
    table = Table("The most positive and negative n-grams", rows, note)
    study.show(table, {"RNTN": System("RNTN", [first], rntn.settings)})
