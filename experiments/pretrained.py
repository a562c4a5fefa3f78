"""Does a tree add anything above a pretrained encoder?

Every row is trained as `experiment=roberta_tree` is, with a label at every node. With no composer,
the head sees only the mean of the encoder's vectors over a phrase. MiniLM stands in for RoBERTa
where both sides are fine-tuned, at an eighth of the cost.
"""

from rntn.runs.studies.claims import beats
from rntn.runs.studies.study import Study, with_ensembles

TEACHER = "experiment=roberta_tree"
# Quick mode downloads nothing.
STAND_IN = "encoder=bilstm encoder.hidden=8 model=treelstm model.dim=8"
ENCODERS = {
    "RoBERTa, frozen": ("encoder.freeze=true train.epochs=6", 832),
    "MiniLM, fine-tuned": (
        "encoder.name=sentence-transformers/all-MiniLM-L6-v2 optimizer.encoder_lr=0.0001",
        448,
    ),
}


def run(study: Study) -> None:
    best = study.train({"RoBERTa + Tree-LSTM": STAND_IN if study.quick else TEACHER})
    study.table("RoBERTa, fine-tuned", with_ensembles(best))
    for name, (encoder, width) in study.few(ENCODERS, "RoBERTa, frozen").items():
        rows = {
            "no composer": f"model=vecavg head=softmax model.dim={width}",
            "Tree-LSTM": f"model.word_dim={width}",
        }
        systems = study.train(rows, STAND_IN if study.quick else f"{TEACHER} {encoder}")
        study.table(name, systems, against="no composer", tested=("fine_all", "fine_root"))
        for metric, nodes in (("fine_all", "phrases"), ("fine_root", "sentences")):
            verdict = beats(systems.get("Tree-LSTM"), [systems.get("no composer")], metric)
            study.claim(f"Above {name}, a tree helps on {nodes}.", verdict, of_paper=False)
