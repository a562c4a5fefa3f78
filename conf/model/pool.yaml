# @package _global_
model:
  name: pool
  _target_: rntn.models.pool.Pool
  dim: 32
  word_dim: null  # the width of the word vectors; by default dim
  reconstruction: 0.0
