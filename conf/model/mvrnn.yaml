# @package _global_
model:
  name: mvrnn
  _target_: rntn.models.mvrnn.MVRNN
  dim: 25
  reconstruction: 0.0
