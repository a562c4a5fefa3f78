"""What rntn asks of a cluster: the other processes of a run, and Slurm's limit on arrays."""

import os
import re
import subprocess
import sys
from contextlib import suppress

from rntn.errors import InputError

_VARIABLES = "RNTN_COORDINATOR", "RNTN_PROCESSES", "RNTN_PROCESS"
_SLURM_DEFAULT_ARRAY = 1001


def join() -> bool:
    """Start `jax.distributed` if the environment asks for it, and give `is_follower()`."""
    address, count, index = (os.environ.get(name, "") for name in _VARIABLES)
    if address or count or index:
        import jax

        are_numbers = count.isdecimal() and index.isdecimal() and int(index) < int(count)
        if address != "auto" and not (are_numbers and re.fullmatch(r".+:\d+", address)):
            raise InputError(
                "set RNTN_COORDINATOR to auto, or to HOST:PORT with RNTN_PROCESSES=N and "
                "RNTN_PROCESS from 0 to N - 1"
            )
        given = () if address == "auto" else (address, int(count), int(index), None, "deactivate")
        # That service would swallow SIGTERM, and a run resumes after a kill without it.
        jax.config.update("jax_enable_preemption_service", False)
        try:
            if not jax.distributed.is_initialized():
                jax.distributed.initialize(*given)
        except (RuntimeError, ValueError) as error:
            raise InputError(f"RNTN_COORDINATOR={address}: {error}") from error
    return is_follower()


def is_follower() -> bool:
    """Whether this is one of a run's several processes, and not the one that writes its folder."""
    jax = sys.modules.get("jax")
    return bool(jax and jax.distributed.is_initialized() and jax.process_index())


def slurm_array_limit() -> int:
    """The most jobs that Slurm takes in one array."""
    settings = ""
    with suppress(OSError, subprocess.SubprocessError):
        settings = subprocess.check_output(["scontrol", "show", "config"], text=True, timeout=60)
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", settings)
    # A limit of 0 forbids arrays, and submitit sends a single job without one.
    return max(min(map(int, limits), default=_SLURM_DEFAULT_ARRAY), 1)
