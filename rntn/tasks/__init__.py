"""Heads, losses and metrics, a file for each task."""
