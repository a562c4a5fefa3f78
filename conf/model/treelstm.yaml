# @package _global_
model:
  name: treelstm
  _target_: rntn.models.treelstm.TreeLSTM
  dim: 32
  reconstruction: 0.0
