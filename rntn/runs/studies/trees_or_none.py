"""The comparison that the studies of pretrained encoders share."""

from rntn.runs.studies.claims import beats
from rntn.runs.studies.study import Study

_ROWS = {
    "mean of the leaves": "model=vecavg head=softmax model.dim=832",
    "pooling": "model=pool model.dim=192 model.word_dim=832",
    "Tree-LSTM": "",
}
_TESTED = {"fine_all": "phrases", "fine_root": "sentences"}
# Quick mode downloads nothing.
_STAND_IN = "encoder=bilstm encoder.hidden=8 model=treelstm model.dim=8"


def tree_against_none(study: Study, name: str, overrides: str) -> None:
    """`experiment=roberta_tree` under `overrides`, with its Tree-LSTM and with no tree."""
    common = _STAND_IN if study.quick else f"experiment=roberta_tree {overrides}"
    systems = study.train(_ROWS, common)
    study.table(f"A {name}", systems, against="pooling", tested=[*_TESTED])
    bags = [systems.get("mean of the leaves"), systems.get("pooling")]
    for metric, nodes in _TESTED.items():
        verdict = beats(systems.get("Tree-LSTM"), bags, metric)
        study.claim(f"Above a {name}, a tree helps on {nodes}.", verdict, of_paper=False)
