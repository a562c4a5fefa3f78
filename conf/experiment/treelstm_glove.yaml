# @package _global_
# A Tree-LSTM on the 840B GloVe vectors, after Tai et al. 2015 and Looks et al. 2017.
# rntn train experiment=treelstm_glove embedding.path=FILE; docs/results.md has scores and times.
defaults:
  - override /model: treelstm
  - override /embedding: file

experiment: treelstm_glove
model: {dim: 150}
train: {epochs: 10, batch_size: 50, word_scale: 0.01, length_power: 0.0}
optimizer: {lr: 0.04, word_lr: 0.05}
regularise:
  word_dropout: 0.1
  pretrained_dropout: 0.1
  leaf_dropout: 0.35
  cell_dropout: 0.15
  output_dropout: 0.2
  l2: 0.003
  average: 0.997
