"""Does a tree add anything above a pretrained encoder?

RoBERTa is frozen here, and the rest is trained as `experiment=roberta_tree` is, with a label at
every node. With no composer, the head sees only the mean of the encoder's vectors over a phrase.
"""

from rntn.runs.studies.study import Study
from rntn.runs.studies.trees_or_none import tree_against_none


def run(study: Study) -> None:
    tree_against_none(study, "frozen RoBERTa", "encoder.freeze=true train.epochs=6")
