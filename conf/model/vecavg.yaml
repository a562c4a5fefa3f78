# @package _global_
model:
  name: vecavg
  _target_: rntn.models.vecavg.VecAvg
  dim: 32
  reconstruction: 0.0
