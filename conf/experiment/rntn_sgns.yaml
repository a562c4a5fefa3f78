# @package _global_
defaults:
  - override /model: rntn
  - override /embedding: sgns
experiment: rntn_sgns
embedding: {corpus: imdb}
