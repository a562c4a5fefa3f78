"""A Tree-LSTM on GloVe.

`experiment=treelstm_glove`, with the 840B GloVe vectors that `embedding.path` names. The ensemble
is the mean of the probabilities of its runs.
"""

from rntn.runs.studies.claims import reaches
from rntn.runs.studies.study import Study, with_ensembles

PUBLISHED = {
    "Tree-LSTM (Looks et al. 2017)": "The Tree-LSTM scores as well as that of Looks et al. 2017.",
    "Ensemble of 30 (Looks et al. 2017)": "Its ensemble scores as well as their ensemble of 30.",
}


def run(study: Study) -> None:
    row = "model=treelstm model.dim=8" if study.quick else "experiment=treelstm_glove"
    systems = with_ensembles(study.train({"Tree-LSTM": row}, seeds=5))
    study.table("Tree-LSTM", systems, published=["Tree-LSTM (Tai et al. 2015)", *PUBLISHED])
    for system, (published, claim) in zip(systems.values(), PUBLISHED.items(), strict=False):
        study.claim(claim, reaches(system, published, ("fine_root", "binary_root")), of_paper=False)
