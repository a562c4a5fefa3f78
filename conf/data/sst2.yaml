# SST in two classes: the trees whose root is not neutral, with neutral nodes unlabelled.
defaults:
  - common/keys@_here_
  - _self_

name: sst2
