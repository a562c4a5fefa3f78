"""A reconstruction loss.

The recursive autoencoder also asks each parent to rebuild its children. A lean ablation: three
seeds of the RNN, with the settings that were tuned without that loss.
"""

from rntn.runs.studies.claims import unbeaten
from rntn.runs.studies.study import Study


def run(study: Study) -> None:
    rows = {"none": ""} | {f"weight {w}": f"model.reconstruction={w}" for w in (0.01, 0.1, 1.0)}
    systems = study.train(study.few(rows, "none", "weight 0.1"), "model=rnn")
    study.table("Weight of the reconstruction loss", systems, against="none")
    others = [system for name, system in systems.items() if name != "none"]
    study.claim(
        "The treebank is large enough to do without a reconstruction loss.",
        unbeaten(systems.get("none"), others, "fine_root"),
    )
