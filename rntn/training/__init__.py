"""The step, the epoch, optimisers and saved models."""
