"""`rntn evaluate`."""

import argparse
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rntn.cli.text_input import add_table_options, text_column
from rntn.errors import InputError
from rntn.storage import printable
from rntn.tasks.accuracy import FIGURES
from rntn.tasks.schemes import listing
from rntn.text.columns import column

if TYPE_CHECKING:
    from rntn.evaluation.scores import Evaluation

log = logging.getLogger(__name__)

_MOST_CLASSES = 25


def main(arguments: Sequence[str]) -> None:
    command = argparse.ArgumentParser("rntn evaluate", description="Score a trained model.")
    add = command.add_argument
    add(
        "run",
        metavar="RUN",
        nargs="+",
        help="a trained run, a saved ensemble or `bundled`; several are averaged",
    )
    add("--file", "--trees", type=Path, help="trees or a table (default: the run's test set)")
    add_table_options(command)
    add(
        "--label-column",
        type=column,
        action="append",
        metavar="COLUMN",
        help="a table's column of labels, by name or by position from 0",
    )
    add("--classes", type=int, metavar="N", help="the file has N classes, or merge into N")
    add(
        "--class-names",
        metavar="NAMES",
        help="what the file's labels mean: negative,neutral,positive for its numbers in order, "
        "or sad=negative,happy=positive",
    )
    add("--errors", type=Path, metavar="CSV", help="write the errors, most confident first")
    options = command.parse_args(arguments)
    if options.errors and options.file and options.errors.resolve() == options.file.resolve():
        raise InputError(f"--errors would replace {options.file}; give another name")

    from rntn.compilation import keep_compiled
    from rntn.runs.evaluate import evaluate

    keep_compiled()
    labels = options.label_column or ["label"]
    result = evaluate(
        options.run,
        options.file,
        text_column=text_column(options),
        label_column=labels[0] if len(labels) == 1 else labels,
        encoding=options.encoding,
        parser=options.parser,
        classes=options.classes,
        class_names=_class_names(options.class_names or ""),
    )
    if options.errors:  # First, since the reader of the summary may be `head`.
        result.write_errors(options.errors)
        log.info("wrote %d errors to %s", len(result.errors), options.errors)
    _print_summary(result)
    if 0 < len(names := result.class_names) <= _MOST_CLASSES:
        rows = [[name, *counts] for name, counts in zip(names, result.confusion, strict=True)]
        _print(["gold \\ predicted", *names], rows)
    if result.by_length and _has_phrases(result):
        rows = [[words, f"{right:.2f}", n] for words, (right, n) in result.by_length.items()]
        _print(["words", "accuracy", "nodes"], rows)


def _class_names(argument: str) -> list[str] | dict[str, str]:
    names = [name.strip() for name in argument.strip("[]").split(",") if name.strip()]
    if not any("=" in name for name in names):
        return names
    return {label.strip(): name.strip() for label, _, name in (x.rpartition("=") for x in names)}


def _has_phrases(result: "Evaluation") -> bool:
    return len(result.gold.scored) > len(result.gold)


def _print_summary(result: "Evaluation") -> None:
    found, unit = result.metrics, "pairs" if result.gold.has_pairs else "texts"
    size = f"{len(result.gold):,} {unit if len(result.gold) > 1 else unit[:-1]}"
    print(f"{printable(result.source)}: {size}; {listing(result.class_names)}")
    if result.merged_from:
        print(f"The model's {listing(result.merged_from)} were merged into these.")
    if result.seen:
        print(f"The model was trained on {result.seen:,} of these {unit}.")
    print()

    figures = [x for x in FIGURES if x in result.majority and ("root" in x or _has_phrases(result))]
    rows = [
        [x, f"{found[x]:.2f}", found[f"{x}_count"], f"{result.majority[x]:.2f}"] for x in figures
    ]
    _print(["", "accuracy", "nodes", "majority"], rows)

    others = {
        name: value
        for name, value in found.items()
        if name not in (*result.majority, "mean", "majority") and not name.endswith("_count")
    }
    if not result.class_names:
        others["mse of the mean"] = result.mse_of_mean
    digits = {name: 2 if name == "macro_f1" else 4 for name in others}
    _print(["metric", "value"], [[name, f"{x:.{digits[name]}f}"] for name, x in others.items()])

    by_class = result.by_class
    shown = sorted(by_class, key=lambda name: -by_class[name]["count"])[:_MOST_CLASSES]
    rows = [
        [name, *(f"{each[key]:.2f}" for key in ("precision", "recall", "f1")), each["count"]]
        for name, each in by_class.items()
        if name in shown
    ]
    title = "class" if len(shown) == len(by_class) else f"the {len(shown)} commonest classes"
    _print([title, "precision", "recall", "F1", "count"], rows)


def _print(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if not rows:
        return
    cells = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *values in cells:
        print(name.ljust(first), *map(str.rjust, values, widths, strict=True), sep="  ")
    print()
