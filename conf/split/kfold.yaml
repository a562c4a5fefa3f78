# Fold split.fold of split.k is the dev set.
defaults:
  - common/keys@_here_
  - _self_

name: kfold
