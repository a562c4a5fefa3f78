"""Hydra finds sweepers only in this namespace. The searches are in `rntn.config`.

Every Hydra app imports this file, so it imports rntn only when it sweeps.
"""

from abc import ABC
from typing import Any

from hydra.plugins.sweeper import Sweeper


class _Sweeper(Sweeper, ABC):
    def __init__(self, params: Any = None, **settings: Any) -> None:
        self.params, self.settings = params or {}, settings

    def setup(self, *, hydra_context: Any, task_function: Any, config: Any) -> None:
        self.hydra_context, self.config, self.multirun = hydra_context, config, task_function


class SearchSweeper(_Sweeper):
    """Hydra's grid, times seeded draws from ranges."""

    def sweep(self, arguments: list[str]) -> Any:
        from rntn.config.search import GridSettings
        from rntn.settings import validated

        settings = validated(GridSettings, self.settings, "hydra.sweeper")
        jobs = self.multirun.space(self.params, arguments).jobs()
        return [self.multirun.launch(jobs, 0, settings.max_batch_size)]


class OptunaSweeper(_Sweeper):
    """Adaptive search, in rounds."""

    def sweep(self, arguments: list[str]) -> Any:
        from rntn.config.adaptive import AdaptiveSettings, optimise
        from rntn.settings import validated

        settings = validated(AdaptiveSettings, self.settings, "hydra.sweeper")
        space = self.multirun.space(self.params, arguments)
        return optimise(space, settings, self.multirun.launch, self.multirun.folder)
