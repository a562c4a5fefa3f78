"""Sentence labels against phrase labels.

A lean ablation: three seeds of the RNN, with the settings that were tuned for phrase labels.
"""

from rntn.runs.studies.claims import beats
from rntn.runs.studies.study import Study

ROWS = {"all phrases": "data.supervision=phrases", "roots only": "data.supervision=roots"}


def run(study: Study) -> None:
    systems = study.train(ROWS, "model=rnn")
    study.table("Which nodes are labelled in training", systems, against="all phrases")
    study.claim(
        "Labels on phrases improve the accuracy on sentences.",
        beats(systems.get("all phrases"), [systems.get("roots only")], "fine_root"),
    )
