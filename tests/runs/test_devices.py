"""Accelerators, several devices and several processes, all simulated on the CPU."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import jax
import numpy as np
import pytest
from support import QUICK, as_accelerator, assert_same_weights, command, on_cpu

import rntn
from rntn import InputError, Run
from rntn.runs import multirun
from rntn.training import feed
from rntn.training.fit import Training, fit_together
from rntn.trees.sampler import BatchSampler

pytestmark = on_cpu


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return rntn.train(*QUICK, f"out={tmp_path_factory.mktemp('plain')}")


def assert_same_run(one, other):
    assert_same_weights(one, other, 1e-3)
    losses = [[line["loss"] for line in Run(run).history] for run in (one, other)]
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


def test_a_run_in_an_accelerators_form_gives_the_same(plain, monkeypatch):
    monkeypatch.setattr(feed, "CHUNK_WORDS", 1000)
    with as_accelerator():
        assert_same_run(rntn.train(*QUICK), plain)


def test_runs_that_share_an_order_share_its_packing(plain, monkeypatch):
    packed, pack = [], BatchSampler.pack
    monkeypatch.setattr(BatchSampler, "pack", lambda *a: packed.append(a[1].tobytes()) or pack(*a))
    grid = "seed=0,1", "optimizer.word_lr=0.1,0.197", "hydra.launcher.mode=vmap"
    assert_same_run(rntn.sweep(*QUICK, *grid)[1], plain)
    assert len(packed) == len(set(packed)) == 2 * 4  # Each seed's three epochs, and one ahead.
    assert_same_run(rntn.sweep(*QUICK, *grid, "data.seed=0", "out=shared")[1], plain)
    assert len(packed) == 2 * 4 + 4


def test_the_next_epoch_trains_during_evaluation_and_is_dropped_if_the_run_had_ended():
    began, saved = [threading.Event() for _ in range(6)], []

    def epoch(starts):
        began[max(number for _, number in starts.values())].set()
        return [(state + 1, 0.0) for state, _ in starts.values()]

    def evaluate(state):
        assert state == 4 or began[state + 1].wait(60)
        return {"dev": -state}

    options = {"evaluate": evaluate, "score": lambda line: line["dev"]}
    stops = Training(0, 4, patience=1, callbacks=[saved.append], **options)
    goes_on = Training(0, 4, **options)
    fit_together([stops, goes_on], epoch, overlap=True)
    assert (stops.error, stops.state, stops.best, len(saved)) == (None, 2, 1, 2)
    assert (goes_on.error, goes_on.state, len(goes_on.history)) == (None, 4, 4)


def test_three_devices_share_a_batch_or_each_keep_their_own_runs(plain):
    # Batches of two pairs leave a device with nothing, and clipping needs the whole gradient.
    pairs = "data=sample_pairs", "split.fraction=0.05", "model=childsum", "model.dim=4"
    pairs += "train.epochs=1", "train.batch_size=2", "optimizer.clip=0.1"
    sweep = "-m", *QUICK, "seed=range(6)", "hydra.launcher.mode=vmap", "out=sweep"
    jobs = [[*QUICK, "out=auto"], [*pairs, "devices=3", "out=pairs"], sweep]
    printed = subprocess.check_output(
        [sys.executable, Path(__file__).with_name("on_three_devices.py"), json.dumps(jobs)],
        env=os.environ | {"JAX_NUM_CPU_DEVICES": "3"},
    )
    seen = json.loads(printed)
    assert seen["parts"] == ["[1, 1, 1]"]
    assert_same_run("auto", plain)
    assert_same_run("pairs", rntn.train(*pairs))
    assert Run("auto").identity == plain.identity and Run("pairs").config["devices"] == "auto"
    homes = sorted(seen[path.name] for path in Path("sweep").iterdir())
    assert homes == [[0], [0], [1], [1], [2], [2]]
    assert_same_run(next(Path("sweep").glob("*seed0*")), plain)


def test_more_devices_than_there_are_is_refused_before_any_work():
    with pytest.raises(InputError, match="devices=999: JAX finds only"):
        rntn.train(*QUICK, "devices=999", "out=run")
    assert not Path("run").exists()


def on_two_hosts(first, second):
    """The two processes have a folder each, as on hosts with no shared disk."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    env = {"RNTN_COORDINATOR": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    env |= {"RNTN_PROCESSES": "2", "JAX_NUM_CPU_DEVICES": "2"}
    processes = []
    for index, overrides in enumerate([first, second]):
        Path(f"host{index}").mkdir(exist_ok=True)
        options = {"cwd": f"host{index}", "env": env | {"RNTN_PROCESS": str(index)}}
        processes.append(command("train", *overrides, "out=run", start=subprocess.Popen, **options))
    try:
        return [(each.communicate(timeout=280)[1], each.returncode) for each in processes]
    finally:
        for each in processes:
            each.kill()


def test_two_processes_resume_a_run_together_and_only_the_first_writes(plain):
    rntn.train(*QUICK, "train.epochs=1", "out=host0/run")
    for errors, status in on_two_hosts(QUICK, QUICK):
        assert status == 0, errors
    assert_same_run("host0/run", plain)
    assert not list(Path("host1").iterdir())


def test_processes_with_different_settings_both_stop():
    for errors, status in on_two_hosts(QUICK, [*QUICK, "seed=1"]):
        assert status == 1 and "process 1 could not start, or has other settings" in errors


def test_a_run_that_diverges_fails_in_every_process():
    (first, status), (second, other) = on_two_hosts(*[[*QUICK, "optimizer.lr=1e38"]] * 2)
    assert status == other == 1 and "diverged" in first and "process 0 says why" in second


def test_half_of_a_hosts_settings_is_refused(monkeypatch):
    monkeypatch.setenv("RNTN_PROCESSES", "2")
    with pytest.raises(InputError, match="set RNTN_COORDINATOR"):
        rntn.train(*QUICK)


@pytest.mark.parametrize(
    ("limits", "sizes"),
    [
        ("MaxArraySize            = 2", [2, 2, 1]),
        ("MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=3", [3, 2]),
    ],
)
def test_slurm_gets_arrays_within_its_limit(limits, sizes, monkeypatch):
    for name in ("srun", "scontrol"):
        Path(name).write_text(f"#!/bin/sh\necho '{limits}'\n")
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.cwd()))
    arrays = [len(jobs) for jobs, _ in delegated(monkeypatch, "slurm", "seed=range(5)")]
    assert arrays == sizes


@pytest.mark.parametrize(
    ("launcher", "given", "expected"),
    [("joblib", None, "false"), ("submitit_local", "true", "true"), ("basic", None, None)],
)
def test_the_processes_of_a_sweep_do_not_each_claim_the_gpu(launcher, given, expected, monkeypatch):
    name = "XLA_PYTHON_CLIENT_PREALLOCATE"
    monkeypatch.setenv(name, given) if given else monkeypatch.delenv(name)
    [(_, inherited)] = delegated(monkeypatch, launcher)
    assert inherited.get(name) == expected and os.environ.get(name) == given


def delegated(monkeypatch, launcher, *overrides):
    """Each batch of jobs that a launcher would be given, with the environment at that time."""
    batches = []

    def note(self, jobs):
        batches.append((jobs, dict(os.environ)))
        return [multirun.Outcome(job.overrides, folder=job.folder) for job in jobs]

    monkeypatch.setattr(multirun.Multirun, "_delegate", note)
    rntn.sweep(*QUICK, f"hydra/launcher={launcher}", *overrides)
    return batches


def test_64_bit_mode_changes_no_result():
    vectors = "data=sample", "embedding.dim=4", "embedding.epochs=1"
    script = f"""
import rntn
rntn.train(*{QUICK}, "model=mvrnn", "out=run")
for name in ("sgns", "glove"):
    rntn.embed(*{vectors}, f"embedding={{name}}", f"out={{name}}")
print(rntn.predict("A fine film, but far too long.")[0].label)
"""
    env = os.environ | {"JAX_ENABLE_X64": "1"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.strip() == str(rntn.predict("A fine film, but far too long.")[0].label)
    assert_same_run("run", rntn.train(*QUICK, "model=mvrnn"))
    assert jax.tree.all(jax.tree.map(lambda x: x.dtype == np.float32, Run("run").model.params))
    for name in ("sgns", "glove"):
        expected = rntn.embed(*vectors, f"embedding={name}").matrix
        np.testing.assert_allclose(
            rntn.read_vectors(f"{name}/vectors.txt").matrix, expected, atol=1e-3
        )
