"""Checks a GPU's or a TPU's results against the CPU's, times it, and prints rows for the docs.

    pip install '.[cuda]' torch  # Or '.[tpu]'. PyTorch then runs on the host's cores.
    python scripts/benchmark_accelerator.py

The checks need no download. The timings use SST and the IMDB reviews. If a check fails, nothing is
timed and the exit status is 1. `--device cpu --quick` is a short trial with no accelerator.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import rntn
from rntn.data.imdb import imdb_reviews
from rntn.runs.provenance import processor

SMALL = "data=sample", "split.fraction=0.25", "train.epochs=2"
PARTS = "checks", "training", "sweeps", "vectors"
TRAININGS = (
    "--models rnn mvrnn rntn --dim 25 --batch-size 27",
    "--models rnn mvrnn rntn --dim 100 --batch-size 256",
    "--models treelstm --dim 150 --word-dim 300 --batch-size 100",
)

Call = Callable[..., Any]


@contextmanager
def process_on(platform: str) -> Iterator[Call]:
    """Calls functions in a process of their own, since only one process can hold a TPU."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, choose, (platform,)) as process:
        yield lambda *call: process.submit(in_empty_folder, *call).result()


def choose(platform: str) -> None:
    import jax

    # A pretrained encoder reads its weights in a callback, which needs the CPU too.
    if platform:
        jax.config.update("jax_platforms", ",".join(dict.fromkeys([platform, "cpu"])))


def in_empty_folder(function: Call, *arguments: Any) -> Any:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return function(*arguments)


def hardware() -> tuple[str, int, str]:
    import jax

    devices = jax.local_devices()
    platform = "cuda" if devices[0].platform == "gpu" else devices[0].platform
    cards = f"{len(devices)} × {devices[0].device_kind}"
    return platform, len(devices), f"{cards}; {processor()}; JAX {jax.__version__}"


def history(folder: Any, key: str) -> list[Any]:
    lines = Path(folder, "history.jsonl").read_text().splitlines()
    return [json.loads(line)[key] for line in lines]


def tree_losses(*overrides: str) -> list[float]:
    run = rntn.train(*SMALL, *overrides)
    return [*history(run, "loss"), run.metrics["dev"]["loss"]]


def spread_losses() -> list[float]:
    return tree_losses(f"devices={hardware()[1]}")


def sweep_losses() -> list[float]:
    return [run.metrics["dev"]["loss"] for run in rntn.sweep(*SMALL, "seed=range(4)")]


def vector_losses(method: str) -> list[float]:
    settings = "embedding.dim=16", "embedding.epochs=2", "embedding.workers=1"
    rntn.embed("data=sample", f"embedding={method}", *settings, "out=run")
    return history("run", "loss")


def parser_losses() -> list[float]:
    settings = "treebank.name=sample", "network.hidden=16", "train.epochs=1"
    return history(rntn.train_parser(*settings), "loss")


def parser_f1() -> list[float]:
    gold = rntn.load_dataset("data=sample").dev
    return [rntn.unlabelled_f1(gold, rntn.Parser.load().parse(gold.sentences()))["f1"]]


def bundled_probabilities() -> np.ndarray:
    return rntn.Model.load("bundled").predict(rntn.load_dataset("data=sample").dev).max(1)


def checks(options: argparse.Namespace) -> dict[str, tuple[Call, float]]:
    """Each check's figures, and by what share they may differ from the CPU's."""
    composers = "mvrnn", "vecavg", "pool", "rnn", "rntn", "treelstm", "childsum"
    found: dict[str, tuple[Call, float]] = {
        "the bundled model": (bundled_probabilities, 1e-3),
        "the bundled parser": (parser_f1, 0.02),  # A CPU parses in bfloat16.
        "sgns": (partial(vector_losses, "sgns"), 0.01),
        **{name: (partial(tree_losses, f"model={name}"), 1e-3) for name in composers},
        "bilstm": (partial(tree_losses, "encoder=bilstm"), 1e-3),
        "a fused sweep": (sweep_losses, 1e-3),
        "a run on all devices": (spread_losses, 1e-3),
        **{name: (partial(vector_losses, name), 0.01) for name in ("cbow", "glove")},
        "training the parser": (parser_losses, 0.01),
    }
    if options.encoder:
        tuned = "encoder=pretrained", f"encoder.name={options.encoder}", "encoder.freeze=false"
        found["fine-tuning"] = partial(tree_losses, *tuned), 0.01
    return dict(list(found.items())[: 4 if options.quick else None])


def check(options: argparse.Namespace) -> None:
    heading("check", "largest relative difference from the CPU", "allowed", "result")
    failed = []
    with process_on("cpu") as on_cpu, process_on(options.device) as on_device:
        for name, (figures, allowed) in checks(options).items():
            difference = np.abs(np.divide(on_device(figures), on_cpu(figures)) - 1).max()
            failed += [] if difference <= allowed else [name]
            row(
                name,
                f"{difference:.1e}",
                f"{allowed:.0e}",
                "FAILED" if name in failed else "passed",
            )
    if failed:
        sys.exit(f"the results differ from the CPU's: {', '.join(failed)}")


def time_training(options: argparse.Namespace) -> None:
    print("\nAn epoch beside PyTorch. The aim is a ratio of 10.", flush=True)
    script = Path(__file__).with_name("benchmark_train.py")
    for sizes in ["--models rnn --data sample --rounds 1"] if options.quick else TRAININGS:
        arguments = *sizes.split(), "--device", options.device, "--peers", "torch"
        subprocess.run([sys.executable, script, *arguments], check=True)


def steady_epoch(*overrides: str) -> float:
    """The seconds from one epoch's end to the next, with evaluation and checkpoints."""
    runs = rntn.sweep("train.epochs=5", *overrides)
    # The first epoch compiles, and the last one has no next epoch to overlap with.
    return max(statistics.median(history(run, "seconds")[1:-1]) for run in runs)


def time_sweeps(options: argparse.Namespace) -> None:
    runs, sizes = (2, ("data=sample", "model=rnn")) if options.quick else (64, ())
    seeds = f"seed=range({runs})", "hydra.launcher.mode=vmap"
    heading("sweep", "one run's epoch", f"{runs} runs' epoch", "ratio (the aim is 4)")
    with process_on(options.device) as call:
        lone = call(steady_epoch, *sizes)
        for name, order in {"an order for each run": (), "one order": ("data.seed=0",)}.items():
            fused = call(steady_epoch, *sizes, *seeds, *order)
            row(name, f"{lone:.3f} s", f"{fused:.3f} s", f"{fused / lone:.1f}")


def vectors_epoch(method: str, corpus: Path) -> float:
    settings = {"corpus": f"'{corpus}'", "dim": 100, "epochs": 3}
    rntn.embed(
        f"embedding={method}", *(f"embedding.{k}={v}" for k, v in settings.items()), "out=run"
    )
    return statistics.median(history("run", "train_seconds")[1:])


def time_vectors(options: argparse.Namespace) -> None:
    corpus = (options.corpus or imdb_reviews()).resolve()
    words = rntn.read_corpus(corpus).counts.sum()
    heading("method", "an epoch", "million words a second (the aim is 100)")
    with process_on(options.device) as call:
        for method in ["sgns"] if options.quick else ["sgns", "cbow", "glove"]:
            seconds = call(vectors_epoch, method, corpus)
            row(method, f"{seconds:.2f} s", f"{words / seconds / 1e6:.1f}")


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("--device", default="", choices=["cuda", "tpu", "cpu"], help="by default, what JAX finds")
    add("--only", nargs="+", choices=PARTS, default=PARTS)
    add("--corpus", type=Path, help="a text file for the word vectors, in place of IMDB")
    add("--encoder", help="also check the fine-tuning of this pretrained encoder")
    add("--quick", action="store_true", help="a few checks, and timings on the sample data")
    options = parser.parse_args()
    for name in ("RNTN_DATA", "RNTN_CACHE"):  # The work is done in scratch folders.
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).resolve())
    with process_on(options.device) as call:
        platform, _, description = call(hardware)
    if platform == "cpu" and not options.device:
        sys.exit("JAX finds no GPU or TPU. Install the extra cuda or tpu, or give --device cpu")
    options.device = platform
    print(description)
    for name, part in zip(PARTS, (check, time_training, time_sweeps, time_vectors), strict=True):
        if name in options.only:
            part(options)


if __name__ == "__main__":
    main()
