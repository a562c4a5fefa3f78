"""Whole commands, timed against the least that any command can cost: `import jax`."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def measure(arguments: Sequence[str], variables: Mapping[str, str]) -> Cost:
    """The wall time and peak memory of `python ARGUMENTS`. Needs Linux or macOS."""
    # An installed package has its bytecode, so the first run here may write ours.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **variables}
    start, command = time.perf_counter(), [sys.executable, *arguments]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=environment, text=True
    ) as process:
        errors = process.stderr and process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{errors}{command} failed")
    unit = 1e6 if sys.platform == "darwin" else 1e3
    return Cost(time.perf_counter() - start, usage.ru_maxrss / unit)


def against_import(arguments: Sequence[str], variables: Mapping[str, str], repeats: int) -> str:
    """Median times. The two commands take turns, since the machine's speed drifts."""
    commands = arguments, ["-c", "import jax"]
    rounds = [[measure(each, variables).seconds for each in commands] for _ in range(repeats)]
    ours, floor = map(statistics.median, zip(*rounds, strict=True))
    return f"{ours:.2f} s, {ours / floor:.2f} times `import jax` ({floor:.2f} s)"
