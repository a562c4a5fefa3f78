"""Training-set size.

A lean ablation: three seeds of the RNN, on one random part of each size, for the same number of
epochs.
"""

from rntn.runs.studies.study import Study


def run(study: Study) -> None:
    rows = {f"{part:.0%}": f"split.fraction={part}" for part in (0.1, 0.25, 0.5)} | {"all": ""}
    systems = study.train(study.few(rows, "50%", "all"), "model=rnn")
    study.table("Share of the training sentences", systems, against="all")
