"""Time `rntn predict` as a user meets it: whole commands, with start-up and compilation.

    python scripts/benchmark_predict.py [--sentences 10000 100000]

The text is SST's sentences as they would be typed, repeated as needed. Needs Linux or macOS.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

from rebuild_bundled import as_ordinary_text

import rntn
from rntn.runs.provenance import processor

SENTENCE = "This movie was actually neither that funny, nor super witty."
REPEATS = 3


def measure(arguments: Sequence[str], cache: Path) -> tuple[float, float]:
    """A command's seconds, and its peak memory in MB."""
    start, environment = time.perf_counter(), os.environ | {"RNTN_CACHE": str(cache)}
    command = [sys.executable, "-m", "rntn", *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main(sizes: Sequence[int], folder: Path) -> None:
    print(processor(), end="\n\n")
    print("| command | seconds | sentences a second | peak MB |\n|---|---|---|---|")

    def short(name: str, arguments: Sequence[str], caches: Sequence[str]) -> None:
        runs = [measure(arguments, folder / cache) for cache in caches]
        seconds, memory = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {seconds:.2f} | | {memory:.0f} |", flush=True)

    short("`--help`", ["--help"], ["0"] * REPEATS)
    short("one sentence, first ever", ["predict", SENTENCE], [str(n) for n in range(REPEATS)])
    short("one sentence, later", ["predict", SENTENCE], ["0"] * REPEATS)

    sentences = [words for trees in rntn.read_sst().values() for words in trees.sentences()]
    lines = [as_ordinary_text(words) + "\n" for words in sentences]
    for size in sizes:
        (path := folder / "text.txt").write_text("".join(islice(cycle(lines), size)), "utf-8")
        arguments = ["predict", "--format=json", f"--file={path}"]
        seconds, memory = measure(arguments, folder / f"empty-{size}")
        name = f"{size:,} sentences to JSON, first ever"
        print(f"| {name} | {seconds:.1f} | {size / seconds:,.0f} | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--sentences", type=int, nargs="*", default=[10_000, 100_000])
    with tempfile.TemporaryDirectory() as scratch:
        main(command.parse_args().sentences, Path(scratch))
