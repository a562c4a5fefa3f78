name: adam
lr: 1.0e-3
word_lr: 0.01
eps: 1.0e-12
