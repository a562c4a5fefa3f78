"""Sentence relatedness on SICK.

`experiment=sick_childsum`, with the 840B GloVe vectors that `embedding.path` names, against other
composers under the same head. The child-sum model reads the given dependency trees. The binary models
read the bundled parser's trees, which it learned from film reviews. The chain is the binary Tree-LSTM
on left-branching trees. The settings were tuned for the child-sum model; each other composer keeps
them, but for its rate, which is the best of three on dev.
"""

PUBLISHED = "Child-sum Tree-LSTM (Tai et al. 2015)"
ROWS = {
    "Child-sum Tree-LSTM": "",
}
