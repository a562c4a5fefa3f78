"""Does a tree add anything above a pretrained encoder?

RoBERTa is frozen here, and the rest is trained as `experiment=roberta_tree` is, with a label at
every node. Two rows use no tree. The plain mean of a phrase's leaves fades as the phrase grows, so
it calls most sentences neutral. Pooling is the fair rival: it has hidden layers as wide as the
Tree-LSTM, knows the phrase's length, and has the same head and settings.
"""

from rntn.runs.studies.study import Study
from rntn.runs.studies.trees_or_none import tree_against_none


def run(study: Study) -> None:
    tree_against_none(study, "frozen RoBERTa", "encoder.freeze=true train.epochs=6")
