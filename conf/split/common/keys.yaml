# Folds and random splits recut train and dev; a test set stays the test set.
k: 5
fold: 0
dev_share: 0.1   # held out by split=random, and where there is no dev file
fraction: 1.0    # of the training trees that are used
seed: 0
