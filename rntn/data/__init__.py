"""Data sets, splits and downloads."""
