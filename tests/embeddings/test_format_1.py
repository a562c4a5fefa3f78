"""Vectors and parser runs of format 1. Each was made twice: in full, and killed in epoch 3 of 3."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import command

import rntn
from rntn.storage import read_arrays, read_json

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _among_the_old_runs(tmp_path, monkeypatch):
    fixtures = Path(__file__).parents[1] / "fixtures" / "format-1-words"
    monkeypatch.chdir(shutil.copytree(fixtures, tmp_path / "runs"))


def continued(name, *arguments):
    """Continue a run, and count the epochs that this took."""
    folder = Path(name)
    source, old = read_json(folder / "identity.json")["source"], history(folder)
    done = command(*arguments, "--config-path", folder)
    assert done.returncode == 0, done.stderr
    record = read_json(folder / "identity.json")
    assert record["continued_from"] == [source] != [record["source"]]
    return sum(line not in old for line in history(folder))


def history(folder):
    return [json.loads(line) for line in (folder / "history.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(("state", "epochs_left"), [("killed", 1), ("finished", 0)])
def test_vectors_end_as_they_would_have(state, epochs_left):
    # The corpus has words that are now split otherwise, such as `didnt`.
    whole = rntn.read_vectors("vectors-finished/vectors.txt")
    assert continued(f"vectors-{state}", "embed") == epochs_left
    found = rntn.read_vectors(f"vectors-{state}/vectors.txt")
    assert found.words == whole.words
    np.testing.assert_allclose(found.matrix, whole.matrix, atol=1e-4)


def test_a_killed_parser_ends_as_it_would_have():
    # Its treebank repeats trees, so the dev set that is now held out would be another.
    assert continued("parser-killed", "train") == 1
    folders = Path("parser-killed"), Path("parser-finished")
    found, whole = ([line["loss"] for line in history(each)] for each in folders)
    assert found == pytest.approx(whole, rel=1e-3)
    assert read_json(folders[0] / "scores.json") == read_json(folders[1] / "scores.json")
    found, whole = (read_arrays(each / "parser.safetensors") for each in folders)
    np.testing.assert_equal(found, whole)  # The second epoch was the best.
    assert len(rntn.Parser.load(folders[1]).parse([["a", "fine", "film"]])) == 1
