"""Time the way from typed text to a label: whole commands, and then warm beside DistilBERT.

    pip install '.[peers]'
    python scripts/benchmark_predict.py [--parts cold files warm] [--sentences 10000 100000]

The text is SST's sentences as they would be typed. Files repeat them as needed; the warm part
repeats none.
"""

import argparse
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from bundling.scores import as_ordinary_text
from start_up import against_import, measure

import rntn
from rntn.runs.provenance import processor

SENTENCE = "This movie was actually neither that funny, nor super witty."
REPEATS = 5
PEER_BATCH_SIZES = (16, 32, 64, 128)
TUNING_TEXTS = 512


def cold(folder: Path) -> None:
    arguments, variables = ["-m", "rntn", "predict", SENTENCE], {"RNTN_CACHE": str(folder / "one")}
    seconds, memory = measure(arguments, variables)
    print(f"one sentence, first ever: {seconds:.2f} s, {memory:.0f} MB")
    print(f"one sentence, later: {against_import(arguments, variables, REPEATS)}")
    helped = statistics.median(measure(["-m", "rntn", "--help"], {})[0] for _ in range(REPEATS))
    print(f"--help: {helped:.2f} s", flush=True)


def files(texts: Sequence[str], sizes: Sequence[int], folder: Path) -> None:
    for size in sizes:
        (path := folder / "text.txt").write_text("\n".join(islice(cycle(texts), size)), "utf-8")
        arguments = ["-m", "rntn", "predict", "--format=json", f"--file={path}"]
        seconds, memory = measure(arguments, {"RNTN_CACHE": str(folder / f"empty-{size}")})
        figures = f"{seconds:.1f} s, {size / seconds:,.0f} a second, {memory:.0f} MB"
        print(f"{size:,} sentences to JSON, first ever: {figures}", flush=True)


def warm(texts: Sequence[str], count: int | None) -> None:
    """Both programs warm up on some texts, on which the peer also picks its batch size."""
    from peers.distilbert import positive_probabilities

    tuning, timed = texts[:TUNING_TEXTS], texts[TUNING_TEXTS:][:count]
    predictor = rntn.Predictor(classes=2)

    def labels(texts: Sequence[str]) -> list[int]:
        return [result.label for result in predictor.stream(texts, whole_lines=True)]

    labels([*tuning, "long " * 100])
    ours = rate(labels, timed)
    peers = {size: partial(positive_probabilities, batch_size=size) for size in PEER_BATCH_SIZES}
    positive_probabilities(tuning[:64])
    size = max(peers, key=lambda size: rate(peers[size], tuning))
    theirs = rate(peers[size], timed)
    print(f"warm, {len(timed):,} sentences: {ours:,.0f} a second")
    print(f"DistilBERT in batches of {size}: {theirs:,.0f} a second; ratio {ours / theirs:.1f}")


def rate(work: Callable[[Sequence[str]], object], texts: Sequence[str]) -> float:
    start = time.perf_counter()
    work(texts)
    return len(texts) / (time.perf_counter() - start)


def main() -> None:
    command, parts = argparse.ArgumentParser(description=__doc__), ["cold", "files", "warm"]
    command.add_argument("--parts", nargs="*", choices=parts, default=parts)
    command.add_argument("--sentences", type=int, nargs="*", default=[10_000, 100_000])
    command.add_argument("--warm-sentences", type=int, help="by default nearly all of SST's")
    options = command.parse_args()
    print(processor(), flush=True)
    sentences = [words for trees in rntn.read_sst().values() for words in trees.sentences()]
    texts = list(map(as_ordinary_text, sentences))
    random.Random(0).shuffle(texts)
    with tempfile.TemporaryDirectory() as scratch:
        if "cold" in options.parts:
            cold(Path(scratch))
        if "files" in options.parts:
            files(texts, options.sentences, Path(scratch))
    if "warm" in options.parts:
        warm(texts, options.warm_sentences)


if __name__ == "__main__":
    main()
