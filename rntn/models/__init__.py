"""The fold, the composers that run on it, and the classifier."""
