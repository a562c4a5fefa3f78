"""One job under Hydra: what a kind of job must provide, and a lone run of it."""

import importlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from hydra.core.utils import configure_log, env_override, run_job
from hydra.types import RunMode
from omegaconf import DictConfig, open_dict, read_write
from omegaconf.errors import InterpolationResolutionError

from rntn.config.adapter import Outcome, job_context, logging_restored, running_config
from rntn.config.compose import App, explained, refuse_unread
from rntn.config.folders import job_config, set_output_dir
from rntn.config.overrides import key_of
from rntn.errors import InputError
from rntn.settings import Config

_PREALLOCATE = "XLA_PYTHON_CLIENT_PREALLOCATE"
_IN_THIS_PROCESS = ("FusedLauncher", "BasicLauncher")


@dataclass
class Work:
    """What a kind of job does with a config. A launcher may send this to another process."""

    check: Callable[[Config], Any]
    """Refuses bad settings, before any job starts."""
    run: Callable[[Config], Path]
    """Runs a job, or what is left of it, and gives its folder."""
    score: Callable[[Path], tuple[float, bool]] | None = None
    """A finished job's dev metric, and whether lower is better."""
    folder: Callable[[Config], Path] | None = None
    """The folder that `run` will give, if that can be known beforehand."""
    together: Callable[[Sequence[Config], Config], Sequence[Exception | None]] | None = None
    """Runs jobs under the fused launcher's settings, and gives each one's error."""
    prepare: Callable[[], None] | None = None
    """Called once, before any job is checked, and after `hydra.job.env_set` has taken effect."""
    join: Callable[[], bool] | None = None
    """Joins a lone job's other processes, if it has any. True if another one writes the folder."""

    def planned_folder(self, config: Config) -> Path | None:
        if self.folder:
            return self.folder(config)
        return None if "sweep" in config or config["out"] is None else Path(config["out"])


@dataclass
class Task:
    """The function that Hydra runs for a job. It returns the dev metric, as sweepers expect."""

    work: Work
    config: Config | None = None
    """A lone job's. The job of a sweep reads its own from Hydra."""

    def __call__(self, job: DictConfig) -> float | None:
        folder = self.work.run(self.config or job_config(running_config(), sweep=True))
        note_folder(job, folder)
        return self.work.score(folder)[0] if self.work.score else None


def note_folder(job: DictConfig, folder: Path) -> None:
    """Launchers return a job's config, so callbacks and the sweep find its folder as `out`."""
    with read_write(job), open_dict(job):
        job.out = str(folder).replace("${", r"\${")


def late(module: str, name: str) -> Callable[[Any], Any]:
    """A function whose module is imported at its first call, since JAX reads the environment."""
    return partial(_call, module, name)


def _call(module: str, name: str, argument: Any) -> Any:
    return getattr(importlib.import_module(module), name)(argument)


def is_sweep(app: App, overrides: Sequence[str]) -> bool:
    """Whether the config asks for a sweep through `hydra.mode`."""
    with app.opened(overrides) as loader, explained(app, overrides):
        return app.load(loader, overrides, RunMode.MULTIRUN).hydra.mode == RunMode.MULTIRUN


def run_alone(app: App, overrides: Sequence[str], work: Work) -> Path:
    """Run one job as Hydra would, and give its folder. Raises if it fails."""
    with app.opened(overrides) as loader:
        with explained(app, overrides):
            whole = app.load(loader, overrides, RunMode.RUN)
            _refuse_sweep(whole, overrides)
            whole.hydra.mode = RunMode.RUN
            config = _continuing(app, overrides, job_config(whole, sweep=False))
        refuse_unread(overrides, [config])
        with surroundings(app, whole, work):
            work.check(config)
            if work.join and work.join():
                return work.run(config)
            folder = output_dir(whole, config, work.planned_folder(config))
            set_output_dir(whole, folder)
            created = list(takewhile(lambda each: not each.exists(), [folder, *folder.parents]))
            with explained(app, overrides):
                context = job_context(loader, whole)
            context.callbacks.on_run_start(config=whole, config_name=app.main_config)
            with explained(app, overrides):
                task = Task(work, config)
                returned = run_job(task, whole, "hydra.runtime.output_dir", None, context)
            context.callbacks.on_run_end(
                config=whole, config_name=app.main_config, job_return=returned
            )
    if error := Outcome(**vars(returned)).error:
        with suppress(OSError):  # Hydra made these, and the job may have failed before it wrote.
            for each in created:
                each.rmdir()
        raise error
    return Path(returned.cfg["out"])  # type: ignore[index]


def output_dir(whole: DictConfig, config: Config, folder: Path | None) -> Path:
    """Hydra's folder for a job: the job's own, or the one above it if that is not yet known."""
    if folder:
        return folder
    if whole.hydra.output_subdir or logs_to_files(whole):
        raise InputError(
            "a parser names its folder only once it has started, too late for Hydra's own files; "
            "give out=, or with -m hydra.sweep.subdir"
        )
    return Path(config.get("sweep", "outputs"))


def logs_to_files(whole: DictConfig) -> bool:
    return any("filename" in each for each in whole.hydra.job_logging.get("handlers", {}).values())


@contextmanager
def surroundings(app: App, whole: DictConfig, work: Work) -> Iterator[None]:
    """Hydra's logging and environment variables, from before JAX starts and data is read."""
    verbose, wanted, variables = whole.hydra.verbose, whole.hydra.job.env_set, {}
    for name in wanted:
        with suppress(InterpolationResolutionError):  # It may depend on the job's number.
            variables[name] = wanted[name]
    if isinstance(verbose, int | float | None) and not isinstance(verbose, bool):
        raise InputError(f"hydra.verbose={verbose}: should be true, false or loggers' names")
    launcher = whole.hydra.launcher._target_
    if whole.hydra.mode == RunMode.MULTIRUN and not launcher.endswith(_IN_THIS_PROCESS):
        # JAX would take three quarters of a GPU for the first process, and starve the others.
        variables.setdefault(_PREALLOCATE, os.environ.get(_PREALLOCATE, "false"))
    names = [] if isinstance(verbose, bool) else [verbose] if isinstance(verbose, str) else verbose
    with logging_restored(names), env_override(variables):
        with explained(app, []):
            configure_log(whole.hydra.hydra_logging, verbose)
        if work.prepare:
            work.prepare()
        yield


def _refuse_sweep(whole: DictConfig, overrides: Sequence[str]) -> None:
    if whole.hydra.mode == RunMode.MULTIRUN:
        raise InputError("this config sets hydra.mode=MULTIRUN, so it needs rntn.sweep or -m")
    if (whole.get("search") or {}).get("samples"):
        raise InputError("a search is a sweep: add -m")
    typed = list(map(key_of, overrides))
    for key in (each for each in typed if each.startswith(("hydra.", "hydra/"))):
        group = key.replace("/", ".").split(".")[1]
        if group in ("sweeper", "launcher") or (group == "sweep" and "hydra.run.dir" not in typed):
            raise InputError(f"{key} is for sweeps: add -m")


def _continuing(app: App, overrides: Sequence[str], config: Config) -> Config:
    """A run's config continues that run, unless it is given another folder."""
    if app.run is None:
        return config
    if config["out"] is None and "out" not in map(key_of, overrides):
        config = config | {"out": str(app.run)}
    same = config["out"] and os.path.realpath(config["out"]) == os.path.realpath(app.run)
    return config | {"continued": True} if same else config
