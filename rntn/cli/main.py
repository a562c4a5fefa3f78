"""`rntn`: finds the command, and turns a user's mistake into a message."""

import atexit
import gc
import importlib
import os
import sys
from collections.abc import Sequence

from rntn.cli import COMMANDS
from rntn.cli.interrupts import ended_by_ctrl_c
from rntn.errors import RntnError

# Their results are files, so they go on when the reader of their output, such as `head`, has gone.
_WRITE_FILES = ("train", "embed", "report", "reproduce")
_OBJECTS_AT_START = 500_000  # More than a short command makes.
_OBJECTS_A_COLLECTION = 50_000


def program() -> None:
    """`main` in a process of its own, which starts and ends as quickly as it can."""
    # Imports make many objects and little garbage, which Python by default searches too often.
    gc.set_threshold(_OBJECTS_AT_START)
    gc.callbacks.append(lambda *_: gc.set_threshold(_OBJECTS_A_COLLECTION))
    has_only_printed = False

    @atexit.register  # It is registered first, so it runs last.
    def leave() -> None:
        if has_only_printed:
            os._exit(0)  # The output is flushed, and taking every module apart is wasted time.
        gc.freeze()

    main()
    has_only_printed = sys.argv[1] in ("predict", "parse")


def main(arguments: Sequence[str] | None = None) -> None:
    with ended_by_ctrl_c():  # It comes first, so the functions below import what they need.
        arguments = list(sys.argv[1:] if arguments is None else arguments)
        if arguments[:1] in (["-sc"], ["--shell-completion"]):  # As Hydra's shell scripts call it.
            arguments = ["train", *arguments]
        _run(_command(arguments), arguments[1:])


def _command(arguments: Sequence[str]) -> str:
    import argparse

    parser = argparse.ArgumentParser(prog="rntn", description="Compositional sentiment in JAX.")
    version = ""
    if arguments and arguments[0].startswith("--v"):
        from importlib import metadata

        version = f"rntn {metadata.version('rntn')}"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    return parser.parse_args(arguments[:1]).command


def _run(command: str, arguments: Sequence[str]) -> None:
    from rntn.cli.streams import discard, safe, standard_streams

    try:
        with standard_streams(outlive_reader=command in _WRITE_FILES):
            importlib.import_module(f"rntn.cli.{command}").main(arguments)
    except BrokenPipeError:
        discard(sys.stdout)
        sys.exit(141)
    except (RntnError, OSError) as error:
        sys.exit(safe(f"rntn {command}: {error}"))
