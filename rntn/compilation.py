"""Keeping compiled programs between commands."""

import os

from rntn.storage import cache_dir

MAX_BYTES = 2**30


def keep_compiled() -> None:
    """Turn on JAX's compilation cache, unless the user has set it up. For commands only."""
    import jax

    folder = cache_dir() / "compiled"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return  # A read-only cache costs time and nothing else.
    if os.access(folder, os.W_OK) and not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
        jax.config.update("jax_compilation_cache_max_size", MAX_BYTES)
