"""Training jobs: alone, a job a core, or fused into one program. All use `train_group`."""

import logging
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import jax
from annotated_types import Ge

from rntn.progress import progress
from rntn.runs.attempt import Attempt, describe, is_finished
from rntn.runs.folder import claimed
from rntn.runs.job import Job
from rntn.runs.lesson import Lesson
from rntn.storage import cores

log = logging.getLogger(__name__)

Errors = dict[Job, Exception]


@dataclass(frozen=True)
class LaunchSettings:
    mode: Literal["auto", "threads", "vmap"]
    max_fused: Annotated[int, Ge(1)]
    workers: Annotated[int, Ge(1)] | None


def train_alone(job: Job) -> None:
    with progress("training", job.settings.train.epochs) as advance:
        errors = train_group([job], _Lessons([job]), advance, alone=True)
    if errors:
        raise errors[job]


def train_together(jobs: Sequence[Job], settings: LaunchSettings) -> Errors:
    """Train a sweep's jobs, and give the errors of those that failed."""
    jobs = sorted(jobs, key=lambda job: (job.program_key, job.folder))  # One order of locking.
    lessons, stopping, errors = _Lessons(jobs), threading.Event(), {}
    fused = settings.mode == "vmap" or (settings.mode == "auto" and jax.default_backend() != "cpu")
    devices = jax.local_devices() if fused else []
    groups = _fused_groups(jobs, lessons, settings) if fused else [[job] for job in jobs]

    with progress("training", sum(job.settings.train.epochs for job in jobs)) as show:

        def advance(epochs: float) -> None:
            if stopping.is_set():
                raise _Stopped
            show(epochs)

        def train(group: list[Job]) -> None:
            errors.update(train_group(group, lessons, advance, devices))
            for job in group:
                lessons.release(job)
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
    lessons: Callable[[Job], Lesson],
    advance: Callable[[float], None],
    devices: Sequence[Any] = (),
    alone: bool = False,
) -> Errors:
    """Train one job, or with `devices` several that share a program, to their last epoch."""
    errors: Errors = {}
    with ExitStack() as locks:
        attempts = []
        for job in jobs:
            try:
                if job.settings.overwrite:  # Delete nothing for a job that cannot start.
                    lessons(job).start(job)
                locks.enter_context(claimed(job.folder, job.identity, job.settings.overwrite))
                if not is_finished(job):
                    attempts.append(Attempt(job, alone))
                    continue
                log.info("%s was finished already; overwrite=true would train it again", job.folder)
            except Exception as error:
                errors[job] = error  # The folder is not this job's to write in.
            advance(job.settings.train.epochs)

        _each(attempts, lambda attempt: attempt.start(lessons(attempt.job)))
        # Places that fall empty are filled with copies, so that the program keeps its shape.
        width = -(-len(attempts) // len(devices)) * len(devices) if devices else 1
        while active := [attempt for attempt in attempts if attempt.unfinished]:
            _epoch(active, width, devices, advance)
        _each([attempt for attempt in attempts if not attempt.error], Attempt.finish)
    return errors | {attempt.job: attempt.error for attempt in attempts if attempt.error}


def _epoch(
    active: list[Attempt], width: int, devices: Sequence[Any], advance: Callable[[float], None]
) -> None:
    began = time.perf_counter()
    try:
        trainees = [attempt.trainee() for attempt in active]
        trainees += trainees[:1] * (width - len(active))
        results = active[0].trainer.epoch(
            trainees, devices, lambda part: advance(part * len(active))
        )
    except Exception as error:
        for attempt in active:
            attempt.fail(error)
        return
    seconds, by_attempt = time.perf_counter() - began, dict(zip(active, results, strict=False))
    _each(active, lambda attempt: attempt.end_epoch(*by_attempt[attempt], seconds))


def _each(attempts: Sequence[Attempt], action: Callable[[Attempt], None]) -> None:
    """An error fails its own run and no other."""

    def guarded(attempt: Attempt) -> None:
        try:
            action(attempt)
        except Exception as error:
            attempt.fail(error)

    with ThreadPoolExecutor(cores()) as pool:
        list((pool.map if len(attempts) > 1 else map)(guarded, attempts))


def _fused_groups(
    jobs: Sequence[Job], lessons: "_Lessons", settings: LaunchSettings
) -> Iterator[list[Job]]:
    by_program = defaultdict(list)
    for job in jobs:
        by_program[job.program_key].append(job)
    for alike in by_program.values():
        limit = min(settings.max_fused, _runs_that_fit(alike[0], lessons))
        parts = -(-len(alike) // limit)
        yield from (alike[part::parts] for part in range(parts))


def _runs_that_fit(job: Job, lessons: "_Lessons") -> int:
    if not (available := device_bytes()):
        return sys.maxsize
    try:
        _, trainer, trainee = lessons(job).start(job)
        return jax.local_device_count() * max(1, available // trainer.bytes_needed(trainee))
    except Exception:
        return 1  # The jobs will meet the same error, and each will record it.


def device_bytes() -> int | None:
    """One device's memory. A CPU does not say."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")


class _Stopped(BaseException):
    """Ends a worker's job without failing it, as Ctrl-C ends the main thread's."""


class _Lessons:
    """Builds each lesson when it is first needed, and drops it after its last job."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._waiting = defaultdict(set)
        for job in jobs:
            self._waiting[job.lesson_key].add(job)
        self._locks = {key: threading.Lock() for key in self._waiting}
        self._built: dict[str, Lesson] = {}

    def __call__(self, job: Job) -> Lesson:
        with self._locks[key := job.lesson_key]:
            if key not in self._built:
                self._built[key] = Lesson.of(job)
            return self._built[key]

    def release(self, job: Job) -> None:
        self._waiting[key := job.lesson_key].discard(job)
        if not self._waiting[key]:
            self._built.pop(key, None)
