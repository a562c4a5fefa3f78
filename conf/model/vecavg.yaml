# @package _global_
model:
  name: vecavg
  _target_: rntn.models.vecavg.VecAvg
  dim: 32
  reconstruction: 0.0

# The best on dev of search=composer with 'train.length_power=interval(0,1.5)'. A mean fades as a
# phrase grows, so sentences need more weight here than with the other models.
train: {length_power: 0.737}
optimizer:
  lr: ${if_adagrad:0.0899}
  word_lr: ${if_adagrad:0.107}
regularise: {word_dropout: 0.147, leaf_dropout: 0.336, output_dropout: 0.113, l2: 0.00722}
