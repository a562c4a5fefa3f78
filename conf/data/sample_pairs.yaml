# Pairs of the sample's sentences, scored from 1 to 5 by how alike their sentiments are.
defaults:
  - common/keys@_here_
  - _self_

name: sample_pairs
