"""`rntn predict`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rntn.cli.text_input import input_lines, print_trees, text_command


def main(arguments: Sequence[str]) -> None:
    command = text_command("predict", "Label every phrase of a text with its sentiment.")
    add = command.add_argument
    add("--trees", action="store_true", help="the input is PTB trees; their labels are ignored")
    add("--model", type=Path, metavar="RUN", help="a trained run (default: the bundled RNTN)")
    add("--format", choices=["text", "json", "ptb", "html"], default="text")
    options = command.parse_args(arguments)
    with input_lines(options) as lines:
        from rntn.compilation import keep_compiled
        from rntn.prediction.page import page
        from rntn.prediction.predictor import Predictor
        from rntn.prediction.records import json_pieces
        from rntn.prediction.terminal import as_text

        keep_compiled()
        results = Predictor(options.model, options.parser).stream(
            lines, trees=options.trees, tokenized=options.tokenized, whole_lines=options.whole_lines
        )
        if options.format == "ptb":
            print_trees(((result.line, result.to_ptb()) for result in results), lines, options)
        elif options.format == "html":
            sys.stdout.writelines(page(results))
        elif options.format == "json":
            for result in results:
                sys.stdout.writelines(json_pieces(result))
                print(flush=True)
        else:
            colour = _wants_colour()
            for result in results:
                print(as_text(result, colour), end="\n\n", flush=True)


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        return False
    return bool(os.environ.get("FORCE_COLOR")) or sys.stdout.isatty()
