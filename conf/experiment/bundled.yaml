# @package _global_
# The bundled model. scripts/rebuild_bundled.py gives it its teacher and more text.
defaults:
  - distilled
  - _self_
  - override /embedding: sgns

experiment: bundled
data: {informal: true}
embedding: {corpus: imdb}
model: {word_dim: 100}
