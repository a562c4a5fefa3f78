# @package _global_
# The child-sum Tree-LSTM on SICK's relatedness scores, after Tai et al. 2015.
# rntn train experiment=sick_childsum embedding.path=FILE, with the 840B GloVe vectors.
# docs/results.md has scores and times.
defaults:
  - override /data: sick
  - override /task: pairs
  - override /head: pair
  - override /model: childsum
  - override /embedding: file

experiment: sick_childsum
model: {dim: 300, word_dim: 300}
embedding: {project: false}
train: {epochs: 12, batch_size: 25, word_scale: 0.0, length_power: 0.0}
optimizer: {lr: 0.05, word_lr: 0.0, eps: 1.0e-10}
regularise:
  word_dropout: 0.0
  pretrained_dropout: 0.1
  leaf_dropout: 0.0
  output_dropout: 0.0
  l2: 1.0e-3
  l2_words: 0.0
  average: 0.999
