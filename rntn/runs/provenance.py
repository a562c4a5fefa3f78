"""The software and hardware that a run had."""

import platform
import subprocess
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from rntn.storage import cores

_PACKAGES = ("rntn", "jax", "jaxlib", "flax", "optax", "numpy", "hydra-core")


@cache
def provenance() -> dict[str, Any]:
    import jax

    versions = {"python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    device = jax.devices()[0]
    name = processor() if device.platform == "cpu" else device.device_kind
    return {"device": name, "versions": versions, "commit": _commit()}


def processor() -> str:
    name = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        name = next(line for line in lines if line.startswith("model name")).partition(": ")[2]
    return f"CPU, {cores()} cores of {name}"


def _commit() -> str | None:
    """Of rntn's own checkout, if it runs from one."""
    root = Path(__file__).parents[2]
    if (root / ".git").exists():
        command = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40"]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None
