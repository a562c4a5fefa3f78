# @package _global_
# The method of Socher et al. 2013: plain AdaGrad from tiny word vectors, one rate for all weights,
# and no dropout or averaging. The paper chose size, rate, L2 and batch size on dev. These values lie
# within search=paper, which `rntn reproduce main` runs for each composer.
experiment: paper
model: {dim: 30}
train:
  epochs: 25
  patience: 4
  batch_size: 25
  word_scale: 5.8e-5  # the spread of U(±0.0001)
  length_power: 0.0
optimizer: {lr: 0.03, word_lr: null, tensor_lr_scale: 1.0}
regularise:
  l2: 1.0e-3
  l2_bias: ${.l2}
  l2_tensor: 0.3  # With the L2 of the other weights, the RNTN learns only at very low rates.
  l2_classifier: ${.l2}
  l2_words: ${.l2}
  word_dropout: 0.0
  leaf_dropout: 0.0
  cell_dropout: 0.0
  output_dropout: 0.0
  average: 0.0
  word_average: 0.0
