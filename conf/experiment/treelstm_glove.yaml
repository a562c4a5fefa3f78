# @package _global_
# A Tree-LSTM on the 840B GloVe vectors, after Tai et al. 2015 and Looks et al. 2017.
# rntn train experiment=treelstm_glove embedding.path=FILE; docs/results.md has scores and times.
defaults:
  - override /model: treelstm
  - override /embedding: file

experiment: treelstm_glove
model: {dim: 150, word_dim: 300}
embedding: {project: false}
train: {epochs: 16, batch_size: 100, word_scale: 0.01, length_power: 0.0}
# With so large an eps a rare word moves in proportion to its gradient, and not by a whole step.
optimizer: {lr: 0.05, word_lr: 0.1, eps: 1.0e-3}
regularise:
  word_dropout: 0.15
  leaf_dropout: 0.5
  cell_dropout: 0.1
  output_dropout: 0.25
  l2: 0.0
  l2_words: 0.0
  average: 0.99
