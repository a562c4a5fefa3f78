"""Time each feature on an input and on ten times that input: by its command, and in Python.

    pip install '.[pretrained]'
    python scripts/benchmark_growth.py [--rows bilstm distil]

Every process starts with an empty cache, so its time includes compiling. Needs SST and the IMDB
reviews.
"""

import argparse
import csv
import os
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bundling.scores import as_ordinary_text
from start_up import measure

import rntn
from rntn.data.imdb import imdb_reviews
from rntn.runs.provenance import processor
from rntn.storage import reading

MINILM = "sentence-transformers/all-MiniLM-L6-v2"


def trees(path: Path, count: int, split: str = "train") -> None:
    """SST's trees, repeated as needed."""
    lines = islice(cycle(rntn.format_trees(rntn.read_sst()[split])), count)
    path.write_text("\n".join(lines), "utf-8")


def table(path: Path, count: int) -> None:
    """SST's sentences as they would be typed, with their labels, repeated as needed."""
    train = rntn.read_sst()["train"]
    rows = zip(map(as_ordinary_text, train.sentences()), train.labels[train.roots], strict=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *islice(cycle(rows), count)])


def reviews(path: Path, count: int) -> None:
    with reading(imdb_reviews()) as file:
        path.write_text("".join(islice(file, count)), "utf-8")


def vectors(path: Path, count: int) -> None:
    matrix = np.random.default_rng(0).standard_normal((count, 100), np.float32)
    rntn.write_vectors(rntn.WordVectors([f"w{at}" for at in range(count)], matrix), path)


def runs(path: Path, count: int) -> None:
    """Ten seeds of each of several learning rates."""
    rates = ",".join(str(0.01 * (1 + at)) for at in range(count // 10))
    sweep = f"-m rntn train -m data=sample model=rnn train.epochs=1 seed=range(10) out={path}"
    measure([*sweep.split(), f"optimizer.lr={rates}"], {})


class Row(NamedTuple):
    write: Callable[[Path, int], None]
    small: int
    command: str
    """The arguments of `rntn`, in which {} is the input."""
    python: str = "rntn.train(*sys.argv[2:])"
    """The same work in Python, where `sys.argv` has the same arguments."""


FILES = "train train.epochs=1 data=files data.dev=../dev.txt data.train={}"
SUFFIXES: dict[object, str] = {table: ".csv", vectors: ".bin", runs: ""}
ROWS = {
    "train": Row(trees, 8544, FILES),
    "table": Row(table, 854, FILES),
    "bilstm": Row(trees, 8544, f"{FILES} encoder=bilstm"),
    "frozen": Row(trees, 854, f"{FILES} encoder=pretrained encoder.name={MINILM}"),
    "distil": Row(reviews, 400, "train train.epochs=1 data.teacher=bundled data.unlabelled={}"),
    "finetune": Row(table, 854, f"{FILES} train.init=bundled"),
    "glove": Row(
        reviews,
        7500,
        "embed embedding=glove embedding.epochs=1 embedding.corpus={}",
        "rntn.embed(*sys.argv[2:])",
    ),
    "evaluate": Row(trees, 8544, "evaluate bundled --file {}", "rntn.evaluate(*sys.argv[2::2])"),
    "neighbors": Row(
        vectors,
        100_000,
        "vectors neighbors {} w1",
        "rntn.read_vectors(sys.argv[3]).neighbors('w1')",
    ),
    "convert": Row(
        vectors,
        100_000,
        "vectors convert {} out.txt",
        "rntn.write_vectors(rntn.read_vectors(sys.argv[3]), 'out.txt')",
    ),
    "report": Row(runs, 20, "report {}", "rntn.report(sys.argv[2]).write('report')"),
}


def costs(row: Row, size: int, folder: Path) -> Iterator[str]:
    path = folder / f"input{SUFFIXES.get(row.write, '.txt')}"
    # A child's peak memory starts at its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as writer:
        writer.submit(row.write, path, size).result()
        writer.submit(trees, folder / "dev.txt", 1101, "dev").result()
    arguments = [each.format(path) for each in row.command.split()]
    ways = {"command": ["-m", "rntn"], "Python": ["-c", f"import sys, rntn; {row.python}"]}
    for way, start in ways.items():
        (own := folder / way).mkdir()
        with chdir(own):
            seconds, memory = measure([*start, *arguments], {"RNTN_CACHE": str(own / "cache")})
        yield f"{way} {seconds:.1f} s, {memory / 1000:.2f} GB"


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS)
    if data := os.environ.get("RNTN_DATA"):  # The work is done in scratch folders.
        os.environ["RNTN_DATA"] = str(Path(data).resolve())
    print(processor(), flush=True)
    for name in command.parse_args().rows:
        for size in (ROWS[name].small, 10 * ROWS[name].small):
            with tempfile.TemporaryDirectory() as scratch:
                found = "; ".join(costs(ROWS[name], size, Path(scratch)))
                print(f"{name}, {size:,}: {found}", flush=True)


if __name__ == "__main__":
    main()
