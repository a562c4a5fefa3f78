"""`rntn predict`."""

import argparse
import io
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from rntn.cli.text_input import Input, opened_input, print_trees, text_command
from rntn.storage import printable
from rntn.text.lines import Lines
from rntn.text.tables import Table

if TYPE_CHECKING:
    from rntn.prediction.display import Prediction
    from rntn.prediction.predictor import Predictor
    from rntn.prediction.rows import Row

Results = Iterator[tuple["Row", "Prediction | None"]]


def main(arguments: Sequence[str]) -> None:
    command = text_command("predict", "Label a text's phrases, or a table's rows, with sentiment.")
    add = command.add_argument
    add("--trees", action="store_true", help="the input is trees; their labels are ignored")
    add(
        "--model",
        action="append",
        metavar="RUN",
        help="a trained run or a saved ensemble (default: bundled); several are averaged",
    )
    add("--classes", type=int, choices=[2, 3, 5], help="merge the model's classes into this many")
    add("--format", choices=["text", "json", "csv", "ptb", "html"], default="text")
    add("--roots", action="store_true", help="leave the phrases out of text and JSON")
    options = command.parse_args(arguments)
    if options.roots and options.format in ("ptb", "html"):
        command.error(f"--format {options.format} shows whole trees; leave out --roots")
    with opened_input(options, options.trees) as given:
        from rntn.compilation import keep_compiled
        from rntn.prediction.predictor import Predictor

        keep_compiled()
        predictor = Predictor(options.model, options.parser, options.classes)
        results = _results(predictor, given, options)
        # If the input does not suit the model, nothing is printed, not even a header.
        results = chain(list(islice(results, 1)), results)
        header = given.content.header if isinstance(given.content, Table) else None
        if options.format == "csv":
            own = header or ["line", "text", "second_text"][: 2 + predictor.model.task.pairs]
            _print_csv(results, own, predictor.class_names)
        elif options.format == "json":
            _print_json(results, header, predictor.class_names, options.roots)
        elif options.format == "ptb":
            trees = ((row.line, each.to_ptb() if each else "") for row, each in results)
            print_trees(trees, given, options)
        elif options.format == "html":
            from rntn.prediction.page import page

            sys.stdout.writelines(page(each for _, each in results if each))
        else:
            _print_text(results, options.roots)


def _results(predictor: "Predictor", given: Input, options: argparse.Namespace) -> Results:
    """Each sentence or row with its prediction. Only a row can be blank."""
    from rntn.parsing.texts import read_brackets
    from rntn.prediction.rows import Row, as_rows, table_rows

    content, tokenized = given.content, options.tokenized
    if isinstance(content, Table):
        return predictor.each_row(table_rows(content, tokenized), given.name)
    if given.is_trees or not isinstance(content, Lines):
        found = predictor.of_blocks(read_brackets(content, options.encoding))
    elif (options.whole_lines or tokenized) and (options.roots or options.format == "csv"):
        return predictor.each_row(as_rows(content, tokenized), content)
    else:
        found = predictor.stream(content, tokenized=tokenized, whole_lines=options.whole_lines)
    texts = (
        (each, each.text.split("\t") if each.tree.has_pairs else [each.text]) for each in found
    )
    return ((Row(each.line, parts, [str(each.line), *parts]), each) for each, parts in texts)


def _print_csv(results: Results, header: Sequence[str], names: Sequence[str]) -> None:
    from rntn.prediction.records import added_columns, added_values
    from rntn.text.spreadsheet import write_csv

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(newline="", line_buffering=True)
    rows = ([*row.cells, *added_values(each, names)] for row, each in results)
    write_csv(sys.stdout, [*header, *added_columns(names, header)], rows)


def _print_json(
    results: Results, header: Sequence[str] | None, names: Sequence[str], roots: bool
) -> None:
    from rntn.prediction.records import json_pieces

    for row, result in results:
        start: dict[str, Any] = {"line": row.line}
        start |= zip(("text", "second_text"), row.texts, strict=False)
        if header:
            start["row"] = dict(zip(header, row.cells, strict=True))
        sys.stdout.writelines(json_pieces(result, names, start, roots))
        print(flush=True)


def _print_text(results: Results, roots: bool) -> None:
    from rntn.prediction.terminal import as_text

    colour = _wants_colour()
    for row, result in results:
        if roots or result is None:
            verdict = result.verdict if result else "no text"
            print(printable(f"line {row.line}: {verdict}: {' | '.join(row.texts)}"), flush=True)
        else:
            print(as_text(result, colour), end="\n\n", flush=True)


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty()
