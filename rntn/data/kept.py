"""Trees that are costly to make, in the user's cache."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rntn.cache import cached
from rntn.storage import read_arrays, write_arrays
from rntn.trees.trees import Trees

_FILE = "trees.safetensors"


def cached_trees(kind: str, key: Any, make: Callable[[Path | None], Trees]) -> Trees:
    return cached(
        kind,
        key,
        make,
        lambda folder: Trees.from_arrays(read_arrays(folder / _FILE)[0]),
        lambda trees, folder: write_arrays(folder / _FILE, trees.to_arrays()),
    )
