# Any Optax optimiser can be given like this: a _target_, an lr, and its own arguments.
name: adamw
_target_: optax.adamw
lr: 1.0e-3
word_lr: 0.01
weight_decay: 0.01
b1: 0.9
b2: 0.999
