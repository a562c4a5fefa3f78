# @package _global_
model:
  name: rnn
  _target_: rntn.models.rnn.RNN
  dim: 32
  reconstruction: 0.0
