"""Runs each page's `console` and `python` blocks in order, in an empty folder, with no data."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ (.*<<'?EOF'?.*\n(?:.*\n)*?EOF$|(?:.*\\\n)*.*)", re.MULTILINE)


def examples(page):
    """A comment above a block says `not run`, or `file: NAME` for a file that the reader saves."""
    return [
        (note, language, text)
        for note, language, text in BLOCK.findall(page.read_text(encoding="utf-8"))
        if note.startswith("file: ") or (language in ("console", "python") and note != "not run")
    ]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
@pytest.mark.slow
def test_examples_run(page, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "RNTN_DATA": ""}
    program = ""

    def run(*command):
        options = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL}
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"

    for note, language, text in examples(page):
        if note.startswith("file: "):
            file = tmp_path / note.removeprefix("file: ")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        elif language == "console":
            run("bash", "-ec", "\n".join(COMMAND.findall(text)))
        else:
            program += text
    run(sys.executable, "-c", program)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
