"""Properties of the project as a whole: its layers, its installs and its stored formats."""

import ast
import json
import os
import shutil
import site
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import numpy as np
import pytest
from support import QUICK

import rntn

ROOT = Path(__file__).parents[1]
LAYERS = [
    {"errors", "overlap"},
    {"archives"},
    {"storage", "progress", "bundled", "settings", "precision"},
    {"trees", "compilation", "downloads", "cache", "fingerprint"},
    {"text"},
    {"tasks"},
    {"models"},
    {"training"},
    {"embeddings"},
    {"parsing"},
    {"data"},
    {"evaluation", "prediction"},
    {"config"},
    {"runs"},
    {"reports"},
    {"studies"},
    {"cli"},
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_run_one_way_and_only_the_top_knows_hydra():
    height = {name: level for level, names in enumerate(LAYERS) for name in names}
    height |= dict.fromkeys(["hydra", "omegaconf"], height["config"] - 0.5)
    wrong = []
    for path in (ROOT / "rntn").rglob("*.py"):
        if (own := path.relative_to(ROOT).parts[1].removesuffix(".py")).startswith("__"):
            continue
        own = "studies" if "studies" in path.parts else own
        for name in imports(path):
            part = name.removeprefix("rntn.").removeprefix("runs." * (".studies." in name))
            part = part.split(".")[0]
            if part != own and height.get(part, -1) >= height[own]:
                wrong.append(f"{path.relative_to(ROOT)} imports {name}")
    assert not wrong


def test_no_modules_import_each_other():
    names = {
        ".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in ROOT.glob("rntn/**/*.py")
    }
    graph = {
        name: {each for x in imports(path) for each in (x, x.rpartition(".")[0]) if each in names}
        for name, path in names.items()
    }
    TopologicalSorter(graph).prepare()


def test_every_public_name_resolves():
    assert all(callable(getattr(rntn, name)) for name in rntn.__all__)


@pytest.mark.parametrize("arguments", [[], ["train"], ["predict"], ["vectors"]], ids=str)
def test_help_does_not_import_jax(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "rntn", *arguments, "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "usage: rntn" in done.stdout and "jaxlib" not in done.stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_an_install_trains_and_predicts_from_another_folder(source, tmp_path):
    def run(*command, **options):
        return subprocess.run(
            command, check=True, text=True, stdout=subprocess.PIPE, **options
        ).stdout

    pip, offline = [sys.executable, "-m", "pip", "--quiet"], ["--no-deps", "--no-build-isolation"]
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("*.whl")
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("not a git checkout")
    run(*pip, "install", *offline, "--target", tmp_path / "site", package)
    # Without `site`, the dependencies are found, but not the checkout's own editable install.
    path = os.pathsep.join([str(tmp_path / "site"), *site.getsitepackages()])
    installed = [sys.executable, "-S", tmp_path / "site/bin/rntn"]
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": path}}
    if source == "wheel":
        assert "fine_root" in run(*installed, "train", *QUICK, **options)
        assert (
            json.loads(run(*installed, "predict", "--format=json", "Awful.", **options))["label"]
            < 2
        )
    else:
        assert "fine_root" in run(*installed, "train", *QUICK, "-m", **options)
        assert "features" in run(*installed, "reproduce", "--help", **options)


class TestFormatVersion1:
    """These files were written by the first release. Every later one must open them unchanged."""

    FOLDER = ROOT / "tests/fixtures/format-1"

    def test_the_model_predicts_what_it_did(self):
        run = rntn.Run(self.FOLDER)
        gold, probabilities = run.predictions("dev")
        np.testing.assert_allclose(run.model.probabilities(gold), probabilities, atol=1e-3)

    def test_the_run_folder_opens(self):
        run = rntn.Run(self.FOLDER)
        assert rntn.evaluate(run).accuracies["fine_all"] == run.metrics["dev"]["fine_all"]
        assert (len(run.history), run.config["model"]["name"]) == (2, "rntn")

    @pytest.mark.slow
    def test_a_killed_run_continues_as_if_it_had_not_been_killed(self, tmp_path):
        from rntn.cli.main import main

        run = shutil.copytree(self.FOLDER.with_name("format-1-killed"), tmp_path / "run")
        old = rntn.Run(run)
        history, source = old.history, old.metrics["source"]
        with pytest.raises(rntn.InputError, match="continue it with --config-path"):
            rntn.train(old.config, {"out": str(run)})
        main(["train", "--config-path", str(run)])
        new = rntn.Run(run)
        assert new.history[:2] == history and new.metrics["continued_from"] == [source]
        expected = json.loads((run / "losses-when-not-killed.json").read_text())
        assert [line["loss"] for line in new.history] == pytest.approx(expected, rel=1e-3)

    @pytest.mark.slow
    def test_its_config_and_state_continue(self, tmp_path, monkeypatch):
        from rntn.cli.main import main

        monkeypatch.chdir(shutil.copytree(self.FOLDER, tmp_path / "run"))
        main(["train", "--config-path", ".", "train.epochs=3"])
        history = rntn.Run(".").history
        assert history[:2] == rntn.Run(self.FOLDER).history
        assert history[2]["loss"] < history[1]["loss"]
        assert rntn.Run(".").metrics["continued_from"] == [rntn.Run(self.FOLDER).metrics["source"]]
