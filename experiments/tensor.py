"""The tensor against none.

An RNTN without its tensor is an RNN. One row keeps everything else of the RNTN's settings; the
other is the RNN with the settings that were tuned for it.
"""

from rntn.runs.studies.claims import beats
from rntn.runs.studies.study import Study


def run(study: Study) -> None:
    rows = {
        "RNTN": "model=rntn",
        "no tensor": study.borrowed("model=rntn", "model=rnn"),
        "no tensor, retuned": "model=rnn",
    }
    systems = study.train(study.few(rows, "RNTN", "no tensor, retuned"), seeds=5)
    study.table("Tensor", systems, against="RNTN", tested=("fine_all", "fine_root"))
    study.claim(
        "The tensor helps on sentences, all else being equal.",
        beats(systems.get("RNTN"), [systems.get("no tensor")], "fine_root"),
    )
