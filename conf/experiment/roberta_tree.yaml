# @package _global_
# RoBERTa, fine-tuned under a Tree-LSTM: the most accurate model here, and the students' teacher.
# docs/results.md has scores and times.
defaults:
  - override /encoder: pretrained
  - override /model: sized/roberta_tree  # a Tree-LSTM; model= replaces it, sizes and all
  - override /head: span
  - override /optimizer: adam
  - override /schedule: linear

experiment: roberta_tree
encoder: {name: FacebookAI/roberta-base, freeze: false, dim: 64}
train:
  epochs: 3
  batch_size: 32
  length_power: 0.4
  root_weight: 3.0
  word_scale: 0.01
  precision: bfloat16
schedule: {warmup: 0.075}
optimizer: {lr: 1.0e-3, word_lr: 0.03, encoder_lr: 3.0e-5}
regularise:
  word_dropout: 0.1
  pretrained_dropout: 0.1
  leaf_dropout: 0.1
  output_dropout: 0.1
  l2: 0.0
  l2_classifier: 0.0
  l2_words: 0.0
  average: 0.0
  word_average: 0.0
