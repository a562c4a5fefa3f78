"""`rntn evaluate`."""

import argparse
from collections.abc import Sequence

from rntn.compilation import keep_compiled
from rntn.runs.evaluate import evaluate
from rntn.tasks.accuracy import FIGURES


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("rntn evaluate", description="Score a trained model.")
    parser.add_argument("run", metavar="RUN", help="the folder of a run")
    parser.add_argument("--trees", metavar="FILE", help="PTB trees; by default the run's test set")
    options = parser.parse_args(arguments)
    if options.trees:
        keep_compiled()
    result = evaluate(options.run, options.trees)

    scores, names = result.accuracies, result.class_names
    rows = [[f, f"{scores[f]:.2f}", scores[f"{f}_count"]] for f in FIGURES if f in scores]
    _print([result.source, "accuracy", "nodes"], rows)
    rows = [[name, *counts] for name, counts in zip(names, result.confusion, strict=True)]
    _print(["gold \\ predicted", *names], rows)
    rows = [[length, f"{right:.2f}", count] for length, (right, count) in result.by_length.items()]
    _print(["words", "accuracy", "nodes"], rows)


def _print(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    cells = [list(map(str, row)) for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        print(name.ljust(first), *map(str.rjust, values, widths), sep="  ")
    print()
