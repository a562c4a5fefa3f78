# word2vec's skip-gram (Mikolov et al. 2013): a word predicts its neighbours.
defaults:
  - common/keys@_here_
  - _self_

name: sgns
