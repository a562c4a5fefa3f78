"""Two-class models.

The other binary protocol: `data=sst2` trains and tests on the sentences that are not neutral, with
neutral phrases unlabelled. The composers keep the settings that were tuned for five classes.
"""

from rntn.runs.studies.claims import beats, reaches
from rntn.runs.studies.published import BASELINES, COMPOSERS
from rntn.runs.studies.study import Study

FIGURES = ("binary_all", "binary_root")


def run(study: Study) -> None:
    composers = {name: COMPOSERS[name] for name in ("RNN", "MV-RNN", "RNTN")}
    systems = study.fit(BASELINES, "data=sst2") | study.train(composers, "data=sst2", seeds=5)
    study.table(
        "Trained on two classes", systems, figures=FIGURES, published=[*BASELINES, *composers]
    )
    rntn = systems.get("RNTN")
    study.claim("A two-class RNTN scores as published.", reaches(rntn, "RNTN", FIGURES))
    study.claim(
        "A two-class RNTN beats the linear baselines on sentences.",
        beats(rntn, [systems.get(name) for name in BASELINES], "binary_root"),
    )
