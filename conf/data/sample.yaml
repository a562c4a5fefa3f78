# A small synthetic treebank that needs no download.
defaults:
  - common/keys@_here_
  - _self_

name: sample
