"""Dimension.

A lean ablation: three seeds of the RNN, whose other settings are not retuned for each size.
"""

from rntn.runs.studies.claims import unbeaten
from rntn.runs.studies.study import Study


def run(study: Study) -> None:
    rows = {f"d = {dim}": f"model.dim={dim}" for dim in (5, 10, 25, 50, 100)}
    systems = study.train(study.few(rows, "d = 10", "d = 25"), "model=rnn")
    study.table("Size of the vectors", systems, against="d = 25")
    others = [system for name, system in systems.items() if name != "d = 25"]
    study.claim(
        "No size beats one of about 25 to 35.", unbeaten(systems.get("d = 25"), others, "fine_root")
    )
