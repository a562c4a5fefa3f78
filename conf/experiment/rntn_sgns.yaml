# @package _global_
# An RNTN on skip-gram vectors that are trained here, on the IMDB reviews without their labels.
# rntn train experiment=rntn_sgns [embedding.corpus=FILE]; docs/results.md has scores and times.
defaults:
  - override /model: rntn
  - override /embedding: sgns

experiment: rntn_sgns
embedding: {corpus: imdb}
train: {epochs: 16}
optimizer: {lr: 0.04, word_lr: 0.08}
regularise: {leaf_dropout: 0.15, l2: 0.03}
