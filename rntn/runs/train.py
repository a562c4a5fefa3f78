"""`rntn.train` and `rntn.sweep`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig

from rntn.config.compose import App
from rntn.config.schema import check
from rntn.errors import InputError
from rntn.runs.folder import Run
from rntn.runs.job import Job, Planner
from rntn.runs.launch import LaunchSettings, train_alone, train_together
from rntn.runs.multirun import Multirun, job_config
from rntn.runs.writer import describe
from rntn.settings import Config, validated

log = logging.getLogger(__name__)


def train(*overrides: str, config_dir: Path | str | None = None) -> Run:
    """Train one model under Hydra overrides, as `rntn train` does. Raises if it fails.

    `config_dir` holds more options for the groups, such as `model/mine.yaml`.
    """
    return train_job(App("train", config_dir).compose(overrides))


def sweep(*overrides: str, config_dir: Path | str | None = None) -> list[Run]:
    """Train a sweep, as `rntn train -m` does. A job that fails says so in its `metrics`."""
    return sweep_all([overrides], App("train", config_dir))[0]


def train_job(config: Config) -> Run:
    if (config.get("search") or {}).get("samples") and not config.get("sweep"):
        raise InputError("a search is a sweep: add -m")
    job = Planner()(config)
    train_alone(job)
    return Run(job.folder)


def sweep_all(sweeps: Sequence[Sequence[str]], app: App | None = None) -> list[list[Run]]:
    """Launch several sweeps as one, with the first one's launcher. Gives each one's runs."""
    app, plan = app or App("train"), Planner()
    with app.context():
        multiruns = [Multirun.of(app, overrides) for overrides in sweeps]
        configs = [each.configs() for each in multiruns]
        for config in (config for each in configs for config in each.values()):
            check(config)  # All of them, before any data is read.
        planned = [{key: plan(config) for key, config in each.items()} for each in configs]
        # Jobs that differ only in settings that they do not use are one run.
        distinct = {job.folder: (key, job) for each in planned for key, job in each.items()}
        jobs = dict(distinct.values())
        log.info("%d jobs", len(jobs))
        returns = multiruns[0].launch(_Task(jobs), list(jobs))
    runs = {job.folder: _run(job, each) for job, each in zip(jobs.values(), returns, strict=True)}
    return [list(dict.fromkeys(runs[job.folder] for job in each.values())) for each in planned]


@dataclass
class _Task:
    """What a launcher is given. Ours calls `together`; the others call it once a job."""

    jobs: dict[tuple[str, ...], Job] = field(default_factory=dict)

    def __call__(self, config: DictConfig) -> None:
        train_job(job_config(config))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Task, ()  # Another process reads the data for itself.

    def together(self, overrides: Sequence[tuple[str, ...]], settings: Config) -> list[JobReturn]:
        jobs = [self.jobs[each] for each in overrides]
        errors = train_together(jobs, validated(LaunchSettings, settings, "hydra.launcher"))
        status = {True: JobStatus.FAILED, False: JobStatus.COMPLETED}
        return [
            JobReturn(status=status[job in errors], _return_value=errors.get(job)) for job in jobs
        ]


def _run(job: Job, returned: JobReturn) -> Run:
    run = Run(job.folder)
    if returned.status != JobStatus.COMPLETED:
        # The folder may not say so: the disk may be full, or the folder another run's.
        failure = {"status": "failed", "error": describe(returned._return_value)}
        written = run.metrics if (job.folder / "metrics.json").exists() else {}
        vars(run).update(config=job.config, metrics=written if "error" in written else failure)
    return run
