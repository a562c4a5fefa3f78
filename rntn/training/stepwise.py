"""Training whose weights are large and whose epochs are long, as in fine-tuning an encoder."""

import math
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from rntn.training.checkpoint import Checkpoint, History
from rntn.training.epoch import RunState, Trainer
from rntn.training.fit import Training
from rntn.training.step import TrainState

SECONDS_BETWEEN_SAVES = 180.0


class StepwiseTraining(Training[TrainState]):
    """Also saves within an epoch, and copies the best weights only when nothing else has them."""

    def __post_init__(self) -> None:
        self._clock = time.perf_counter()
        self._steps, self._total_loss = 0, 0.0
        if self.start_score > -math.inf:
            super().__post_init__()

    @property
    def next_step(self) -> int:
        return self._steps

    def epoch(
        self, trainer: Trainer, run: RunState, advance: Callable[[float], None]
    ) -> tuple[TrainState, float]:
        """What is left of the run's epoch. Gives the new state and the whole epoch's mean loss."""
        saved_at, share = time.perf_counter(), 1 / trainer.sampler.steps
        advance(self._steps * share)
        for state, loss, steps in trainer.few_at_a_time(run, self._steps):
            self.state, self._steps = state, self._steps + steps
            self._total_loss += loss
            if not math.isfinite(loss):
                continue  # No more steps come. `end_epoch` reports it, and the checkpoint stays.
            if time.perf_counter() - saved_at >= SECONDS_BETWEEN_SAVES:
                self._save(self.history)
                saved_at = time.perf_counter()
            advance(steps * share)
        mean, self._steps, self._total_loss = self._total_loss / self._steps, 0, 0.0
        return trainer.end(run._replace(state=self.state)), mean

    def _save(self, history: History) -> None:
        saved = {"state": self.state, "within": np.array([self._steps, self._total_loss], float)}
        best = self._best_of(history)
        # The starting weights can be made again, and an epoch that has just ended is in the state.
        if best and (self._steps or best < len(history)):
            saved["best"] = self.best
        if self.checkpoint:
            self.checkpoint.save(saved, history)

    def _load(self, checkpoint: Checkpoint) -> None:
        like = {"state": self.state, "within": np.zeros(2), "best": self.weights(self.state)}
        saved, self.history = checkpoint.load(like, optional="best")
        unused: Any
        for unused in jax.tree.leaves(self.state):  # The trial would keep its first state alive.
            unused.delete()
        self.state = jax.device_put(saved["state"])
        self._steps, self._total_loss = int(saved["within"][0]), float(saved["within"][1])
        if self.best_epoch:
            self.best = saved.get("best") or jax.tree.map(np.array, self.weights(self.state))
