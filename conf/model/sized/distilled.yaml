# @package _global_
defaults:
  - /model/treelstm@_global_
  - _self_

model: {dim: 150, word_dim: 300}
embedding: {project: false}
