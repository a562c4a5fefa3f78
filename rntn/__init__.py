"""Compositional sentiment in JAX."""
