"""A binary constituency parser."""
