"""Times a sweep of seeds against one lone command, and against the joblib launcher.

    pip install '.[joblib]'
    python scripts/benchmark_sweep.py
    python scripts/benchmark_sweep.py --runs 64 --no-joblib model=rntn

Every command starts with an empty compilation cache. `--repeat` instead trains 200 short runs on
SST, and times the same command again, which finds them all finished:

    python scripts/benchmark_sweep.py --repeat
"""

import argparse
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from start_up import against_import, measure

from rntn import Run
from rntn.runs.provenance import processor

SHORT_RUNS = (
    "model=rnn",
    "train.epochs=1",
    "seed=range(10)",
    "optimizer.lr=0.01,0.02,0.05,0.1",
    "regularise.l2=0,1e-5,1e-4,1e-3,1e-2",
)


def training(folder: Path, *arguments: str) -> tuple[list[str], dict[str, str]]:
    """A command's arguments and its environment variables."""
    command = ["-m", "rntn", "train", *arguments, f"out={folder}"]
    return command, {"JAX_COMPILATION_CACHE_DIR": f"{folder}-compiled"}


def timed(folder: Path, *arguments: str) -> float:
    return measure(*training(folder, *arguments)).seconds


def repeat(overrides: Sequence[str]) -> None:
    sweep = ["-m", *SHORT_RUNS, *overrides]
    print(processor(), *sweep)
    with tempfile.TemporaryDirectory() as scratch:
        print(f"the sweep: {timed(folder := Path(scratch, 'sweep'), *sweep):.1f} s", flush=True)
        print(f"repeating it: {against_import(*training(folder, *sweep), repeats=3)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--runs", type=int, default=16)
    parser.add_argument("--no-joblib", action="store_true")
    parser.add_argument("--repeat", action="store_true")
    options = parser.parse_args()
    if options.repeat:
        return repeat(options.overrides)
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
