# The Stanford Sentiment Treebank, in five classes.
defaults:
  - common/keys@_here_
  - _self_

name: sst5
