"""The precision of matrix products."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import jax


@contextmanager
def full_precision() -> Iterator[None]:
    """Products that are traced here keep all their inputs' bits, unless the user chose otherwise.

    By default a TPU rounds float32 inputs to 8 bits and a GPU to 11. The MV-RNN's matrices are the
    identity plus a small change, which that would erase. It also serves as a decorator.
    """
    with jax.default_matmul_precision(jax.default_matmul_precision.value or "highest"):
        yield


def has_bfloat16() -> bool:
    """Whether the device multiplies bfloat16 itself. Other CPUs are faster in float32."""
    if jax.default_backend() != "cpu":
        return True
    features = Path("/proc/cpuinfo")
    return features.exists() and "bf16" in features.read_text()
