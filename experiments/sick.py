"""Sentence relatedness on SICK.

`experiment=sick_childsum`, with the 840B GloVe vectors that `embedding.path` names, against other
composers under the same head. The child-sum model reads the given dependency trees. The binary
Tree-LSTM and the RNTN read the trees of the bundled parser, which learned from film reviews. The
chain is the binary Tree-LSTM on left-branching trees. The settings were tuned for the child-sum
model. The others keep them, but for a rate that is the best on dev of three.
"""

from rntn.runs.studies.claims import beats, reaches
from rntn.runs.studies.study import Study

PUBLISHED = "Child-sum Tree-LSTM (Tai et al. 2015)"
OURS = "Child-sum Tree-LSTM"
METRICS = ("pearson", "spearman", "mse")
# Each rival's overrides, and the middle one of its three rates.
RIVALS = {
    "Binary Tree-LSTM": ("model=treelstm data.trees=parser", 0.05),
    "RNTN": ("model=rntn data.trees=parser model.dim=32 ~model.word_dim=300", 0.02),
    "Chain": ("model=treelstm data.shape=left", 0.05),
    "Average": ("model=vecavg ~model.word_dim=300", 0.125),
}


def run(study: Study) -> None:
    preset = "experiment=sick_childsum"
    tiny = "data=sample_pairs embedding=random model.dim=4" if study.quick else ""
    rivals = {}
    for name, (row, middle) in study.few(RIVALS, "Average").items():
        rates = [f"optimizer.lr={middle * k:g}" for k in ((1,) if study.quick else (0.4, 1, 2.5))]
        tried = study.train({rate: f"{row} {tiny} {rate} seed=100" for rate in rates}, preset)
        if tried:
            best = max(tried, key=lambda rate: tried[rate].scores("dev", "pearson"))
            rivals[name] = f"{row} {tiny} {best}"
    systems = study.train({OURS: tiny}, preset, seeds=5) | study.train(rivals, preset)
    study.table("Relatedness", systems, figures=METRICS, against=OURS, published=[PUBLISHED])
    ours = systems.get(OURS)
    claims = {
        f"On SICK the child-sum Tree-LSTM has the {name} of Tai et al. 2015.": reaches(
            ours, PUBLISHED, [metric]
        )
        for metric, name in {"pearson": "correlation", "mse": "squared error"}.items()
    }
    others = list(map(systems.get, RIVALS))
    claims["On SICK it beats the other composers."] = beats(ours, others, "pearson")
    for text, verdict in claims.items():
        study.claim(text, verdict, of_paper=False)
