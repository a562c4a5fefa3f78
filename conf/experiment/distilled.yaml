# @package _global_
# A Tree-LSTM on GloVe that learns from a teacher's labels, on SST and on the IMDB reviews.
# rntn train experiment=distilled data.teacher=RUN embedding.path=FILE; see docs/distillation.md.
defaults:
  - override /model: sized/distilled  # a Tree-LSTM; model= replaces it, sizes and all
  - override /embedding: file
  - override /optimizer: adam
  - override /schedule: linear

experiment: distilled
data: {unlabelled: imdb, unlabelled_words: 2000000}
train: {epochs: 6, batch_size: 100, word_scale: 0.01, length_power: 0.4, root_weight: 2.0}
schedule: {warmup: 0.02}
optimizer: {lr: 3.0e-3, word_lr: 5.0e-3}
regularise:
  word_dropout: 0.1
  leaf_dropout: 0.1
  cell_dropout: 0.0
  output_dropout: 0.0
  l2: 0.0
  l2_tensor: 0.1
  l2_classifier: 0.0
  l2_words: 0.0
  average: 0.0
  word_average: 0.0
