# A random split.dev_share is the dev set.
defaults:
  - common/keys@_here_
  - _self_

name: random
