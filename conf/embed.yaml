defaults:
  - embedding: sgns
  - _self_
