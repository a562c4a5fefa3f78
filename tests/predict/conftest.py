import io
import sys

import pytest

from rntn.cli.main import main


@pytest.fixture
def command(capsys, monkeypatch):
    """Runs `rntn` in this process, and gives what it printed."""

    def run(*arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        main(list(map(str, arguments)))
        return capsys.readouterr().out

    return run
