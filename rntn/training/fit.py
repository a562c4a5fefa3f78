"""The one loop over epochs, for tree models, word vectors and the parser."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import jax
import numpy as np

from rntn.errors import DivergedError, InputError
from rntn.training.checkpoint import Checkpoint, History, write_history
from rntn.training.devices import Threads

log = logging.getLogger(__name__)

Line = dict[str, Any]
"""A line of history: `epoch`, `loss`, `train_seconds`, `seconds`, and what `evaluate` gave."""


@dataclass(eq=False)
class Training[State]:
    """One run's progress: its state, its history and the weights of its best epoch."""

    state: State
    epochs: int
    checkpoint: Checkpoint | None = None
    weights: Callable[[State], Any] = lambda state: state
    """The part of the state that is evaluated and kept."""
    evaluate: Callable[[Any], Line] = lambda weights: {}
    score: Callable[[Line], float] | None = None
    """Higher is better. Without it there is no best epoch, and no copy of the weights is kept."""
    start_score: float = -math.inf
    """If it is given, the starting weights compete for the best epoch, as epoch 0."""
    patience: int | None = None
    """Stop after this many epochs with no new best."""
    callbacks: Sequence[Callable[[Line], None]] = ()
    """Called after each epoch, once it is saved."""
    loss_ceiling: float = 1e6
    advice: str = "lower the learning rate"
    """Ends the message of a run that diverged."""
    history: History = field(init=False, default_factory=list)
    best: Any = field(init=False, default=None)
    error: Exception | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        self._clock = time.perf_counter()
        if self.score:
            self.best = jax.tree.map(np.array, self.weights(self.state))

    @property
    def best_epoch(self) -> int:
        """The earliest of the epochs with the highest score."""
        return self._best_of(self.history)

    @property
    def unfinished(self) -> bool:
        stale = len(self.history) - self.best_epoch
        waiting = self.patience is None or stale < self.patience
        return self.error is None and len(self.history) < self.epochs and waiting

    def resume(self, *others: Checkpoint) -> None:
        """Go on from the run's own checkpoint, or else from the first usable one of `others`."""
        for each in (self.checkpoint, *others):
            if each and each.path.exists():
                try:
                    self._load(each)
                except InputError as error:
                    log.warning("cannot resume from %s", error)
                    continue
                log.info("resuming %s after epoch %d", each.folder, len(self.history))
                if each is self.checkpoint and not each.migrate:
                    write_history(each.folder, self.history)
                else:
                    self._save(self.history)
                return

    def end_epoch(self, state: State, loss: float, train_seconds: float) -> None:
        self.state, epoch = state, len(self.history) + 1
        weights = self.weights(state)
        if not all(np.isfinite(array).all() for array in jax.tree.leaves((loss, weights))):
            cause = "the loss or a weight is not finite"
            raise DivergedError(f"diverged in epoch {epoch}: {cause}; {self.advice}")
        if loss > self.loss_ceiling:
            raise DivergedError(f"diverged in epoch {epoch}: the loss is {loss:.3g}; {self.advice}")
        scores = self.evaluate(weights)
        elapsed, self._clock = time.perf_counter() - self._clock, time.perf_counter()
        line = {"epoch": epoch, "loss": loss, "train_seconds": train_seconds, "seconds": elapsed}
        line |= scores
        if self.score:
            if math.isnan(score := self.score(line)):
                raise DivergedError(f"the dev score is NaN in epoch {epoch}")
            if score > max([self.start_score, *map(self.score, self.history)]):
                self.best = jax.tree.map(np.array, weights)
        self._save([*self.history, line])
        self.history.append(line)
        for callback in self.callbacks:
            callback(line)

    def _best_of(self, history: History) -> int:
        if not self.score:
            return len(history)
        return int(np.argmax([self.start_score, *map(self.score, history)]))

    def _load(self, checkpoint: Checkpoint) -> None:
        saved, self.history = checkpoint.load({"state": self.state, "best": self.best})
        self.state = jax.device_put(saved["state"])
        self.best = saved["best"] if self.best_epoch else self.best

    def _save(self, history: History) -> None:
        if self.checkpoint:
            self.checkpoint.save({"state": self.state, "best": self.best}, history)


type Starts[State] = dict[Training[State], tuple[State, int]]
"""For each run that is to train an epoch: its state, and the number of that epoch."""


def fit[State](
    training: Training[State], epoch: Callable[[State, int], tuple[State, float]]
) -> None:
    """Resume a run and train it to its end. `epoch(state, number)` counts from 1."""
    training.resume()
    fit_together([training], lambda starts: [epoch(*starts[training])])
    if training.error:
        raise training.error


def fit_together[State](
    trainings: Sequence[Training[State]],
    epoch: Callable[[Starts[State]], Sequence[tuple[State, float]]],
    overlap: bool = False,
) -> None:
    """Train runs in step. `epoch` gives each unfinished one its new state and its mean loss.

    An error ends its own run alone, and is left in that run's `error`.

    With `overlap`, threads evaluate and save an epoch while the next one trains, so `epoch` must
    leave the old states intact. If a run turns out to have ended, its extra epoch is dropped.
    """

    def end(training: Training[State], state: State, loss: float, seconds: float) -> None:
        try:
            training.end_epoch(state, float(loss), seconds)
        except Exception as error:
            training.error = error

    starts = {each: (each.state, len(each.history) + 1) for each in trainings if each.unfinished}
    ending: list[Future[None]] = []
    with Threads() as pool:
        while starts:
            began, error = time.perf_counter(), None
            try:
                results = dict(zip(starts, epoch(starts), strict=False))
            except Exception as raised:
                error = raised
            seconds = time.perf_counter() - began
            while ending:
                ending.pop().result()
            numbers, starts = {each: starts[each][1] for each in starts if each.unfinished}, {}
            for each, number in numbers.items():
                if error:
                    each.error = error
                    continue
                if overlap:
                    ending.append(pool.submit(end, each, *results[each], seconds))
                else:
                    end(each, *results[each], seconds)
                if number < each.epochs if overlap else each.unfinished:
                    starts[each] = results[each][0], number + 1
        for future in ending:
            future.result()
