"""Does a tree add anything above a pretrained encoder?

Every row is trained as `experiment=roberta_tree` is, with a label at every node. With no composer,
the head sees only the mean of the encoder's vectors over a phrase.
"""

from rntn.runs.studies.claims import beats
from rntn.runs.studies.study import Study, with_ensembles

TEACHER = "experiment=roberta_tree"
# Quick mode downloads nothing.
STAND_IN = "encoder=bilstm encoder.hidden=8 model=treelstm model.dim=8"
ENCODERS = {"fine-tuned": "", "frozen": "encoder.freeze=true train.epochs=6"}
ROWS = {"no composer": "model=vecavg head=softmax model.dim=832", "Tree-LSTM": ""}
TESTED = {"fine_all": "phrases", "fine_root": "sentences"}


def run(study: Study) -> None:
    for kind, encoder in study.few(ENCODERS, "frozen").items():
        systems = study.train(ROWS, STAND_IN if study.quick else f"{TEACHER} {encoder}")
        name = f"{kind} RoBERTa"
        study.table(f"A {name}", with_ensembles(systems), against="no composer", tested=[*TESTED])
        for metric, nodes in TESTED.items():
            verdict = beats(systems.get("Tree-LSTM"), [systems.get("no composer")], metric)
            study.claim(f"Above a {name}, a tree helps on {nodes}.", verdict, of_paper=False)
