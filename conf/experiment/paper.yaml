# @package _global_
# The recipe of Socher et al. 2013, as CoreNLP's defaults record it, with 40 of its 400 epochs.
# rntn train experiment=paper model=rntn
experiment: paper
model: {dim: 25}
data: {lowercase: false}
train: {epochs: 40, batch_size: 27, word_scale: 0.1, length_power: 0.0}
optimizer: {lr: 0.01, word_lr: 0.01, tensor_lr_scale: 1.0, eps: 1.0e-6, reset: true}
regularise:
  word_dropout: 0.0
  leaf_dropout: 0.0
  cell_dropout: 0.0
  output_dropout: 0.0
  l2: 1.0e-3
  l2_tensor: 1.0e-3
  l2_classifier: 1.0e-4
  l2_words: 1.0e-4
  average: 0.0
  word_average: 0.0
