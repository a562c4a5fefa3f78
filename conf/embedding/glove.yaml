# GloVe (Pennington et al. 2014): fits the logarithms of co-occurrence counts.
defaults:
  - common/keys@_here_
  - _self_

name: glove
window: 10
epochs: 15
lr: 0.2
