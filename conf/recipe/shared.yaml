# @package _global_
# One set of settings for every composer, so that an ablation changes the composer alone.
# They are the defaults of train.yaml, put back after a model's file has changed them.
recipe: shared
model: {dim: 32}
train: {epochs: 20, batch_size: 27, word_scale: 0.1, length_power: -0.176}
optimizer:
  lr: ${if_adagrad:0.0562}
  word_lr: ${if_adagrad:0.186}
  tensor_lr_scale: 0.0929
regularise:
  word_dropout: 0.0615
  pretrained_dropout: 0.0
  leaf_dropout: 0.309
  cell_dropout: 0.0
  output_dropout: 0.112
  l2: 0.0073
  l2_tensor: 0.323
  l2_classifier: 1.0e-4
  l2_words: 1.0e-4
  average: 0.999
  word_average: 0.75
