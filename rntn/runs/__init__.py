"""Configs, run folders, sweeps and reports."""
