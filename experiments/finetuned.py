"""Does a tree add anything above a fine-tuned encoder?

The Tree-LSTM is `experiment=roberta_tree`. With no composer, the head sees only the mean of the
encoder's vectors over a phrase.
"""

from rntn.runs.studies.study import Study
from rntn.runs.studies.trees_or_none import tree_against_none


def run(study: Study) -> None:
    tree_against_none(study, "fine-tuned RoBERTa", "")
