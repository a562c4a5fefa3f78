# One linear layer.
name: softmax
_target_: rntn.tasks.heads.Softmax
initial: lecun  # lecun | corenlp
