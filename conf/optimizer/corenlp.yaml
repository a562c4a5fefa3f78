# AdaGrad as CoreNLP has it: eps is outside the root, and the sums are reset at each epoch.
name: corenlp
lr: 0.01
word_lr: null
tensor_lr_scale: 1.0
eps: 1.0e-3
reset: true
