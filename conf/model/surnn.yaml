# @package _global_
# Needs trees with syntactic categories or relations.
model:
  name: surnn
  _target_: rntn.models.surnn.SURNN
  dim: 32
  reconstruction: 0.0
