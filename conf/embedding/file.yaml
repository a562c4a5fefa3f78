# Vectors read from embedding.path.
defaults:
  - common/keys@_here_
  - _self_

name: file
