"""What `predict` and `parse` share: text from an argument, a file or standard input."""

import argparse
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rntn.errors import InputError
from rntn.storage import reading
from rntn.text.lines import Lines


def text_command(name: str, description: str) -> argparse.ArgumentParser:
    command = argparse.ArgumentParser(prog=f"rntn {name}", description=description)
    add, add_source = command.add_argument, command.add_mutually_exclusive_group().add_argument
    add_source("text", nargs="?", metavar="TEXT", help="by default, standard input is read")
    add_source("--file", type=Path, help="UTF-8 text in which a line is a paragraph")
    add("--tokenized", action="store_true", help="a line is one sentence; spaces separate words")
    add("--whole-lines", action="store_true", help="join a line's sentences into one tree")
    add("--line-numbers", action="store_true", help="begin each PTB tree with its line and a tab")
    add("--parser", type=Path, metavar="RUN", help="a trained parser (default: the bundled one)")
    return command


@contextmanager
def input_lines(options: argparse.Namespace) -> Iterator[Lines]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    if options.text is not None:
        if os.path.isfile(options.text) and Path(options.text).suffix:  # noqa: PTH113
            raise InputError(f"{options.text} is a file: read it with --file {options.text}")
        yield Lines(io.BytesIO(os.fsencode(options.text)), "<text>")
    elif options.file in (None, Path("-")):
        if sys.stdin.isatty():
            print("Type a line of text; Ctrl-D ends.", file=sys.stderr)
        yield Lines(sys.stdin.buffer, "<stdin>")
    else:
        with reading(options.file, "rb") as file:
            yield Lines(file, str(options.file))


def print_trees(
    trees: Iterator[tuple[int, str]], lines: Lines, options: argparse.Namespace
) -> None:
    """Print PTB trees. Where a line gives one tree, a blank line stays, so the two files align."""
    aligned = (options.tokenized or options.whole_lines) and not options.line_numbers
    printed = 0
    for line, tree in trees:
        blanks = "\n" * (line - printed - 1) if aligned else ""
        print(f"{line}\t{tree}" if options.line_numbers else blanks + tree, flush=True)
        printed = line
    if aligned:
        sys.stdout.write("\n" * (lines.count - printed))
