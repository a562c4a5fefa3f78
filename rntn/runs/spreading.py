"""One run on several devices, which may belong to several processes.

Process 0 leads: it alone reads and writes the run's folder, evaluates, and decides when to stop.
The others follow. They are sent its state once, and then only the number of each epoch.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from rntn.errors import InputError, RntnError
from rntn.runs.job import Job
from rntn.storage import digest
from rntn.tasks.task import Task
from rntn.training.epoch import RunState, Trainer
from rntn.training.trial import Trial

# With fewer words, a device would spend its time starting kernels and waiting for the others.
WORDS_A_DEVICE = 1024
# Sent in place of an epoch's number.
_FINISHED, _FAILED = 0, -1


def devices_for(job: Job, across_hosts: bool) -> list[Any]:
    """The devices that share each of a job's batches."""
    wanted, trees = job.settings.devices, job.dataset.train
    devices = jax.devices() if across_hosts else jax.local_devices()
    can_divide = type(job.task).batch_loss is Task.batch_loss
    if across_hosts:
        if wanted not in ("auto", len(devices)):
            raise InputError(f"devices={wanted}: several processes use all {len(devices)} devices")
        wanted = len(devices)
    elif wanted == "auto":
        words = len(trees.words) * min(job.settings.train.batch_size / len(trees), 1)
        wanted = min(int(words // WORDS_A_DEVICE), len(devices)) if can_divide else 1
    if wanted > len(devices):
        raise InputError(f"devices={wanted}: JAX finds only {len(devices)}")
    if wanted > 1 and not can_divide:
        raise InputError(f"task={job.task.name} has a batch_loss, so it needs a single device")
    return devices[: max(wanted, 1)]


class Hosts:
    """The messages between a run's processes. Every process takes part in each of them."""

    def __init__(self, job: Job) -> None:
        self._job, self._key = job, int(digest(job.identity)[:7], 16)
        self._are_listening = True

    def synchronised(self, trainer: Trainer, run: RunState) -> tuple[Trainer, RunState]:
        """With the leader's weights. It may have resumed, and GPUs train other word vectors."""
        sent = multihost_utils.broadcast_one_to_all((trainer.frozen, run.state))
        frozen, state = jax.device_put(sent)
        return replace(trainer, frozen=frozen), run._replace(state=state)

    @contextmanager
    def epoch(self, number: int, first_step: int) -> Iterator[None]:
        """The leader trains an epoch in this context."""
        self._exchange(number, first_step)
        self._are_listening = False  # After an error, the followers are still within the epoch.
        yield
        self._are_listening = True

    def end(self, failed: bool) -> None:
        if self._are_listening:
            self._exchange(_FAILED if failed else _FINISHED)

    def follow(self, trial_of: Callable[[Job], Trial], devices: list[Any]) -> None:
        """Take the steps that the leader takes, until it ends."""
        try:
            trial = trial_of(self._job)
        except Exception:
            self._key = -1
            with suppress(InputError):
                self._exchange()
            raise
        number, first_step = self._exchange()
        if number > 0:
            trainer, run = self.synchronised(trial.trainer, trial.first)
            trainer = trainer.spread_over(devices)
        while number > 0:
            run = run._replace(epoch=number)
            if self._job.encoder.fine_tunes:
                for state, _, _ in trainer.few_at_a_time(run, first_step):
                    run = run._replace(state=state)
                run = run._replace(state=trainer.end(run))
            else:
                run = run._replace(state=trainer.epoch([run])[0][0])
            number, first_step = self._exchange()
        if number == _FAILED:
            raise RntnError("the run failed; process 0 says why")

    def _exchange(self, number: int = 0, first_step: int = 0) -> list[int]:
        """The leader's two numbers, once every process has shown that it has the same job."""
        said = multihost_utils.process_allgather(
            np.array([self._key, number, first_step], np.int32)
        )
        if len(others := np.flatnonzero(said[:, 0] != said[0, 0])):
            self._are_listening = False
            raise InputError(
                f"process {others[0]} could not start, or has other settings, data or code than "
                "process 0"
            )
        return said[0, 1:].tolist()
