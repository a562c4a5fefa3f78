"""The main table.

The paper's models, all from random word vectors. "Paper's recipe" is `experiment=paper`; "tuned" is
each composer's default settings, found with the same budget of random search on dev. The linear
baselines pick their regularisation on dev, and whether to learn from the sentences, from every node
or from each distinct phrase once; they choose once for roots and once for the nodes below.
"""

from rntn.runs.studies.claims import beats, reaches
from rntn.runs.studies.published import BASELINES, COMPOSERS
from rntn.runs.studies.study import Study
from rntn.tasks.accuracy import FIGURES


def run(study: Study) -> None:
    tuned = {f"{name}, tuned": model for name, model in COMPOSERS.items()}
    paper = {f"{name}, paper's recipe": f"{m} experiment=paper" for name, m in COMPOSERS.items()}
    trained = study.train(study.few(paper, "RNN, paper's recipe")) | study.train(tuned, seeds=5)
    in_order = (name for pair in zip(paper, tuned, strict=True) for name in pair)
    systems = study.fit(BASELINES) | {name: trained[name] for name in in_order if name in trained}
    note = "The SVM's probabilities are a softmax of its margins."
    study.table("Five-class models", systems, note, published=[*BASELINES, *COMPOSERS])

    for recipe in ("paper's recipe", "tuned"):
        of = {name: systems.get(f"{name}, {recipe}") for name in COMPOSERS}
        for name in ("RNN", "MV-RNN", "RNTN"):
            study.claim(
                f"The {name} scores as published ({recipe}).", reaches(of[name], name, FIGURES)
            )
        for figure, scope in (("fine_root", "sentences"), ("fine_all", "all phrases")):
            study.claim(
                f"The RNTN beats the RNN and the MV-RNN on {scope} ({recipe}).",
                beats(of["RNTN"], [of["RNN"], of["MV-RNN"]], figure),
            )
    bags = [systems.get(name) for name in [*BASELINES, "VecAvg, tuned"]]
    for figure, scope in (("fine_root", "sentences"), ("fine_all", "all phrases")):
        study.claim(
            f"The RNTN beats the models that ignore structure on {scope} (tuned).",
            beats(systems.get("RNTN, tuned"), bags, figure),
        )
