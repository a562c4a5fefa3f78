"""Time training with each feature, on an input and on ten times that input: command and Python.

    pip install '.[pretrained]'
    python scripts/benchmark_growth.py [--rows bilstm distil]

Every process starts with an empty cache, so its time includes compiling. Needs SST and the IMDB
reviews.
"""

import argparse
import csv
import tempfile
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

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


class Row(NamedTuple):
    write: Callable[[Path, int], None]
    small: int
    overrides: str
    """Of `rntn train`, in which {} is the input."""


ROWS = {
    "bilstm": Row(trees, 8544, "data.train={} encoder=bilstm"),
    "frozen": Row(trees, 854, f"data.train={{}} encoder=pretrained encoder.name={MINILM}"),
    "distil": Row(reviews, 400, "data=sst5 data.teacher=bundled data.unlabelled={}"),
    "finetune": Row(table, 854, "data.train={} train.init=bundled"),
}


def costs(row: Row, size: int, folder: Path) -> Iterator[str]:
    row.write(path := folder / f"input.{'csv' if row.write is table else 'txt'}", size)
    own = [each.format(path) for each in row.overrides.split()]
    if "data=sst5" not in own:
        trees(dev := folder / "dev.txt", 1101, "dev")
        own += ["data=files", f"data.dev={dev}"]
    call = "import sys, rntn; rntn.train(*sys.argv[1:])"
    for way, start in {"command": ["-m", "rntn", "train"], "Python": ["-c", call]}.items():
        arguments = [*start, *own, "train.epochs=1", f"out={folder / way}"]
        seconds, memory = measure(arguments, {"RNTN_CACHE": str(folder / f"{way}-cache")})
        yield f"{way} {seconds:.1f} s, {memory / 1000:.2f} GB"


def main() -> None:
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--rows", nargs="*", choices=ROWS, default=ROWS)
    print(processor(), flush=True)
    for name in command.parse_args().rows:
        for size in (ROWS[name].small, 10 * ROWS[name].small):
            with tempfile.TemporaryDirectory() as scratch:
                found = "; ".join(costs(ROWS[name], size, Path(scratch)))
                print(f"{name}, {size:,}: {found}", flush=True)


if __name__ == "__main__":
    main()
