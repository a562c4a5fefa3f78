# Compares the roots of two sentences (Tai et al. 2015).
name: pair
_target_: rntn.tasks.heads.PairHead
hidden: 50
symmetric: true
