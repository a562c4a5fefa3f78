# @package _global_
# The defaults of CoreNLP's sentiment trainer. Some date from 2014, after the paper.
# rntn train experiment=corenlp model=rntn; docs/results.md has scores and times.
defaults:
  - override /optimizer: corenlp
  - override /head: softmax

experiment: corenlp
model: {dim: 25}
head: {initial: corenlp}
data: {lowercase: false}
train:
  epochs: 400
  batch_size: 27
  batches: shuffled
  select: fine_all
  word_scale: 0.1
  length_power: 0.0
regularise:
  l2: 1.0e-3
  l2_bias: 1.0e-3
  l2_tensor: 1.0e-3
  l2_classifier: 1.0e-4
  l2_words: 1.0e-4
  word_dropout: 0.0
  leaf_dropout: 0.0
  cell_dropout: 0.0
  output_dropout: 0.0
  average: 0.0
  word_average: 0.0
