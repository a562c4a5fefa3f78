# @package _global_
defaults:
  - override /model: treelstm
  - override /embedding: file
experiment: treelstm_glove
