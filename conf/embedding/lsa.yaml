# A count model: a weighted co-occurrence matrix, reduced to embedding.dim columns.
defaults:
  - common/keys@_here_
  - _self_

name: lsa
