"""Sentence relatedness on SICK.

`experiment=sick_childsum`, with the 840B GloVe vectors that `embedding.path` names, against other
composers under the same head. The child-sum model reads the given dependency trees. The binary
Tree-LSTM and the RNTN read the trees of the bundled parser, which learned from film reviews. The
chain is the binary Tree-LSTM on left-branching trees. The settings were tuned for the child-sum
model. The others keep them, but for a rate that is the best on dev of three.
"""

PUBLISHED = "Child-sum Tree-LSTM (Tai et al. 2015)"
OURS = "Child-sum Tree-LSTM"
METRICS = ("pearson", "spearman", "mse")
RIVALS = {
    "Binary Tree-LSTM": "model=treelstm data.trees=parser",
    "RNTN": "model=rntn data.trees=parser model.dim=32 ~model.word_dim=300",
    "Chain": "model=treelstm data.shape=left",
    "Average": "model=vecavg model.dim=150 embedding.project=true ~model.word_dim=300",
}
