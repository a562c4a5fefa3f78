"""Hydra's `-m`, for any kind of job. It stands between the sweeper and the launcher.

The sweeper hands it batches of overrides. It checks them all, finds each job's folder, and drops
jobs that are the same run. Then it fuses the rest, or gives them to the config's launcher.
"""

import copy
import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf, open_dict

from rntn.config.adapter import BASIC_SWEEPER, Loader, Outcome, begin_job, job_context
from rntn.config.compose import App, explained, refuse_unread
from rntn.config.folders import job_config, set_output_dir, sweep_folder
from rntn.config.overrides import key_of, literal, quoted
from rntn.config.search import SearchSettings, Space
from rntn.errors import InputError, RntnError
from rntn.runs.cluster import slurm_array_limit
from rntn.runs.work import Task, Work, logs_to_files, note_folder, output_dir, surroundings
from rntn.settings import Config, dotted, validated

log = logging.getLogger(__name__)

_FUSED = "hydra_plugins.rntn_launcher.FusedLauncher"
_SWEEPERS = "hydra_plugins.rntn_sweepers."


@dataclass(eq=False)
class _Job:
    overrides: list[str]
    number: int
    config: Config
    sweep_dir: str
    variables: dict[str, str]
    folder: Path | None = None


def run_sweep(app: App, overrides: Sequence[str], work: Work) -> list[Outcome]:
    """Run a sweep as Hydra would, and give the outcome of each distinct job."""
    with multirun(app, overrides, work) as sweep:
        sweep.sweep()
    return list({each.folder or id(each): each for each in sweep.outcomes}.values())


@contextmanager
def multirun(app: App, overrides: Sequence[str], work: Work) -> Iterator["Multirun"]:
    """A sweep, between the callbacks of its start and its end."""
    with app.opened(overrides) as loader:
        with explained(app, overrides):
            sweep = Multirun(app, loader, overrides, work)
        with surroundings(app, sweep.master, work):
            callbacks = sweep.context.callbacks
            callbacks.on_multirun_start(config=sweep.master, config_name=app.main_config)
            yield sweep
            callbacks.on_multirun_end(config=sweep.master, config_name=app.main_config)


class Multirun:
    """The task function that a sweeper is given."""

    def __init__(self, app: App, loader: Loader, overrides: Sequence[str], work: Work) -> None:
        self.app, self.loader, self.work, self.outcomes = app, loader, work, list[Outcome]()
        preset = ["hydra/launcher=fused"] if app.saved and work.together else []
        self.master = app.load(
            loader, [*preset, *overrides, "hydra.mode=MULTIRUN"], RunMode.MULTIRUN
        )
        typed = set(map(key_of, overrides))
        if "hydra.run.dir" in typed and "hydra.sweep.dir" not in typed:
            raise InputError("hydra.run.dir is for a lone run; with -m, give hydra.sweep.dir")
        self.folder = sweep_folder(self.master)
        self.fused = self.master.hydra.launcher._target_ == _FUSED
        self._refuse_launcher()
        self.context = job_context(loader, self.master)

    def __call__(self, job: DictConfig) -> float | None:
        return Task(self.work)(job)

    def sweep(self) -> None:
        """Let the config's sweeper choose the jobs."""
        config = copy.deepcopy(self.master)
        with open_dict(config):
            config.hydra.launcher = {"_target_": _FUSED}  # This leads any sweeper to `launch`.
            if config.hydra.sweeper._target_ == BASIC_SWEEPER:  # Ours does all that it does.
                config.hydra.sweeper._target_ = f"{_SWEEPERS}SearchSweeper"
        if self._is_foreign(config) and self._search().samples:
            raise InputError("search.samples is for hydra/sweeper=search or optuna only")
        with explained(self.app, []):
            sweeper = Plugins.instance().instantiate_sweeper(
                hydra_context=self.context, task_function=self, config=config
            )
        sweeper.sweep(arguments=list(_plain(config.hydra.overrides.task)))

    def space(self, params: Mapping[str, Any], arguments: Sequence[str]) -> Space:
        """What `hydra.sweeper.params`, the command line and `search` ask to vary."""
        with explained(self.app, arguments):
            preset = [quoted(f"{key}={value}") for key, value in dotted(params)]
            return Space.of([*preset, *arguments], self._search(), self.loader.parse)

    def jobs(self) -> list[list[str]]:
        """The overrides of the jobs that the default sweeper would launch."""
        hydra = self.master.hydra
        params = hydra.sweeper.get("params") or {}
        return self.space(params, _plain(hydra.overrides.task)).jobs()

    def launch(
        self, overrides: Sequence[Sequence[str]], first: int, batch_size: int | None = None
    ) -> list[Outcome]:
        """Run jobs, which are numbered from `first`, and give an outcome for each."""
        jobs = [self._job(list(each), first + at) for at, each in enumerate(overrides)]
        refuse_unread([each for job in jobs for each in job.overrides], [j.config for j in jobs])
        for job in jobs:
            self.work.check(job.config)  # All of them, before any data is read.
        same = self._same_runs(jobs)
        distinct, outcomes = list(dict.fromkeys(same)), dict[_Job, Outcome]()
        log.info("%d job%s", len(distinct), "s" * (len(distinct) != 1))
        if "Slurm" in self.master.hydra.launcher._target_:
            batch_size = min(batch_size or len(distinct), slurm_array_limit())
        for at in range(0, len(distinct), size := batch_size or len(distinct) or 1):
            batch = distinct[at : at + size]
            done = self._fuse(batch) if self.fused else self._delegate(batch)
            outcomes.update(zip(batch, done, strict=True))
        self.outcomes += outcomes.values()
        return [outcomes[job] for job in same]

    def _job(self, overrides: list[str], number: int) -> _Job:
        with explained(self.app, overrides):
            whole = self._whole(overrides, number)
            config = job_config(whole, sweep=True)
            OmegaConf.copy_cache(whole, self.master)  # So that `${now:}` is one time for all.
            fixed = dict(whole.hydra.job.env_set) if self.fused else {}
        return _Job(overrides, number, config, whole.hydra.sweep.dir, fixed)

    def _whole(self, overrides: list[str], number: int) -> DictConfig:
        whole = self.loader.load_sweep_config(self.master, overrides)
        whole.hydra.job.id = whole.hydra.job.num = number
        return whole

    def _same_runs(self, jobs: Sequence[_Job]) -> list[_Job]:
        """For each job, the first that is the same run: they differ only in unused settings."""
        firsts: dict[Path | int, _Job] = {}
        for job in jobs:
            job.folder = self.work.planned_folder(job.config)
            first = firsts.setdefault(job.folder or job.number, job)
            if "sweep" not in job.config and first.config != job.config:
                raise InputError(f"hydra.sweep.subdir gives several jobs the folder {job.folder}")
        return [firsts[job.folder or job.number] for job in jobs]

    def _fuse(self, jobs: Sequence[_Job]) -> list[Outcome]:
        if any(job.variables != jobs[0].variables for job in jobs):
            raise InputError(
                "fused jobs share one process, so their hydra.job.env_set cannot differ; "
                "use hydra/launcher=processes"
            )
        hydra = self.master.hydra
        settings = {key: each for key, each in hydra.launcher.items() if key != "_target_"}
        # Hydra's record of a job takes far more time and memory than planning it does.
        recorded = hydra.callbacks or hydra.output_subdir or self._is_foreign(self.master)
        recorded = recorded or hydra.job_logging.get("root")
        begun = [self._begin(job) if recorded else (Outcome(job.overrides), None) for job in jobs]
        with env_override(jobs[0].variables):
            errors = cast(Any, self.work.together)([job.config for job in jobs], settings)
        for job, error, (outcome, end) in zip(jobs, errors, begun, strict=True):
            outcome.set(error)
            self._complete(outcome, job, job.folder)
            if end:
                end()
        return [outcome for outcome, _ in begun]

    def _begin(self, job: _Job) -> tuple[Outcome, Any]:
        with explained(self.app, job.overrides):
            whole = self._whole(job.overrides, job.number)
            job_config(whole, sweep=True)
            set_output_dir(whole, cast(Path, job.folder))
            outcome, end = begin_job(self.context, whole, self)
        note_folder(cast(DictConfig, outcome.cfg), cast(Path, job.folder))
        return outcome, end

    def _delegate(self, jobs: Sequence[_Job]) -> list[Outcome]:
        overrides = [
            [
                *job.overrides,
                f"hydra.sweep.dir={literal(job.sweep_dir)}",
                "hydra.runtime.output_dir="
                + literal(output_dir(self.master, job.config, job.folder).absolute()),
            ]
            for job in jobs
        ]
        with explained(self.app, []):
            launcher = Plugins.instance().instantiate_launcher(
                self.context, Task(self.work), self.master
            )
        try:
            returns = launcher.launch(overrides, initial_job_idx=jobs[0].number)
        except RntnError, OSError:
            raise
        except Exception as error:  # A worker was killed, or Slurm cancelled a job.
            reason = str(error).strip().partition("\n")[0]
            raise RntnError(
                f"the launcher stopped: {type(error).__name__}: {reason}\n"
                "Finished jobs are kept, and the same command resumes the others"
            ) from error
        outcomes = [Outcome(**vars(each)) for each in returns]
        for job, outcome in zip(jobs, outcomes, strict=True):
            self._complete(
                outcome, job, job.folder if outcome.error else Path(cast(Any, outcome.cfg).out)
            )
        return outcomes

    def _complete(self, outcome: Outcome, job: _Job, folder: Path | None) -> None:
        outcome.config, outcome.folder = job.config, folder
        if self.work.score and folder and not outcome.error:
            outcome.return_value, outcome.lower_is_better = self.work.score(folder)

    def _search(self) -> SearchSettings:
        section = self.master.get("search") or OmegaConf.create()
        return validated(SearchSettings, _plain(section, resolve=True), "search")

    def _is_foreign(self, config: DictConfig) -> bool:
        return not config.hydra.sweeper._target_.startswith((_SWEEPERS, BASIC_SWEEPER))

    def _refuse_launcher(self) -> None:
        if "Slurm" in self.master.hydra.launcher._target_ and not shutil.which("srun"):
            raise InputError("Slurm's srun is not here; hydra/launcher=submitit_local needs none")
        if self.fused and not self.work.together:
            raise InputError("only tree models can be fused; leave hydra/launcher=fused out")
        if self.fused and logs_to_files(self.master):
            raise InputError(
                "fused jobs share one process, so hydra/job_logging cannot give each a file; "
                "each has its train.log, or use hydra/launcher=basic or processes"
            )


def _plain(node: Any, resolve: bool = False) -> Any:
    return OmegaConf.to_container(node, resolve=resolve)
