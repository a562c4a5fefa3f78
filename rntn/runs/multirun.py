"""Hydra's `-m`, for any app: the jobs of a sweep, and the launcher that runs them."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from rntn.config.compose import App, explained, quoted, refuse_unread, resolved
from rntn.config.search import SearchSettings, expand
from rntn.errors import InputError, RntnError
from rntn.runs.folder import OUTPUTS
from rntn.settings import Config, validated

# Runs name their own folders and keep their own logs.
_HANDS_OFF = (
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
    "hydra.output_subdir=null",
    "hydra.sweep.subdir=.",
)


@dataclass(frozen=True)
class Multirun:
    """Use it inside `app.context()`."""

    app: App
    master: DictConfig
    jobs: list[list[str]]

    @classmethod
    def of(cls, app: App, overrides: Sequence[str]) -> "Multirun":
        with explained(app, overrides):
            arguments = [*_HANDS_OFF, *map(quoted, overrides)]
            master = _loader().load_configuration(app.name, arguments, RunMode.MULTIRUN)
            if not master.hydra.sweeper._target_.endswith(".BasicSweeper"):
                raise InputError(
                    "rntn has its own grids and random search; leave hydra/sweeper out"
                )
            search = None
            if "search" in master:
                search = validated(SearchSettings, resolved(master.search), "search")
            preset = [
                f"{key}={value}" for key, value in (master.hydra.sweeper.params or {}).items()
            ]
            jobs = expand([*preset, *master.hydra.overrides.task], search)
            master.hydra.sweep.dir = str(_folder(master.out))
        return cls(app, master, jobs)

    def configs(self) -> dict[tuple[str, ...], Config]:
        """Each job's config, by its overrides."""
        configs = {tuple(job): self._config(job) for job in self.jobs}
        refuse_unread([*self.master.hydra.overrides.task], list(configs.values()))
        return configs

    def _config(self, job: Sequence[str]) -> Config:
        with explained(self.app, job):
            return job_config(_loader().load_configuration(self.app.name, list(job), RunMode.RUN))

    def launch(self, task: Callable[[DictConfig], Any], jobs: Sequence[Sequence[str]]) -> Any:
        """Hand jobs to the launcher that the config names, and give back what it returns."""
        context = HydraContext(config_loader=_loader(), callbacks=Callbacks(self.master))
        with explained(self.app, []):
            launcher = Plugins.instance().instantiate_launcher(
                hydra_context=context, task_function=task, config=self.master
            )
        if type(launcher).__name__ == "FusedLauncher" and not hasattr(task, "together"):
            raise InputError("only tree models can be fused; leave hydra/launcher=fused out")
        if "Slurm" in type(launcher).__name__ and not shutil.which("srun"):
            raise InputError("Slurm's srun is not here; hydra/launcher=submitit_local needs none")
        try:
            return launcher.launch(jobs, initial_job_idx=0)
        except (RntnError, OSError):
            raise
        except Exception as error:  # A worker was killed, or Slurm cancelled a job.
            reason = str(error).strip().partition("\n")[0]
            raise RntnError(
                f"the launcher stopped: {type(error).__name__}: {reason}\n"
                "Finished jobs are kept, and the same command resumes the others"
            ) from error


def job_config(config: DictConfig) -> Config:
    """In a sweep, `out` is the folder of all the jobs."""
    plain = resolved(config)
    return plain | {"sweep": str(_folder(plain["out"]))}


def _folder(out: str | int | None) -> Path:
    return OUTPUTS if out is None else Path(str(out)).expanduser()


def _loader() -> Any:
    return GlobalHydra.instance().config_loader()
