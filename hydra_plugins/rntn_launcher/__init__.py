"""Hydra finds launchers only in this namespace. The work is done in `rntn.runs.multirun`."""

from collections.abc import Sequence
from typing import Any

from hydra.plugins.launcher import Launcher


class FusedLauncher(Launcher):
    """Hands a whole batch of jobs to rntn, which plans them together."""

    def __init__(self, **settings: Any) -> None:
        """The sweep reads these settings from its config."""

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.multirun = task_function

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Any:
        return self.multirun.launch(job_overrides, initial_job_idx)
