# @package _global_
model:
  name: rntn
  _target_: rntn.models.rntn.RNTN
  dim: 32
  reconstruction: 0.0
