"""Times a sweep of seeds against one lone command, and against the joblib launcher.

    pip install '.[joblib]'
    python scripts/benchmark_sweep.py
    python scripts/benchmark_sweep.py --runs 64 --no-joblib model=rntn

Every command starts with an empty compilation cache.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rntn import Run
from rntn.runs.provenance import processor


def timed(folder: Path, *arguments: str) -> float:
    command = [sys.executable, "-m", "rntn", "train", *arguments, f"out={folder}"]
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}-compiled"}
    began = time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--runs", type=int, default=16)
    parser.add_argument("--no-joblib", action="store_true")
    options = parser.parse_args()
    overrides = ["model=rnn", "train.epochs=3", *options.overrides]
    sweep = ["-m", *overrides, f"seed=range({options.runs})"]

    print(processor(), *sweep)
    with tempfile.TemporaryDirectory() as scratch:
        lone = timed(Path(scratch, "lone"), *overrides)
        history = Run(Path(scratch, "lone")).history
        steady = len(history) * statistics.median(line["seconds"] for line in history[1:])
        print(f"one command: {lone:.1f} s; its steady training and evaluation: {steady:.2f} s")
        print(f"one command and {options.runs} steady runs: {lone + options.runs * steady:.1f} s")
        print(f"the sweep: {timed(Path(scratch, 'fused'), *sweep):.1f} s")
        if not options.no_joblib:
            print(
                f"joblib: {timed(Path(scratch, 'joblib'), *sweep, 'hydra/launcher=joblib'):.1f} s"
            )


if __name__ == "__main__":
    main()
