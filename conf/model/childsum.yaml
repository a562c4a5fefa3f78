# @package _global_
model:
  name: childsum
  _target_: rntn.models.childsum.ChildSum
  dim: 32
  word_dim: null  # the width of the word vectors; by default dim
