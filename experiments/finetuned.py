"""Does a tree add anything above a fine-tuned encoder?

The Tree-LSTM is `experiment=roberta_tree`. The rows with no tree are as in the study `pretrained`.
"""

from rntn.runs.studies.study import Study
from rntn.runs.studies.trees_or_none import tree_against_none


def run(study: Study) -> None:
    tree_against_none(study, "fine-tuned RoBERTa", "")
