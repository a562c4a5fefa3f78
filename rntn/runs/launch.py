"""Training jobs: alone, a job a core, or fused into one program. All use `train_group`."""

import logging
import math
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from itertools import cycle, islice
from queue import SimpleQueue
from typing import Annotated, Any, Literal

import jax
import jax.numpy as jnp
from annotated_types import Ge

from rntn.progress import progress
from rntn.runs.claiming import claimed
from rntn.runs.job import Job
from rntn.runs.spreading import Hosts, devices_for
from rntn.runs.trials import Trials
from rntn.runs.writer import RunWriter, describe, is_finished
from rntn.storage import cores
from rntn.training.devices import Threads
from rntn.training.fit import Starts, Training, fit_together
from rntn.training.step import TrainState
from rntn.training.stepwise import StepwiseTraining
from rntn.training.trial import Trial

log = logging.getLogger(__name__)

Errors = dict[Job, Exception]


@dataclass(frozen=True)
class LaunchSettings:
    mode: Literal["auto", "threads", "vmap"]
    max_fused: Annotated[int, Ge(1)]
    workers: Annotated[int, Ge(1)] | None


def train_alone(job: Job) -> None:
    trials, hosts = Trials([job]), Hosts(job) if jax.process_count() > 1 else None
    devices = devices_for(job, across_hosts=bool(hosts))
    if hosts and jax.process_index():
        return hosts.follow(trials.of, devices)
    with progress("training", job.settings.train.epochs) as advance:
        errors = train_group([job], trials, advance, devices, hosts, alone=True)
    if hosts:
        hosts.end(failed=bool(errors))
    if errors:
        raise errors[job]


def train_together(jobs: Sequence[Job], settings: LaunchSettings) -> Errors:
    """Train a sweep's jobs, and give the errors of those that failed.

    A group of jobs stays on one device from its first weights to its last evaluation.
    """
    # Every process locks the folders in the same order, so that two of them cannot deadlock.
    jobs = sorted(jobs, key=lambda job: (job.program_key, job.folder))
    trials, stopping, errors = Trials(jobs), threading.Event(), {}
    devices, workers = jax.local_devices(), settings.workers or cores()
    fused = settings.mode == "vmap" or (settings.mode == "auto" and jax.default_backend() != "cpu")
    spread = {
        job: devices_for(job, False) for job in jobs if job.settings.devices not in ("auto", 1)
    }
    if spread:
        fused, workers = False, 1
    elif any(job.encoder.fine_tunes for job in jobs):  # One such run fills a device.
        fused, workers = False, settings.workers or len(devices)
    elif fused:
        workers = len(devices)
    groups = _fused_groups(jobs, trials, settings) if fused else [[job] for job in jobs]
    free = SimpleQueue[Any]()
    for device in islice(cycle(devices), workers):
        # Naming the only device would make JAX trace again what it has traced already.
        free.put(device if len(devices) > 1 else jax.default_device.value)

    with progress("training", sum(job.settings.train.epochs for job in jobs)) as show:

        def advance(epochs: float) -> None:
            if stopping.is_set():
                raise _Stopped
            show(epochs)

        def train(group: list[Job]) -> None:
            try:
                with jax.default_device(device := free.get()):
                    errors.update(train_group(group, trials, advance, spread.get(group[0], ())))
            finally:
                free.put(device)
            for job in group:
                trials.release(job)
                outcome = f"failed: {describe(errors[job])}" if job in errors else "finished"
                log.info("%s %s", job.folder, outcome)

        # XLA releases the interpreter's lock, so threads use every core and share the program.
        pool = Threads(workers)
        try:
            list(pool.map(train, groups))
        finally:
            stopping.set()
            pool.shutdown(wait=False)  # A worker may be deep in training word vectors.
    return errors


def train_group(
    jobs: Sequence[Job],
    trials: Trials,
    advance: Callable[[float], None],
    devices: Sequence[Any] = (),
    hosts: Hosts | None = None,
    alone: bool = False,
) -> Errors:
    """Train several jobs that share a program, or one, whose batches `devices` may share."""
    errors: Errors = {}
    writers: list[RunWriter] = []

    def each(action: Callable[[RunWriter], None]) -> None:
        """An error fails its own run and no other."""

        def guarded(writer: RunWriter) -> None:
            try:
                if writer.job not in errors:
                    action(writer)
            except Exception as error:
                errors[writer.job] = error
                writer.fail(error)

        with Threads() as pool:
            list((pool.map if len(writers) > 1 else map)(guarded, writers))

    with ExitStack() as locks:
        for job in jobs:
            try:
                if job.settings.overwrite:  # Delete nothing for a job that cannot start.
                    trials.of(job)
                claim = claimed(
                    job.folder, job.identity, job.settings.overwrite, job.settings.continued
                )
                locks.enter_context(claim)
                if not is_finished(job):
                    writers.append(RunWriter(job, alone))
                    continue
                log.info("%s was finished already; overwrite=true would train it again", job.folder)
            except Exception as error:
                errors[job] = error  # The folder is not this job's to write in.
            advance(job.settings.train.epochs)

        each(lambda writer: writer.start(trials.of(writer.job)))
        started = {writer.training: writer.trial for writer in writers if writer.job not in errors}
        if started:
            _fit(started, advance, devices, hosts)
        each(RunWriter.finish)
    return errors


def _fit(
    trials: dict[Training[TrainState], Trial],
    advance: Callable[[float], None],
    devices: Sequence[Any],
    hosts: Hosts | None,
) -> None:
    first, trainer = next(iter(trials)), None
    stepwise = first if isinstance(first, StepwiseTraining) else None
    width = sum(each.unfinished for each in trials)
    # A CPU has no cores to spare for evaluating a lone run while it trains.
    overlap = not stepwise and (width > 1 or jax.default_backend() != "cpu")

    def epoch(starts: Starts[TrainState]) -> list[tuple[TrainState, float]]:
        nonlocal trainer
        runs = [trials[x].first._replace(state=state, epoch=n) for x, (state, n) in starts.items()]
        # A run that has ended is replaced by a copy of another, so the program keeps its shape.
        runs += runs[:1] * (width - len(runs))
        if overlap and width == 1:  # A lone run's epoch uses up the state that it is given.
            runs[0] = runs[0]._replace(state=jax.tree.map(jnp.copy, runs[0].state))
        step = stepwise.next_step if stepwise else 0
        with hosts.epoch(runs[0].epoch, step) if hosts else nullcontext():
            if trainer is None:
                trainer = trials[first].trainer
                if hosts:
                    hosts.synchronised(trainer, runs[0])
                trainer = trainer.spread_over(devices)
            if stepwise:
                return [stepwise.epoch(trainer, runs[0], advance)]
            return trainer.epoch(runs, lambda share: advance(share * len(starts)))

    fit_together(list(trials), epoch, overlap)


def _fused_groups(
    jobs: Sequence[Job], trials: Trials, settings: LaunchSettings
) -> Iterator[list[Job]]:
    by_program = defaultdict(list)
    for job in jobs:
        by_program[job.program_key].append(job)
    for alike in by_program.values():
        limit = min(settings.max_fused, _runs_that_fit(alike[0], trials)) if alike[1:] else 1
        # These jobs get their share of the devices, and each of those as many groups as the others.
        devices = math.ceil(jax.local_device_count() * len(alike) / len(jobs))
        parts = min(devices * math.ceil(len(alike) / (devices * limit)), len(alike))
        yield from (alike[part::parts] for part in range(parts))


def _runs_that_fit(job: Job, trials: Trials) -> int:
    if not (available := device_bytes()):
        return sys.maxsize
    try:
        trial = trials.of(job)
        return max(1, available // trial.trainer.bytes_needed(trial.first))
    except Exception:
        return 1  # The jobs will meet the same error, and each will record it.


def device_bytes() -> int | None:
    """One device's memory. A CPU does not say."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")


class _Stopped(BaseException):
    """Ends a worker's job without failing it, as Ctrl-C ends the main thread's."""
