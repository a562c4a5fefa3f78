"""Times an epoch of SST or SICK beside PyTorch (batched by level) and DyNet (autobatching).

    pip install '.[peers]'
    python scripts/benchmark_train.py
    python scripts/benchmark_train.py --dim 100 --batch-size 256 --fraction 0.12 --peers torch
    python scripts/benchmark_train.py --data sick --vectors glove.840B.300d.txt

Each contender has a process of its own, and they take turns, so that a slow spell of the machine
falls on all of them. An epoch includes shuffling and batching; the figure is the median one.
"""

import argparse
import importlib
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

import numpy as np

import rntn
from rntn.runs.provenance import processor
from rntn.storage import cores
from rntn.text.vocabulary import Vocabulary

actions: dict[str, Callable[[], Any]] = {}  # of the contender in this process


def prepare_rntn(model: str, options: argparse.Namespace) -> None:
    import jax

    from rntn.config.compose import compose
    from rntn.runs.job import Planner
    from rntn.runs.trials import Trials

    sizes = [f"model.dim={options.dim}", f"train.batch_size={options.batch_size}"]
    sizes += [f"model.word_dim={options.word_dim}"] if options.word_dim else []
    if options.data == "sick":
        sizes += ["experiment=sick_childsum", f"embedding.path={options.vectors}"]
    job = Planner()(compose("train", [f"model={model}", *sizes, *data_overrides(options)]))
    trial = Trials([job]).of(job)
    run, trainer = trial.first, trial.trainer.spread_over(jax.devices()[: options.devices])

    def epoch() -> None:
        nonlocal run
        [(state, _)] = trainer.epoch([run])
        run = run._replace(state=state, epoch=run.epoch + 1)

    actions.update(epoch=epoch, infer=lambda: trial.initial.predict(job.dataset.train))


def prepare_peer(peer: str, threads: int, model: str, options: argparse.Namespace) -> None:
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(threads)
    options.device = options.device.replace("tpu", "cpu")  # The peers cannot use a TPU.
    trees, rng = rntn.load_dataset(*data_overrides(options)).train, np.random.default_rng(0)
    ids = Vocabulary.of(trees.words, lowercase=True).ids(trees.words)
    module = importlib.import_module(
        f"peers.{peer}_{'childsum' if model == 'childsum' else 'trees'}"
    )
    train = module.trainer(model, trees, ids, options)
    actions["epoch"] = lambda: train(rng.permutation(len(trees)))
    actions["warm up"] = lambda: train(np.arange(2 * options.batch_size))


def data_overrides(options: argparse.Namespace) -> list[str]:
    return [f"data={options.data}", f"split.fraction={options.fraction}"]


def timed(action: str) -> float:
    began = time.perf_counter()
    actions[action]()
    return time.perf_counter() - began


def peak_gigabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e9 if sys.platform == "darwin" else peak * 1024 / 1e9


def compare(model: str, options: argparse.Namespace) -> list[str]:
    threads = sorted({1, cores()}) if options.device != "cuda" else [cores()]
    peers = [("torch", count) for count in threads if "torch" in options.peers]
    if "dynet" in options.peers and model != "treelstm" and options.device == "cpu":
        peers.append(("dynet", 1))
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        ours, *theirs = (stack.enter_context(ProcessPoolExecutor(1, spawn)) for _ in [0, *peers])
        ours.submit(prepare_rntn, model, options).result()
        first = ours.submit(timed, "epoch").result()
        for process, (peer, count) in zip(theirs, peers, strict=True):
            process.submit(prepare_peer, peer, count, model, options).result()
            process.submit(timed, "warm up").result()
        rounds = [
            [process.submit(timed, "epoch").result() for process in (ours, *theirs)]
            for _ in range(options.rounds)
        ]
        memory = ours.submit(peak_gigabytes).result()
        inference = min(ours.submit(timed, "infer").result() for _ in range(3))
    epoch, *others = map(statistics.median, zip(*rounds, strict=True))
    best = {peer: took for took, (peer, _) in sorted(zip(others, peers, strict=True), reverse=True)}
    trees = len(rntn.load_dataset(*data_overrides(options)).train)
    return [
        model,
        f"{epoch:.3f} s",
        *(f"{best[peer]:.2f} s" if peer in best else "" for peer in ("torch", "dynet")),
        f"{min(others) / epoch:.1f}×" if others else "",
        f"{first - epoch:.1f} s",
        f"{trees / inference:,.0f}",
        f"{memory:.2f} GB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--models", nargs="+", default=["rnn", "mvrnn", "rntn"])
    parser.add_argument(
        "--peers", nargs="*", default=["torch", "dynet"], choices=["torch", "dynet"]
    )
    parser.add_argument("--dim", type=int, default=25)
    parser.add_argument("--word-dim", type=int, help="for a Tree-LSTM; by default --dim")
    parser.add_argument("--batch-size", type=int, default=27)
    parser.add_argument("--data", default="sst5", choices=["sst5", "sample", "sick"])
    parser.add_argument("--vectors", help="for SICK: a file of vectors with 300 dimensions")
    parser.add_argument("--fraction", type=float, default=1.0, help="of the training trees")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda", "tpu"])
    parser.add_argument("--devices", type=int, default=1, help="that share each of our batches")
    if parser.parse_args().data == "sick":
        parser.set_defaults(models=["childsum"], dim=300, word_dim=300, batch_size=25)
    options = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = options.device
    os.environ["JAX_NUM_CPU_DEVICES"] = str(options.devices)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyTorch needs the card too.

    print(f"{processor()}; {vars(options)}\n")
    print("| model | rntn | PyTorch | DyNet | ratio | compiling | inference, trees/s | memory |")
    print("|---" * 8 + "|")
    for model in options.models:
        print(f"| {' | '.join(compare(model, options))} |", flush=True)


if __name__ == "__main__":
    main()
