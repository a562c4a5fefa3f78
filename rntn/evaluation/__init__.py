"""Metrics, probes, baselines and significance tests."""
