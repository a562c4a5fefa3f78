"""Every public name has a docstring with an example that runs, and the reference is current."""

import ast
import doctest
import importlib
import re
import runpy
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

import rntn

ROOT = Path(__file__).parents[1]
SOURCES = sorted([*(ROOT / "rntn").rglob("*.py"), *(ROOT / "hydra_plugins").rglob("*.py")])
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in SOURCES
    if ">>> " in path.read_text(encoding="utf-8")
]
SLOW = ("rntn.runs.parser", "rntn.runs.studies.reproduce", "rntn.reports.report")


def test_every_public_name_has_an_example():
    assert [
        name for name in rntn.__all__ if ">>> " not in (getattr(rntn, name).__doc__ or "")
    ] == []


@pytest.mark.parametrize(
    "name",
    [pytest.param(each, marks=[pytest.mark.slow] * (each in SLOW)) for each in WITH_EXAMPLES],
)
def test_examples_give_what_they_show(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    flags = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
    module, names = importlib.import_module(name), {"rntn": rntn, "np": np}
    assert doctest.testmod(module, extraglobs=names, optionflags=flags).failed == 0


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_api.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), (
        "run scripts/write_api.py"
    )


@pytest.mark.parametrize("page", ["own-loop.md", "extending.md"])
def test_the_docs_examples_are_short_and_use_public_names_only(page):
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S
    ):
        assert len(block.splitlines()) <= 30 and "from rntn" not in block
        assert set(re.findall(r"\brntn\.(\w+)", block)) <= set(rntn.__all__)


def test_every_imported_package_is_declared():
    def normal(name):
        return re.sub(r"[-_.]+", "-", name).lower()

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    wanted = [each for name in extras.keys() - {"test", "lint", "peers"} for each in extras[name]]
    declared = {normal(re.match(r"[\w.-]+", each)[0]) for each in project["dependencies"] + wanted}
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else alias.name).partition(".")[0]
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    } - {"rntn", "hydra_plugins", *sys.stdlib_module_names}
    providers = metadata.packages_distributions()
    assert [x for x in imported if declared.isdisjoint(map(normal, providers.get(x, [x])))] == []
