"""What distillation gives each composer.

The teacher is seed 0 of `experiment=roberta_tree`, and all rows use the GloVe vectors that
`embedding.path` names. A composer alone has its own settings; as a student it has those of
`experiment=distilled`, but with 700,000 words of reviews in place of 2 million.
"""

from rntn.runs.studies.claims import beats, reaches
from rntn.runs.studies.study import Study

PUBLISHED = "Tree-LSTM (Looks et al. 2017)"
LESS_TEXT = "data.unlabelled_words=700000"
COMPOSERS = {"RNN": "rnn", "MV-RNN": "mvrnn", "RNTN": "rntn", "Tree-LSTM": "treelstm"}


def run(study: Study) -> None:
    teacher = f"{'model=rnn' if study.quick else 'experiment=roberta_tree'} seed=0"
    if not (folder := study.folder_of(teacher)):
        return
    study.table("The teacher", study.train({"RoBERTa + Tree-LSTM": teacher}))
    taught = {"experiment": "distilled", "data.teacher": folder}
    taught |= {"data.unlabelled": "null", "model": "treelstm"} if study.quick else {}

    rows = {"Tree-LSTM": "", "Tree-LSTM, less text": LESS_TEXT}
    best = study.train(study.few(rows, "Tree-LSTM"), taught)
    study.table("Students", best, published=[PUBLISHED])
    study.claim(
        "The Tree-LSTM student scores as well as the ensemble of 30 of Looks et al. 2017.",
        reaches(
            best.get("Tree-LSTM"),
            "Ensemble of 30 (Looks et al. 2017)",
            ("fine_root", "binary_root"),
        ),
        of_paper=False,
    )

    for name, model in study.few(COMPOSERS, "RNN").items():
        systems = study.train({"alone": f"model={model} embedding=file"})
        systems |= study.train({"student": f"model={model} {LESS_TEXT}"}, taught)
        study.table(
            f"The small {name}", systems, against="alone", tested=("fine_root", "binary_root")
        )
        verdict = beats(systems.get("student"), [systems.get("alone")], "fine_root")
        study.claim(f"A teacher helps the {name} on sentences.", verdict, of_paper=False)
