# No pretrained vectors: the tree model learns its own from a random start.
defaults:
  - common/keys@_here_
  - _self_

name: random
