"""Composing configs with Hydra, and the typed settings that they become."""
