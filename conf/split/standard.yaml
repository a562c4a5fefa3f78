# The data set's own training and dev sets.
defaults:
  - common/keys@_here_
  - _self_

name: standard
