"""An RNTN on this project's own word vectors.

`experiment=rntn_sgns` starts from skip-gram vectors that are trained here on the IMDB reviews, with
no labels. An ensemble is the mean of the probabilities of a row's runs.
"""

from rntn.runs.studies.claims import beats, reaches
from rntn.runs.studies.study import Study, with_ensembles
from rntn.tasks.accuracy import FIGURES

ROWS = {"RNTN, random vectors": "model=rntn", "RNTN, SGNS": "experiment=rntn_sgns"}


def run(study: Study) -> None:
    systems = study.train(ROWS, seeds=5)
    study.table("RNTN and its ensembles", with_ensembles(systems), published=["RNTN"])
    sgns = systems.get("RNTN, SGNS")
    for text, verdict in {
        "With SGNS vectors the RNTN reaches all four published figures.": reaches(
            sgns, "RNTN", FIGURES
        ),
        "SGNS vectors beat random ones.": beats(
            sgns, [systems.get("RNTN, random vectors")], "fine_root"
        ),
    }.items():
        study.claim(text, verdict, of_paper=False)
