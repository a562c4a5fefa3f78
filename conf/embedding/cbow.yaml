# word2vec's continuous bag of words (Mikolov et al. 2013): the neighbours predict the word.
defaults:
  - common/keys@_here_
  - _self_

name: cbow
