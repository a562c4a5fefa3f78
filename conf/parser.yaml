# Trains the span parser: rntn train --config-name parser [overrides]
# The bundled parser is this with embedding=sgns embedding.corpus=imdb; its model card has scores.
defaults:
  - embedding: random   # random gives no pretrained vectors; any other kind goes in frozen
  - _self_

embedding:
  keep: 40000

treebank:
  name: sst             # sst | sample; naming a training file takes its place
  train: null           # PTB trees; their labels, numbers or categories, are ignored
  dev: null             # by default a tenth of the training trees is held out
  test: null

network:
  word_dim: 32
  spelling_dim: 48
  hidden: 160           # units a direction
  layers: 2
  span_dim: 128
  dropout: 0.33

train:
  epochs: 24
  batch_words: 640
  lr: 4.0e-3            # AdamW's peak rate; it falls to zero by the last epoch
  weight_decay: 0.1
  word_dropout: 0.15
  min_count: 3          # rarer words have only their spelling and their pretrained vector

seed: 0
out: null
overwrite: false
