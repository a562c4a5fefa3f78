# @package _global_
# For data that labels whole texts only: docs/labelled-text.md has the command and the scores.
# One label a tree is little to learn from, so the word vectors do most of the work (they have seen
# unlabelled reviews only), and gates carry the root's gradient down to the words.
defaults:
  - override /model: treelstm
  - override /embedding: file
experiment: sentences
embedding: {path: bundled}
model: {dim: 32}
train: {epochs: 12, batch_size: 27, length_power: 0.0}
optimizer: {lr: 0.07, word_lr: 0.01}
regularise:
  word_dropout: 0.15
  pretrained_dropout: 0.2
  leaf_dropout: 0.2
  cell_dropout: 0.1
  output_dropout: 0.1
  l2: 1.0e-4
  average: 0.99
