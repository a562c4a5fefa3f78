# SST's original release: each phrase's score from 0 to 1, and the nearest of 25 levels.
defaults:
  - common/keys@_here_
  - _self_

name: sst_scores
