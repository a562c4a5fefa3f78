"""Text files that a user has put in `RNTN_DATA` in place of a download."""

import os
from pathlib import Path


def prepared_copy(name: str) -> Path | None:
    """The file of this name, plain or compressed, in that folder or one directly inside it."""
    if not (folder := os.environ.get("RNTN_DATA")):
        return None
    patterns = [
        f"{inside}{name}{end}" for inside in ("", "*/") for end in ("", ".gz", ".bz2", ".xz")
    ]
    return next((path for pattern in patterns for path in sorted(Path(folder).glob(pattern))), None)
