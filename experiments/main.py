"""The main table.

The paper's models, all from random word vectors, trained in three ways.

- "Paper's method" is `experiment=paper`: plain AdaGrad, with no dropout and no averaging. Size,
  rate, batch size and L2 (one for tensors, and one for all else) are the best on dev of the same
  ten draws of `search=paper` for every composer. The verdicts on the paper rest on these rows. Ten
  draws are few, and a wider search might do better. With a single L2, the RNTN's best draw gave
  only 74.4 on all nodes and 41.9 on roots.
- "CoreNLP's defaults" is `experiment=corenlp`, with all 400 epochs and no tuning. CoreNLP has no
  MV-RNN or VecAvg, and some of its defaults are later than the paper.
- "Tuned" is each composer's default here, with dropout and averaging.

The linear baselines pick their regularisation on dev, and whether to learn from the sentences, from
every node or from each distinct phrase once. They choose once for roots and once for the nodes
below. "VecAvg, chosen twice" has the same freedom, over the draws of `search=vecavg`.
"""

import numpy as np

from rntn.reports.systems import System
from rntn.reports.trials import Predicted
from rntn.runs.studies.claims import beats, reaches
from rntn.runs.studies.published import BASELINES, COMPOSERS
from rntn.runs.studies.study import Study, Systems
from rntn.tasks.accuracy import FIGURES

RECURSIVE = ("RNN", "MV-RNN", "RNTN")
SCOPES = {"fine_root": "sentences", "fine_all": "all phrases"}


def run(study: Study) -> None:
    paper = {f"{name}, paper's method": f"{m} experiment=paper" for name, m in COMPOSERS.items()}
    draws = study.search(study.few(paper, "RNN, paper's method"), "paper")
    chosen = {name: best(each, "mean") for name, each in draws.items() if each}
    corenlp = {
        f"{n}, CoreNLP's defaults": f"{COMPOSERS[n]} experiment=corenlp" for n in ("RNN", "RNTN")
    }
    trained = study.train(chosen, seeds=5) | study.train(
        study.few(corenlp, "RNN, CoreNLP's defaults")
    )
    trained |= study.train({f"{name}, tuned": m for name, m in COMPOSERS.items()}, seeds=5)
    trained |= vecavg_chosen_twice(study)
    in_order = sorted(trained, key=lambda name: list(COMPOSERS).index(name.partition(",")[0]))
    systems = study.fit(BASELINES) | {name: trained[name] for name in in_order}
    note = "The SVM's probabilities are a softmax of its margins."
    study.table("Five-class models", systems, note, published=[*BASELINES, *COMPOSERS])

    bags = [systems.get(name) for name in [*BASELINES, "VecAvg, chosen twice"]]
    for recipe, of_paper in (("paper's method", True), ("tuned", False)):
        of = {name: systems.get(f"{name}, {recipe}") for name in RECURSIVE}
        claims = {f"The {n} scores as published": reaches(of[n], n, FIGURES) for n in RECURSIVE}
        for metric, scope in SCOPES.items():
            rivals = {
                "the RNN and the MV-RNN": [of["RNN"], of["MV-RNN"]],
                "the models that ignore structure": bags,
            }
            for name, others in rivals.items():
                claims[f"The RNTN beats {name} on {scope}"] = beats(of["RNTN"], others, metric)
        for text, verdict in claims.items():
            study.claim(f"{text} ({recipe}).", verdict, of_paper)
    study.claim(
        "With CoreNLP's defaults the RNTN scores as the paper published.",
        reaches(systems.get("RNTN, CoreNLP's defaults"), "RNTN", FIGURES),
        of_paper=False,
    )


def best(draws: dict[str, dict[str, float]], *metrics: str) -> str:
    return max(draws, key=lambda draw: sum(draws[draw].get(metric, 0) for metric in metrics))


def vecavg_chosen_twice(study: Study) -> Systems:
    """For each seed, one run answers for the roots and another for the nodes below."""
    name = "VecAvg, chosen twice"
    if not (draws := study.search({name: COMPOSERS["VecAvg"]}, "vecavg").get(name)):
        return {}
    rows = {
        scope: f"{best(draws, f'fine_{scope}', f'binary_{scope}')} train.select=fine_{scope}"
        for scope in ("root", "all")
    }
    if len(both := study.train(rows, seeds=5)) < 2:
        return {}
    runs = []
    for roots, below in zip(both["root"].runs, both["all"].runs, strict=False):
        splits = {}
        for split in filter(roots.metrics.get, ("dev", "test")):
            (trees, upper), (_, lower) = roots.scored(split), below.scored(split)
            splits[split] = trees, np.where(trees.depths[trees.scored, None] == 0, upper, lower)
        seconds = roots.metrics["seconds"] + below.metrics["seconds"]
        runs.append(Predicted.of(splits, roots.config, seconds=seconds))
    own, other = both["root"].settings, both["all"].settings
    return {
        name: System(
            name, runs, own | {f"below_root.{k}": v for k, v in other.items() if v != own[k]}
        )
    }
