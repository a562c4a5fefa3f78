# @package _global_
model:
  name: treelstm
  _target_: rntn.models.treelstm.TreeLSTM
  dim: 32
  word_dim: null  # the width of the word vectors; by default dim
  reconstruction: 0.0
