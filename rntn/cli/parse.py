"""`rntn parse`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from rntn.cli.text_input import opened_input, print_trees, text_command
from rntn.errors import InputError
from rntn.text.lines import Lines
from rntn.text.tables import Table
from rntn.trees.ptb import format_trees

if TYPE_CHECKING:
    from rntn.prediction.rows import ParsedRows


def main(arguments: Sequence[str]) -> None:
    command = text_command("parse", "Print a binary PTB tree for each sentence or table row.")
    options = command.parse_args(arguments)
    with opened_input(options) as given:
        from rntn.compilation import keep_compiled
        from rntn.parsing.parser import Parser
        from rntn.parsing.texts import parse_text
        from rntn.prediction.rows import parse_rows, table_rows

        keep_compiled()
        parser, content = Parser.load(options.parser), given.content
        if isinstance(content, Table):
            rows = table_rows(content, options.tokenized)
            trees = _of_rows(parse_rows(parser, rows, given.name))
        elif isinstance(content, Lines) and not given.is_trees:
            blocks = parse_text(
                parser, content, tokenized=options.tokenized, whole_lines=options.whole_lines
            )
            trees = (t for b in blocks for t in zip(b.lines, format_trees(b.trees), strict=True))
        else:
            raise InputError(f"{given.name} holds trees already; --whole-lines reads it as text")
        print_trees(trees, given, options)


def _of_rows(blocks: Iterable["ParsedRows"]) -> Iterator[tuple[int, str]]:
    """A line for each row: its tree, the two trees of a pair, or nothing for a blank text."""
    for rows, filled, trees in blocks:
        written = iter(format_trees(trees) if trees else ())
        for row, has_words in zip(rows, filled, strict=True):
            yield row.line, " ".join(islice(written, len(row.texts) * has_words))
