"""No result passes for another's: not after an edit, a swapped file or a kill."""

import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from support import QUICK, assert_same_weights, on_cpu

import rntn
from rntn import InputError, Run
from rntn.errors import DivergedError
from rntn.training import epoch

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return [rntn.train(*QUICK, f"seed={seed}", f"out={folder}/{seed}") for seed in (0, 1)]


@pytest.fixture(autouse=True)
def run(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(runs[0].path, "run"))


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("training/step.py", " + forward.penalty", " + 2 * forward.penalty", True),
        ("tasks/classify.py", "return -jnp.sum(", "return -2 * jnp.sum(", True),
        ("trees/sampler.py", "max(128,", "max(64,", True),
        ("text/vocabulary.py", "UNKNOWN = 0", "UNKNOWN = 0 * 1", True),
        ("models/rnn.py", "jnp.tanh", "jnp.sin", True),
        ("models/rnn.py", "        W = ", "        # A remark.\n        W = ", False),
        ("training/step.py", "Everything here is pure.", "Pure.", False),
        ("models/mvrnn.py", "jnp.tanh", "jnp.sin", False),
        ("reports/report.py", "import re", "import os, re", False),
    ],
)
def test_the_fingerprint_follows_the_code_that_decides_a_result(runs, file, old, new, counts):
    ignore = shutil.ignore_patterns("*.safetensors", "__pycache__")
    path = shutil.copytree(ROOT / "rntn", Path("elsewhere/rntn"), ignore=ignore) / file
    assert old in path.read_text(encoding="utf-8")
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    program = (
        "from rntn.fingerprint import fingerprint as f\n"
        "print(f('rntn.training.trial'), f('rntn.models.rnn'))"
    )
    found = subprocess.check_output([sys.executable, "-c", program], cwd="elsewhere", text=True)
    code = runs[0].metrics["code"]
    assert (found.split() != [code["engine"], code["model"]]) == counts


def test_after_an_edit_nothing_is_reused_resumed_or_pooled(run, monkeypatch):
    [before] = rntn.sweep(*QUICK, "train.epochs=2", "out=sweep")
    monkeypatch.setattr("rntn.runs.identity.fingerprint", lambda module: "edited")
    for epochs in (3, 4):
        with pytest.raises(InputError, match="differs in source"):
            rntn.train(*QUICK, "out=run", f"train.epochs={epochs}")
    from rntn.cli.main import main

    with pytest.raises(SystemExit, match="differs in source"):
        main(["train", "--config-path", "run", "train.epochs=4"])
    [after] = rntn.sweep(*QUICK, "out=sweep")
    assert after.history[0]["seconds"] != before.history[0]["seconds"]
    rntn.sweep(*QUICK, "train.epochs=2", "seed=1", "out=sweep")
    assert [len(system.runs) for system in rntn.report("sweep").systems] == [1, 1, 1]


@on_cpu
def test_another_runs_state_is_not_resumed(runs, run, caplog):
    shutil.copy(runs[1].path / "state.safetensors", run)
    longer = rntn.train(*QUICK, "train.epochs=4", "out=run")
    assert "the state of another run" in caplog.text
    assert [x["loss"] for x in longer.history[:3]] == [x["loss"] for x in runs[0].history]


@pytest.mark.parametrize(
    "names",
    ["model/weights.safetensors", "model/*", "predictions/test.safetensors", "metrics.json"],
)
def test_another_runs_results_are_refused_and_then_mended(runs, run, names):
    for path in runs[1].path.glob(names):
        shutil.copy(path, run / path.relative_to(runs[1].path))
    with pytest.raises(InputError, match=r"another model|this run"):
        rntn.evaluate(run)
    assert rntn.train(*QUICK, "out=run").metrics["test"] == runs[0].metrics["test"]
    assert_same_weights(run, runs[0])


@on_cpu
def test_truncated_predictions_are_made_again_even_with_no_state(runs, run):
    whole = (run / "predictions/dev.txt").read_text()
    (run / "predictions/dev.txt").write_text(whole[:500])
    (run / "state.safetensors").unlink()
    rntn.train(*QUICK, "out=run")
    assert (run / "predictions/dev.txt").read_text() == whole


def test_a_killed_extension_leaves_the_finished_run_in_the_report(runs, run, monkeypatch):
    healthy = epoch.Trainer.epoch

    def killed_in_the_fifth(trainer, states, *rest):
        if states[0].epoch == 5:
            raise KeyboardInterrupt
        return healthy(trainer, states, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(epoch.Trainer, "epoch", killed_in_the_fifth)
        rntn.train(*QUICK, "out=run", "train.epochs=6")
    [row] = rntn.report("run").rows
    assert row["test_fine_all_mean"] == runs[0].metrics["test"]["fine_all"]
    assert Run(run).config["train"]["epochs"] == 3
    killed = Run(run).history
    assert rntn.train(*QUICK, "out=run", "train.epochs=6").history[:4] == killed


def test_a_huge_but_finite_loss_is_a_failure():
    with pytest.raises(DivergedError, match=r"the loss is \d"):
        rntn.train(*QUICK, "optimizer.lr=1e6", "out=huge")
    assert Run("huge").metrics["status"] == "failed"


def test_one_class_for_everything_stands_beside_the_majority_baseline(capsys):
    from rntn.cli.main import main

    lines = [f"({int(at % 25 == 0)} (-1 same) (-1 w{at}))" for at in range(300)]
    Path("train.txt").write_text("\n".join(lines[:200]))
    Path("dev.txt").write_text("\n".join(lines[200:]))
    data = "data=files", "data.train=train.txt", "data.dev=dev.txt"
    main(["train", *data, "model=vecavg", "train.epochs=1"])
    assert "binary_root 96.00  macro_f1 48.98  majority 96.00" in capsys.readouterr().out


def test_memory_does_not_grow_with_unlabelled_nodes_times_classes():
    def text(label):
        return f"({label} " + " ".join(f"(-1 w{label % 7 + at})" for at in range(100)) + ")"

    Path("train.txt").write_text("\n".join(map(text, [0, 999])))
    Path("dev.txt").write_text("\n".join(map(text, range(500))))
    data = "data=files", "data.train=train.txt", "data.dev=dev.txt", "data.classes=1000"
    tracemalloc.start()
    try:
        run = rntn.train(*data, "model=vecavg", "train.epochs=1")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    trees, kept = run.scored("dev")
    assert kept.shape == (500, 1000) and peak < 4 * len(trees.labels) * 1000 / 2
    written = rntn.read_trees(run.path / "predictions/dev.txt")
    assert np.array_equal(written.labels[written.roots], kept.argmax(1))
