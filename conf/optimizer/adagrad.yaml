# The rates are in train.yaml, or in the file of a model that was tuned to others.
name: adagrad
