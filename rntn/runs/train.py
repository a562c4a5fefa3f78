"""`rntn.train` and `rntn.sweep`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from omegaconf import DictConfig, ListConfig

from rntn.config.adapter import Outcome
from rntn.config.compose import App, explained
from rntn.config.overrides import from_mapping
from rntn.errors import InputError
from rntn.runs.cluster import join
from rntn.runs.folder import Run
from rntn.runs.multirun import Multirun, multirun, run_sweep
from rntn.runs.work import Work, late, run_alone
from rntn.settings import Config, validated

if TYPE_CHECKING:
    from rntn.runs.job import Job, Planner

Settings = str | Mapping[str, Any]

# A mapping that has all of these sections is a whole config.
_SECTIONS = ("model", "embedding", "data", "split", "optimizer", "regularise", "train")


def train(*settings: Settings, config_dir: Path | str | None = None) -> Run:
    """Train one model, as `rntn train` does, and raise its error if it fails.

    A run that is finished already is not trained again. A calling Hydra app keeps its own state.

    Args:
        *settings: Hydra overrides such as `"model.dim=8"`, and mappings. A mapping holds nested
            or dotted keys and choices of groups, or a whole config such as `run.config`. Later
            settings win.
        config_dir: A folder with more options for the groups, such as `model/mine.yaml`.

    Returns:
        The finished run.

    >>> run = rntn.train("data=sample", {"model": "rnn", "train": {"epochs": 1}})
    >>> run.metrics["status"], run.config["model"]["name"]
    ('finished', 'rnn')
    """
    return Run(run_alone(*_understood(settings, config_dir, sweep=False), tree_work()))


def sweep(*settings: Settings, config_dir: Path | str | None = None) -> list[Run]:
    """Train a sweep, as `rntn train -m` does.

    Args:
        *settings: As for `train`. In a mapping that is not a whole config, a list or a range is
            swept, and so is text such as `"interval(0.01, 0.1)"`.
        config_dir: A folder with more options for the groups.

    Returns:
        A run for each distinct job. One that failed says so in its `metrics`.

    >>> runs = rntn.sweep("data=sample", "model=rnn", "train.epochs=1", {"seed": [0, 1]})
    >>> [run.config["seed"] for run in runs]
    [0, 1]
    """
    return list(map(as_run, run_sweep(*_understood(settings, config_dir, sweep=True), tree_work())))


def sweep_all(sweeps: Sequence[Sequence[str]], app: App | None = None) -> list[list[Run]]:
    """Launch several sweeps as one, with the first one's launcher. Gives each one's runs."""
    app, work = app or App("train"), tree_work()
    with multirun(app, sweeps[0], work) as first:
        jobs = []
        for overrides in sweeps:
            with explained(app, overrides):
                jobs.append(Multirun(app, first.loader, overrides, work).jobs())
        outcomes = iter(first.launch([job for each in jobs for job in each], 0))
    return [list(dict.fromkeys(as_run(next(outcomes)) for _ in each)) for each in jobs]


def as_run(outcome: Outcome) -> Run:
    run = Run(cast(Path, outcome.folder))
    if outcome.error:
        from rntn.runs.writer import describe

        # The folder may not say so: the disk may be full, or the folder another run's.
        failure = {"status": "failed", "error": describe(outcome.error)}
        written = run.metrics if (run.path / "metrics.json").exists() else {}
        failed = written.get("status") == "failed"
        vars(run).update(config=outcome.config, metrics=written if failed else failure)
    return run


def tree_work() -> Work:
    """The work of `rntn train`."""
    jobs = _TreeJobs()
    check = late("rntn.config.schema", "check")
    return Work(check, jobs.run, _score, jobs.folder, jobs.together, join=join)


class _TreeJobs:
    """Plans each job once. It imports JAX late, because `hydra.job.env_set` may be meant for it."""

    def __init__(self) -> None:
        self._planned: dict[str, Job] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _TreeJobs, ()  # Another process reads the data for itself.

    def folder(self, config: Config) -> Path:
        return self._job(config).folder

    def run(self, config: Config) -> Path:
        from rntn.runs.launch import train_alone

        train_alone(job := self._job(config))
        return job.folder

    def together(self, configs: Sequence[Config], settings: Config) -> list[Exception | None]:
        from rntn.runs.launch import LaunchSettings, train_together

        jobs = list(map(self._job, configs))
        errors = train_together(jobs, validated(LaunchSettings, settings, "hydra.launcher"))
        return [errors.get(job) for job in jobs]

    @cached_property
    def _planner(self) -> "Planner":
        from rntn.runs.job import Planner

        return Planner()

    def _job(self, config: Config) -> "Job":
        if (key := repr(config)) not in self._planned:
            self._planned[key] = self._planner(config)
        return self._planned[key]


def _score(folder: Path) -> tuple[float, bool]:
    run = Run(folder)
    return run.score, run.metrics.get("select") in run.metrics.get("lower_is_better", ())


def _understood(
    settings: Sequence[Settings], config_dir: Path | str | None, sweep: bool
) -> tuple[App, list[str]]:
    """The app and the overrides that a mix of overrides and mappings means."""
    app, overrides = App("train", config_dir), list[str]()
    for each in settings:
        if isinstance(each, str):
            overrides.append(each)
            continue
        if not isinstance(each, Mapping):
            raise InputError(f"{each!r} is neither an override such as 'seed=1' nor a mapping")
        composed = isinstance(each, DictConfig)  # Its `hydra` section is the caller's own.
        values = _resolved({key: each[key] for key in each if key != "hydra" or not composed})
        if all(isinstance(values.get(key), Mapping) for key in _SECTIONS):
            if overrides or app.saved:
                raise InputError("a whole config must come first, and its overrides after it")
            ours = ("hydra", "sweep", "continued")
            app = replace(app, saved={key: values[key] for key in values if key not in ours})
        else:
            with app.opened() as loader:
                overrides += from_mapping(values, loader.get_group_options, sweep)
    return app, overrides


def _resolved(value: Any) -> Any:
    """Plain values. A caller's interpolations are resolved while its own Hydra is in place."""
    if isinstance(value, Mapping):
        return {key: _resolved(each) for key, each in value.items()}
    return list(map(_resolved, value)) if isinstance(value, ListConfig) else value
