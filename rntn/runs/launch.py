"""Training jobs: alone, a job a core, or fused into one program. All use `train_group`."""

import logging
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import jax
from annotated_types import Ge

from rntn.progress import progress
from rntn.runs.claiming import claimed
from rntn.runs.job import Job
from rntn.runs.trials import Trials
from rntn.runs.writer import RunWriter, describe, is_finished
from rntn.storage import cores
from rntn.training.fit import Training, fit_together
from rntn.training.step import TrainState
from rntn.training.stepwise import StepwiseTraining

log = logging.getLogger(__name__)

Errors = dict[Job, Exception]


@dataclass(frozen=True)
class LaunchSettings:
    mode: Literal["auto", "threads", "vmap"]
    max_fused: Annotated[int, Ge(1)]
    workers: Annotated[int, Ge(1)] | None


def train_alone(job: Job) -> None:
    with progress("training", job.settings.train.epochs) as advance:
        errors = train_group([job], Trials([job]), advance, alone=True)
    if errors:
        raise errors[job]


def train_together(jobs: Sequence[Job], settings: LaunchSettings) -> Errors:
    """Train a sweep's jobs, and give the errors of those that failed."""
    jobs = sorted(jobs, key=lambda job: (job.program_key, job.folder))  # One order of locking.
    trials, stopping, errors = Trials(jobs), threading.Event(), {}
    fused = settings.mode == "vmap" or (settings.mode == "auto" and jax.default_backend() != "cpu")
    if any(job.encoder.fine_tunes for job in jobs):  # One such run fills the machine.
        fused, settings = False, replace(settings, workers=settings.workers or 1)
    devices = jax.local_devices() if fused else []
    groups = _fused_groups(jobs, trials, settings) if fused else [[job] for job in jobs]

    with progress("training", sum(job.settings.train.epochs for job in jobs)) as show:

        def advance(epochs: float) -> None:
            if stopping.is_set():
                raise _Stopped
            show(epochs)

        def train(group: list[Job]) -> None:
            errors.update(train_group(group, trials, advance, devices))
            for job in group:
                trials.release(job)
                outcome = f"failed: {describe(errors[job])}" if job in errors else "finished"
                log.info("%s %s", job.folder, outcome)

        # XLA releases the interpreter's lock, so threads use every core and share the program.
        pool = ThreadPoolExecutor(1 if fused else settings.workers or cores())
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
    alone: bool = False,
) -> Errors:
    """Train one job, or with `devices` several that share a program, to their last epoch."""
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

        with ThreadPoolExecutor(cores()) as pool:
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
        # A run that has ended is replaced by a copy of another, so the program keeps its shape.
        width = -(-len(started) // len(devices)) * len(devices) if devices else 1

        def epoch(active: list[Training[TrainState]]) -> list[tuple[TrainState, float]]:
            runs = [
                started[run].first._replace(state=run.state, epoch=len(run.history) + 1)
                for run in active
            ]
            runs += runs[:1] * (width - len(active))
            trainer = started[active[0]].trainer
            if isinstance(active[0], StepwiseTraining):
                return [active[0].epoch(trainer, runs[0], advance)]
            return trainer.epoch(runs, devices, lambda part: advance(part * len(active)))

        fit_together(list(started), epoch)
        each(RunWriter.finish)
    return errors


def _fused_groups(
    jobs: Sequence[Job], trials: Trials, settings: LaunchSettings
) -> Iterator[list[Job]]:
    by_program = defaultdict(list)
    for job in jobs:
        by_program[job.program_key].append(job)
    for alike in by_program.values():
        limit = min(settings.max_fused, _runs_that_fit(alike[0], trials))
        parts = -(-len(alike) // limit)
        yield from (alike[part::parts] for part in range(parts))


def _runs_that_fit(job: Job, trials: Trials) -> int:
    if not (available := device_bytes()):
        return sys.maxsize
    try:
        trial = trials.of(job)
        return jax.local_device_count() * max(
            1, available // trial.trainer.bytes_needed(trial.first)
        )
    except Exception:
        return 1  # The jobs will meet the same error, and each will record it.


def device_bytes() -> int | None:
    """One device's memory. A CPU does not say."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")


class _Stopped(BaseException):
    """Ends a worker's job without failing it, as Ctrl-C ends the main thread's."""
