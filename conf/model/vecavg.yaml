# @package _global_
model:
  name: vecavg
  _target_: rntn.models.vecavg.VecAvg
  dim: 32
  reconstruction: 0.0

# A mean fades as a phrase grows, so sentences need far more weight than with the other models. With
# less, VecAvg calls most sentences neutral. With more, it loses on short phrases.
train: {length_power: 1.1}
optimizer:
  lr: ${if_adagrad:0.5}
  word_lr: ${if_adagrad:0.2}
regularise: {word_dropout: 0.05, leaf_dropout: 0.1, output_dropout: 0.113, l2: 0.00722}
