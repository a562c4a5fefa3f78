# Needs the tensorboard extra.
name: tensorboard
_target_: rntn.training.callbacks.TensorBoard
folder: tensorboard  # inside the run's folder
