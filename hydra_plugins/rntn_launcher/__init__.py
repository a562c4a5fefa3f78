"""Hydra finds launchers only in this namespace. The work is done in `rntn.runs.launch`."""

from collections.abc import Sequence
from typing import Any

from hydra.plugins.launcher import Launcher


class FusedLauncher(Launcher):
    def __init__(self, **settings: Any) -> None:
        self.settings = settings

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.task = task_function

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Any:
        return self.task.together(job_overrides, self.settings)
