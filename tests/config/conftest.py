import json
import math
import os
from pathlib import Path

import pytest

from rntn.runs.claiming import folder_for
from rntn.runs.work import Work


class Toy:
    """Stands in for training. Its dev metric peaks at a rate of 0.03, and rises with the seed."""

    def __init__(self):
        self.trained, self.batches, self.lower_is_better = [], [], False
        self.fails = lambda config: False

    @property
    def work(self):
        return Work(lambda config: None, self.run, self.score, self.folder, self.together)

    def folder(self, config):
        return folder_for(config, "toy", [config[key] for key in ("seed", "optimizer", "model")])

    def run(self, config):
        folder = self.folder(config)
        if not (folder / "toy.json").exists():
            if self.fails(config):
                raise ArithmeticError("diverged")
            self.trained.append(config)
            folder.mkdir(parents=True, exist_ok=True)
            score = config["seed"] - math.log(config["optimizer"]["lr"] / 0.03) ** 2
            (folder / "toy.json").write_text(json.dumps([score, os.environ.get("TOY")]))
        return folder

    def score(self, folder):
        score = json.loads(Path(folder, "toy.json").read_text())[0]
        return -score if self.lower_is_better else score, self.lower_is_better

    def together(self, configs, settings):
        self.batches.append(len(configs))
        errors = []
        for config in configs:
            try:
                errors.append(self.run(config) and None)
            except ArithmeticError as error:
                errors.append(error)
        return errors


@pytest.fixture
def toy(monkeypatch):
    """Makes `rntn.train` and `rntn.sweep` run toy jobs."""
    toy = Toy()
    monkeypatch.setattr("rntn.runs.train.tree_work", lambda: toy.work)
    return toy


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write(name, text):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")

    return write
