# @package _global_
model:
  name: rnn
  _target_: rntn.models.rnn.RNN
  dim: 32
  reconstruction: 0.0

# The best on dev of search=composer.
train: {length_power: -0.0822}
optimizer:
  lr: ${if_adagrad:0.0622}
  word_lr: ${if_adagrad:0.197}
regularise: {word_dropout: 0.0606, leaf_dropout: 0.478, output_dropout: 0.0443, l2: 0.000381}
