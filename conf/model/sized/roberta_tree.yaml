# @package _global_
# A leaf is a state of 768 and a word vector of 64.
defaults:
  - /model/treelstm@_global_
  - _self_

model: {dim: 192, word_dim: 832}
