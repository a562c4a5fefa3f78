"""What the commands that read text share: an argument, a file or standard input, in any form."""

import argparse
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, cast

from rntn.errors import InputError
from rntn.storage import printable, reading
from rntn.text.columns import Columns, column
from rntn.text.forms import HEAD_BYTES, Form, form_in, form_of
from rntn.text.lines import Lines
from rntn.text.tables import Table, open_table


class Input(NamedTuple):
    name: str
    content: Lines | Table | Path
    """A path is that of trees in several files."""
    is_trees: bool = False


def add_table_options(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add(
        "--text-column",
        type=column,
        action="append",
        metavar="COLUMN",
        help="a table's column of text, by name or by position from 0; give two for pairs",
    )
    add("--encoding", default="utf-8", help="the input's encoding, such as cp1252 or utf-16")
    add("--parser", metavar="RUN", help="a trained parser (default: bundled)")


def text_column(options: argparse.Namespace) -> Columns:
    columns = options.text_column or ["text"]
    return columns[0] if len(columns) == 1 else columns


def text_command(name: str, description: str) -> argparse.ArgumentParser:
    command = argparse.ArgumentParser(prog=f"rntn {name}", description=description)
    add, add_source = command.add_argument, command.add_mutually_exclusive_group().add_argument
    add_source("text", nargs="?", metavar="TEXT", help="by default, standard input is read")
    add_source("--file", type=Path, help="a table, or text in which a line is a paragraph")
    add_table_options(command)
    add("--tokenized", action="store_true", help="a line is one sentence; spaces separate words")
    add("--whole-lines", action="store_true", help="join a line's sentences into one tree")
    add("--line-numbers", action="store_true", help="begin each PTB tree with its line and a tab")
    return command


@contextmanager
def opened_input(options: argparse.Namespace, trees: bool = False) -> Iterator[Input]:
    """The command's input. Its content tells its form, unless an option does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Each result is flushed. Under PYTHONUNBUFFERED each of its pieces would be too.
        sys.stdout.reconfigure(encoding="utf-8", write_through=False)
    if trees and (options.tokenized or options.whole_lines or options.text_column):
        raise InputError(
            "trees are taken as they are: leave out --tokenized, --whole-lines and --text-column"
        )

    def chosen(found: Form | None) -> Form:
        if trees or options.text_column:
            return "trees" if trees else "table"
        as_lines = options.tokenized or options.whole_lines
        return "text" if found is None or (as_lines and found != "table") else found

    if options.text is not None:
        if os.path.isfile(options.text) and Path(options.text).suffix:  # noqa: PTH113
            raise InputError(f"{options.text} is a file: read it with --file {options.text}")
        if options.text_column:
            raise InputError("--text-column needs a table, from --file or standard input")
        yield Input("<text>", Lines(io.BytesIO(os.fsencode(options.text)), "<text>"), trees)
    elif options.file in (None, Path("-")):
        stream, start = cast(io.BufferedIOBase, sys.stdin.buffer), b""
        if sys.stdin.isatty():
            print("Type a line of text; Ctrl-D ends.", file=sys.stderr)
        else:
            start = stream.read1(HEAD_BYTES)
        if (form := chosen(form_in(start, options.encoding))) == "table":
            with _copied(start, stream) as path, _table(path, options) as table:
                yield Input("<stdin>", table)
        else:
            lines = Lines(stream, "<stdin>", options.encoding, start)
            yield Input("<stdin>", lines, form in ("trees", "conllu"))
    else:
        path, name = options.file, str(options.file)
        form = "parents" if path.is_dir() else form_of(path, options.encoding)
        if form == "parents":
            yield Input(name, path, True)
        elif (form := chosen(form)) == "table":
            with _table(path, options) as table:
                yield Input(name, table)
        else:
            with reading(path, "rb") as file:
                yield Input(name, Lines(file, name, options.encoding), form in ("trees", "conllu"))


def print_trees(
    trees: Iterable[tuple[int, str]], given: Input, options: argparse.Namespace
) -> None:
    """Print PTB trees. Where a line gives one tree, a blank line stays, so the two files align."""
    one_a_line = (options.tokenized or options.whole_lines) and not options.line_numbers
    lines = given.content if one_a_line and isinstance(given.content, Lines) else None
    # In a file or a pipe the words stay as they are, so that the trees read back the same.
    shown = printable if sys.stdout.isatty() else str
    printed = 0
    for line, tree in trees:
        before = f"{line}\t" if options.line_numbers else "\n" * (line - printed - 1) * bool(lines)
        print(before + shown(tree), flush=True)
        printed = line
    if lines:
        sys.stdout.write("\n" * (lines.count - printed))


def _table(path: Path, options: argparse.Namespace) -> AbstractContextManager[Table]:
    return open_table(path, text_column(options), None, options.encoding, flags=True)


@contextmanager
def _copied(start: bytes, stream: io.BufferedIOBase) -> Iterator[Path]:
    """Standard input as a file, since a table is read twice: first for its keys or its quoting."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "stdin")
        with path.open("wb") as file:
            file.write(start)
            shutil.copyfileobj(stream, file)
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), "<stdin>")) from error
