"""Word vectors.

A lean ablation: three seeds of the RNN, with the settings that were tuned for random vectors. Each
kind of vector is trained once, with its defaults, on the IMDB reviews. "Pretrained" is the file
that `embedding.path` names. Frozen vectors still pass through a learned projection, and a learned
vector is added to each, which leaves tuning little to do.
"""

from rntn.runs.studies.study import Study

KINDS = {
    "LSA": "embedding=lsa",
    "GloVe": "embedding=glove",
    "SGNS": "embedding=sgns",
    "CBOW": "embedding=cbow",
    "SGNS retrofitted to WordNet": "embedding=sgns embedding.retrofit=wordnet",
    "pretrained": "embedding=file",
}


def run(study: Study) -> None:
    rows = {"random": "embedding=random"}
    for name, kind in KINDS.items():
        rows[f"{name}, frozen"] = f"{kind} embedding.freeze=true"
        rows[f"{name}, tuned"] = f"{kind} embedding.freeze=false"
    rows = study.few(rows, "random", "SGNS, frozen", "LSA, tuned", "pretrained, frozen")
    systems = study.train(rows, "model=rnn embedding.corpus=imdb")
    study.table("Where the word vectors come from", systems, against="random")
