# SICK's sentence pairs, with their relatedness; data.label_column=entailment gives three classes.
defaults:
  - common/keys@_here_
  - _self_

name: sick
