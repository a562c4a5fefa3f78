import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import QUICK, assert_same_weights, command, expand, on_cpu

import rntn
from rntn import InputError, Run
from rntn.cli.main import main
from rntn.config.search import SearchSettings

GRID = "seed=0,1", "optimizer.lr=0.02,0.05"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lone")
    return {
        (seed, lr): rntn.train(
            *QUICK, f"seed={seed}", f"optimizer.lr={lr}", f"out={folder}/{seed}{lr}"
        )
        for seed in (0, 1)
        for lr in (0.02, 0.05)
    }


def runs_in(folder):
    return [Run(path.parent) for path in sorted(Path(folder).glob("*/metrics.json"))]


def assert_as_alone(runs, lone, count=4):
    assert len(runs) == count
    for run in runs:
        assert_same_weights(run, lone[run.config["seed"], run.config["optimizer"]["lr"]], 1e-3)


@on_cpu
@pytest.mark.parametrize(
    "launcher",
    [
        [],
        ["hydra.launcher.mode=vmap"],
        ["hydra.launcher.mode=vmap", "hydra.launcher.max_fused=3"],
        ["hydra/launcher=basic"],
    ],
    ids=str,
)
def test_launchers_in_this_process_agree_with_lone_runs(lone, launcher):
    assert_as_alone(rntn.sweep(*QUICK, *GRID, *launcher), lone)


@on_cpu
def test_sharded_runs_agree_with_lone_runs(lone):
    three = {"XLA_FLAGS": "--xla_force_host_platform_device_count=3"}
    done = command("train", *QUICK, "-m", *GRID, "hydra.launcher.mode=vmap", "out=s", env=three)
    assert done.returncode == 0, done.stderr
    assert_as_alone(runs_in("s"), lone)


@on_cpu
@pytest.mark.parametrize("launcher", ["processes", "submitit_local"])
def test_other_processes_agree_with_lone_runs(lone, launcher):
    jobs = "seed=0,1", "optimizer.lr=0.05", f"hydra/launcher={launcher}", "out=s"
    done = command("train", "-m", *QUICK, *jobs)
    assert done.returncode == 0, done.stderr
    assert_as_alone(runs_in("s"), lone, count=2)


@pytest.mark.skipif(bool(shutil.which("sbatch")), reason="this would submit a real job")
def test_the_slurm_config_composes_and_says_that_slurm_is_missing():
    with pytest.raises(InputError, match="srun"):
        rntn.sweep(*QUICK, "hydra/launcher=slurm")


@on_cpu
@pytest.mark.parametrize("mode", ["threads", "vmap"])
def test_a_diverging_job_spares_its_neighbours(lone, mode):
    with pytest.raises(SystemExit, match="2 of 4 jobs failed"):
        main(
            [
                "train",
                "-m",
                *QUICK,
                "seed=0,1",
                "optimizer.lr=0.05,1e38",
                f"hydra.launcher.mode={mode}",
            ]
        )
    failed = [run for run in runs_in("outputs") if run.metrics["status"] == "failed"]
    assert_as_alone([run for run in runs_in("outputs") if run not in failed], lone, count=2)
    for run in failed:
        assert "diverged" in run.metrics["error"]
        assert "diverged" in (run.path / "train.log").read_text()


def test_a_job_that_cannot_start_says_why_in_its_own_folder():
    Path("vectors.txt").write_text("good 1 2\nbad 3\n")
    good, bad = rntn.sweep(*QUICK, "embedding=random,file", "embedding.path=vectors.txt")
    assert good.metrics["status"] == "finished"
    assert "vectors.txt:2" in Run(bad.path).metrics["error"]


def test_one_wrong_job_stops_the_sweep_before_any_work():
    with pytest.raises(InputError, match=r"model\.dim=0"):
        rntn.sweep(*QUICK, "model.dim=8,0")
    assert not list(Path().iterdir())


def test_a_widened_sweep_trains_only_what_is_new_and_unused_keys_add_no_job():
    [first] = rntn.sweep(*QUICK, "embedding.dim=10,20")
    history = first.history
    wider = rntn.sweep(*QUICK, "seed=0,1")
    assert wider[0].path == first.path and wider[0].history == history
    assert len(runs_in("outputs")) == 2


@on_cpu
@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_sweep_ends_the_same_and_repeats_no_finished_job(stop):
    grid = *QUICK, "train.epochs=20", "seed=range(6)"
    process = command(
        "train", "-m", *grid, "out=s", "hydra.launcher.workers=2", start=subprocess.Popen
    )
    while process.poll() is None and not any("test" in run.metrics for run in runs_in("s")):
        time.sleep(0.005)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    before = {run.path: run.history for run in runs_in("s")}
    assert all(run.metrics["status"] != "failed" for run in runs_in("s"))
    again, whole = rntn.sweep(*grid, "out=s"), rntn.sweep(*grid, "out=whole")
    for run, expected in zip(again, whole, strict=True):
        assert_same_weights(run, expected)
        kept = before.get(run.path, [])
        assert run.history[: len(kept)] == kept  # Its timings would differ.


def test_two_processes_on_one_sweep_train_each_job_once():
    sweep = "train", "-m", *QUICK, *GRID, "out=s"
    for process in [command(*sweep, start=subprocess.Popen) for _ in range(2)]:
        process.communicate()
        assert process.returncode == 0
    assert [(run.path / "train.log").read_text().count("epoch   1") for run in runs_in("s")] == [
        1
    ] * 4


def test_random_search_is_seeded_in_range_and_can_be_widened():
    space = {"optimizer": {"lr": "tag(log, interval(0.001, 0.1))"}, "model.dim": "choice(8, 16)"}
    overrides = ["seed=0,1", "train.batch_size=int(interval(10, 20))"]
    jobs = expand(overrides, SearchSettings(200, 0, space))
    assert len(jobs) == 400 and jobs[:10] == expand(overrides, SearchSettings(5, 0, space))
    assert jobs[:10] != expand(overrides, SearchSettings(5, 1, space))
    drawn = [dict(each.split("=") for each in job) for job in jobs]
    rates = sorted(float(each["optimizer.lr"]) for each in drawn)
    assert rates[0] >= 0.001 and 0.007 < rates[200] < 0.014 and rates[-1] <= 0.1
    assert {each["model.dim"] for each in drawn} == {"8", "16"}
    assert {int(each["train.batch_size"]) for each in drawn} == set(range(10, 21))


def test_a_search_from_a_config_becomes_ordinary_jobs():
    runs = rntn.sweep(*QUICK, "search=composer", "search.samples=3", "train.epochs=1")
    assert len({run.config["optimizer"]["lr"] for run in runs}) == 3
    assert all(run.metrics["status"] == "finished" and "search" not in run.config for run in runs)


def test_fused_groups_are_sized_to_the_devices_memory(monkeypatch):
    from rntn.runs import launch
    from rntn.training.epoch import Trainer

    sizes, train_group, needed = [], launch.train_group, []

    def counted(jobs, *arguments):
        sizes.append(len(jobs))
        return train_group(jobs, *arguments)

    def half_of_the_memory(*arguments, measure=Trainer.bytes_needed):
        needed.append(measure(*arguments))
        return 500

    monkeypatch.setattr(launch, "train_group", counted)
    monkeypatch.setattr(launch, "device_bytes", lambda: 1000)
    monkeypatch.setattr(Trainer, "bytes_needed", half_of_the_memory)
    rntn.sweep(*QUICK, *GRID, "hydra.launcher.mode=vmap")
    assert sizes == [2, 2] and 10**4 < needed[0] < 10**8
