# One linear layer, which also sees the mean of the encoder's vectors over the node's words.
name: span
_target_: rntn.tasks.heads.SpanSoftmax
