"""`rntn parse`."""

from collections.abc import Sequence

from rntn.cli.text_input import input_lines, print_trees, text_command


def main(arguments: Sequence[str]) -> None:
    command = text_command("parse", "Print a binary PTB tree for each sentence, one a line.")
    options = command.parse_args(arguments)
    with input_lines(options) as lines:
        from rntn.compilation import keep_compiled
        from rntn.parsing.parser import Parser
        from rntn.parsing.texts import parse_text
        from rntn.trees.ptb import format_trees

        keep_compiled()
        parser = Parser.load(options.parser)
        blocks = parse_text(
            parser, lines, tokenized=options.tokenized, whole_lines=options.whole_lines
        )
        trees = (t for b in blocks for t in zip(b.lines, format_trees(b.trees), strict=True))
        print_trees(trees, lines, options)
