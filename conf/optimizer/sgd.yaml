name: sgd
lr: 0.005
word_lr: 0.5
