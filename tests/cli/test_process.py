"""The command as a process: closed streams, Ctrl-C, and what reaches the terminal."""

import os
import subprocess
import sys
from importlib import metadata

import pytest
from support import QUICK, command

from rntn import Run
from rntn.cli.main import main

pytestmark = pytest.mark.slow

STAND_IN = """
import gc, logging, os, signal, sys, time, types
from rntn.cli.main import main
def press(*_):
    signal.raise_signal(signal.SIGINT)
def work(arguments):
{}
sys.modules["rntn.cli.train"] = types.SimpleNamespace(main=work)
main(["train"])
"""


def stand_in(*lines, redirect="", **options):
    """Run `rntn train` with these lines as its work."""
    program = STAND_IN.format("\n".join(f"    {line}" for line in lines))
    shell = ["sh", "-c", f'exec "$@" {redirect}', "sh"]
    return subprocess.run(
        [*shell, sys.executable, "-c", program],
        capture_output=True,
        text=True,
        timeout=60,
        **options,
    )


def test_a_run_finishes_when_nobody_reads_its_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    done = command("train", *QUICK, f"out={tmp_path}", stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0 and Run(tmp_path).metrics["status"] == "finished"


def test_streams_that_were_never_open_are_not_confused_with_a_file(tmp_path):
    done = stand_in(
        "file = open('result', 'w')",
        "print(sys.stderr.isatty()), os.write(2, b'noise'), file.write('whole'), file.close()",
        cwd=tmp_path,
        redirect=">&- 2>&-",
    )
    assert done.returncode == 0 and (tmp_path / "result").read_text() == "whole"


@pytest.mark.parametrize(
    "lines",
    [
        ["gc.callbacks.append(press)", "gc.collect()", "time.sleep(50)"],
        ["try: import pressing", "except ImportError: time.sleep(50)"],
        ["try: press()", "except BaseException: time.sleep(50)"],
        ["try: press()", "except BaseException: pass"],
        ["try: press()", "except BaseException: raise RuntimeError"],
    ],
    ids=["collector", "import", "swallowed", "swallowed at the end", "replaced"],
)
def test_no_ctrl_c_is_lost(lines, tmp_path):
    (tmp_path / "pressing.py").write_text(
        "import __main__\ntry: __main__.press()\nexcept BaseException: raise ImportError"
    )
    done = stand_in(*lines, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (130, "rntn: interrupted\n")


def test_escape_codes_in_logs_and_errors_stay_text():
    done = stand_in(
        r"logging.getLogger('rntn.data').info('label %s\nnext', '\x1b[2J')",
        "from rntn import InputError",
        r"raise InputError('word \x1b]0;title\x07\nadvice')",
    )
    assert done.stderr == "label \\x1b[2J\nnext\nrntn train: word \\x1b]0;title\\x07\nadvice\n"


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"rntn {metadata.version('rntn')}\n"
