"""What a command may not do to a user's files, or pass off as new."""

import json
import shutil
import signal
import subprocess
import sys
import types
from pathlib import Path

import pytest
import yaml
from support import QUICK, assert_same_weights, command, on_cpu

import rntn
from rntn import InputError, Run
from rntn.cli.main import main
from rntn.config.compose import compose
from rntn.errors import DivergedError
from rntn.fingerprint import fingerprint_of
from rntn.runs.claiming import write_config
from rntn.training import epoch

LSA = ("embedding=lsa", "embedding.dim=6")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return rntn.train(*QUICK, f"out={tmp_path_factory.mktemp('run')}")


@pytest.fixture(autouse=True)
def run(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copytree(finished.path, "run"))


def edit_config(run, change):
    config = Run(run).config
    (run / "config.yaml").write_text(yaml.safe_dump(config | change(config)))


@pytest.mark.parametrize(
    "inputs",
    [
        "train.init=run",
        "train.init=run/model",
        "data=files data.train=run/predictions/dev.txt",
        "embedding=file embedding.path=run",
        "embedding=file embedding.path=run/vectors.txt",
    ],
)
def test_overwriting_spares_the_runs_own_input(finished, run, inputs):
    (run / "vectors.txt").write_text("good 1 2\nbad 2 1\n")
    with pytest.raises(InputError, match="would replace"):
        rntn.train(*QUICK, *inputs.split(), "out=run", "overwrite=true")
    assert_same_weights(run, finished)


@pytest.mark.parametrize("bad", ["embedding=file embedding.path=v.txt", "model=rntn model.dim=999"])
def test_overwriting_deletes_nothing_for_a_job_that_cannot_start(finished, run, bad):
    Path("v.txt").write_text("good 1 2\nbad 2 1\nfine 1\n")
    with pytest.raises(InputError):
        rntn.train(*QUICK, *bad.split(), "out=run", "overwrite=true")
    assert Run(run).metrics == finished.metrics


def test_a_copied_run_continues_where_it_is(finished, run):
    edit_config(run, lambda _: {"out": str(finished.path), "overwrite": True})
    main(["train", "--config-path", "run", "train.epochs=4"])
    assert Run(run).history[:3] == Run(finished.path).history and len(Run(run).history) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda config: {"model": config["model"] | {"_target_": "run.planted.Composer"}},
        lambda config: {"hydra": {"searchpath": ["pkg://run.planted"]}},
    ],
)
def test_repeating_a_run_imports_nothing_that_it_names(run, change, monkeypatch):
    (run / "planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    edit_config(run, change)
    with pytest.raises(SystemExit, match=r"RNTN_TRUST|no run writes"):
        main(["train", "--config-path", "run", "out=new"])
    assert not Path("ran").exists()


def test_a_finished_runs_results_outlive_a_failed_extension(finished, run, monkeypatch):
    (run / "state.safetensors").unlink()
    healthy = epoch.Trainer.epoch

    def fail_in_the_second(trainer, runs, *rest):
        [(state, loss)] = healthy(trainer, runs, *rest)
        return [(state, loss if runs[0].epoch == 1 else float("nan"))]

    monkeypatch.setattr(epoch.Trainer, "epoch", fail_in_the_second)
    with pytest.raises(DivergedError, match="diverged"):
        rntn.train(*QUICK, "out=run", "train.epochs=5")
    assert rntn.evaluate(run).accuracies == rntn.evaluate(finished).accuracies
    assert_same_weights(run, finished)


@pytest.mark.parametrize("name", ["model/weights.safetensors", "predictions/test.safetensors"])
def test_damaged_outputs_are_written_again_from_the_state(finished, run, name):
    (run / name).write_bytes(b"")
    assert rntn.train(*QUICK, "out=run").history == finished.history
    assert rntn.evaluate(run).accuracies == rntn.evaluate(finished).accuracies
    assert_same_weights(run, finished)


@on_cpu
def test_a_state_is_not_resumed_on_other_vectors(monkeypatch, caplog):
    rntn.train(*QUICK, *LSA, "out=short", "train.epochs=2")
    vectors = rntn.embed("data=sample", *LSA)
    other = rntn.WordVectors(vectors.words, -vectors.matrix)
    monkeypatch.setattr("rntn.runs.trials.pretrained_vectors", lambda *given: other)
    assert_same_weights(rntn.train(*QUICK, *LSA, "out=short"), rntn.train(*QUICK, *LSA))
    assert "other word vectors" in caplog.text


def test_only_file_names_are_made_absolute():
    config = compose("train", ["data=files", "data.train=a.txt", "+model.init=0.1"])
    write_config(Path("saved"), config)
    saved = Run("saved").config
    assert (saved["model"], saved["data"]["train"]) == (config["model"], str(Path.cwd() / "a.txt"))


def test_a_widened_sweep_keeps_a_systems_seeds_together():
    rntn.sweep(*QUICK, "seed=0", "out=sweep")
    rntn.sweep(*QUICK, "embedding=random,lsa", "embedding.dim=6", "seed=0,1", "out=sweep")
    assert [len(system.runs) for system in rntn.report("sweep").systems] == [2, 2]


def test_overlap_between_the_users_files_is_in_the_metrics_and_the_report():
    Path("train.txt").write_text("(1 (0 so) (1 good))\n(0 bad)\n" * 10)
    Path("dev.txt").write_text("(1 (0 So) (1 good))\n(0 dull)\n")
    data = "data=files", "data.train=train.txt", "data.dev=dev.txt"
    assert rntn.train(*QUICK, *data, "out=mine").metrics["overlap"] == {"dev": 1}
    assert "1 of the dev texts" in str(rntn.report("mine"))


def test_ctrl_c_ends_a_sweep_that_is_training_vectors():
    slow = "embedding=sgns", "embedding.epochs=1000000", "seed=0,1"
    process = command("train", "-m", *QUICK, *slow, start=subprocess.Popen)
    try:
        next(line for line in process.stderr if "epoch" in line)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate(timeout=60)[1] and process.returncode == 130
    finally:
        process.kill()


@pytest.mark.parametrize(
    ("suffix", "labels"),
    [("csv", range(1, 6)), ("tsv", ["negative", "neutral", "positive"]), ("jsonl", range(25))],
)
def test_sentence_labels_alone_train(suffix, labels):
    rows = [
        (f"{first} {verb} w{at} really", label)
        for first in ("It", "This", "That", "All", "He")
        for verb in ("was", "is", "seems", "felt")
        for at, label in enumerate(labels)
    ]
    separator = "," if suffix == "csv" else "\t"
    lines = [separator.join(map(str, row)) for row in [("text", "label"), *rows]]
    if suffix == "jsonl":
        lines = [json.dumps({"text": text, "label": label}) for text, label in rows]
    Path(f"train.{suffix}").write_text("\n".join(lines))
    data = "data=files", f"data.train=train.{suffix}"
    assert (rntn.load_dataset(*data).train.labels >= 0).sum() == len(rows) * 9 // 10
    run = rntn.train(*data, "model=vecavg", "train.batch_size=4")
    assert list(run.model.class_names) == list(map(str, labels))
    assert run.metrics["dev"]["fine_root"] > 90


CELL = """
from rntn import Composer
SCALE = 2
def squash(x):
    return x / SCALE
class Base(Composer):
    def leaf(self, word):
        return word["vector"] * 3
class Mine(Base):
    shift: float = 0.5
    def compose(self, b, c):
        return squash(b + c) + self.shift
"""


@pytest.mark.parametrize("edit", [("= 2", "= 4"), ("x /", "x *"), ("* 3", "* 4"), ("0.5", "0.7")])
def test_any_edit_in_a_notebook_is_a_new_source(edit, monkeypatch):
    def hashed(cell):
        monkeypatch.setitem(sys.modules, "notebook", notebook := types.ModuleType("notebook"))
        exec(cell, vars(notebook))
        return fingerprint_of(notebook.Mine)

    described = CELL.replace("squash(x):", "squash(x):\n    'A docstring.'")
    assert hashed(CELL) == hashed("\n\n" + described) != hashed(CELL.replace(*edit))


@pytest.mark.parametrize("installed", ["dist-packages", "target"])
def test_the_source_covers_late_imports_but_not_libraries(installed, monkeypatch):
    Path("target/some_library-1.dist-info").mkdir(parents=True)
    Path("target/some_library-1.dist-info/RECORD").write_text("some_library.py,,\n")
    for folder in (".", installed):
        Path(folder).mkdir(exist_ok=True)
        monkeypatch.syspath_prepend(Path(folder).resolve())

    def hashed(helper, library):
        Path("late_helper.py").write_text(helper)
        Path(installed, "some_library.py").write_text(library)
        Path("late.py").write_text(
            "import os, some_library\nfrom rntn import Composer\nclass Late(Composer):\n"
            "    def compose(self, b, c):\n        import late_helper\n"
        )
        for name in ("late", "some_library"):
            sys.modules.pop(name, None)
        return fingerprint_of(__import__("late").Late)

    assert hashed("A = 1", "B = 1") == hashed("A = 1  # why", "B = 2") != hashed("A = 2", "B = 2")
