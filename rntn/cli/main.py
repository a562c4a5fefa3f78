"""`rntn`: finds the command, and turns a user's mistake into a message."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from rntn.errors import RntnError

# Each is a module of this package with a `main(arguments)`, imported only when called.
COMMANDS = {
    "train": "train and evaluate a tree model (Hydra overrides; -m sweeps)",
    "embed": "train word vectors (Hydra overrides; -m sweeps)",
    "evaluate": "score a trained model on labelled trees",
    "predict": "label every phrase of a text with its sentiment",
    "parse": "turn text into binary trees",
    "vectors": "query, score, retrofit, convert and plot word vectors",
    "report": "tables, tests and plots for a sweep",
    "reproduce": "run the studies that rebuild the paper's results",
}


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(prog="rntn", description="Compositional sentiment in JAX.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    command = parser.parse_args(arguments[:1]).command

    logging.basicConfig(format="%(message)s", handlers=[_StandardError()])
    logging.getLogger("rntn").setLevel(logging.INFO)
    try:
        importlib.import_module(f"rntn.cli.{command}").main(arguments[1:])
    except BrokenPipeError:
        # The reader, such as `head`, has gone: keep Python's last flush from failing too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (RntnError, OSError) as error:
        sys.exit(f"rntn {command}: {error}")
    except KeyboardInterrupt:
        print(f"rntn {command}: interrupted", file=sys.stderr, flush=True)
        sys.stdout.flush()
        os._exit(130)  # Without waiting for worker threads: all work resumes after a kill.


class _StandardError(logging.Handler):
    """Looks `sys.stderr` up for each line, since a progress bar redirects it while it is drawn."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)
