"""One process's work on a run: resume it, record each epoch, and finish or fail it."""

import json
import logging
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rntn.errors import DivergedError, InputError, RntnError
from rntn.models.model import Model
from rntn.runs.folder import (
    FORMAT_VERSION,
    STATE,
    Run,
    outputs_are_whole,
    write_config,
    write_predictions,
)
from rntn.runs.job import Job
from rntn.runs.lesson import Lesson, with_weights
from rntn.runs.provenance import provenance
from rntn.storage import digest, write_json, write_text
from rntn.tasks.accuracy import FIGURES, accuracies, summary
from rntn.text.labels import is_scale
from rntn.training.epoch import Trainee
from rntn.training.old_checkpoint import Checkpoint
from rntn.training.step import TrainState

log = logging.getLogger(__name__)


def is_finished(job: Job) -> bool:
    """Whether a claimed folder holds the whole run already."""
    run, epochs = Run(job.folder), job.settings.train.epochs
    try:
        done, finished = len(run.history), run.metrics["status"] == "finished"
    except InputError:
        return False
    if done > epochs:
        raise InputError(
            f"{job.folder} has had {done} epochs, more than train.epochs={epochs}. "
            "Give another out=, or overwrite=true to replace it"
        )
    can_mend = (job.folder / STATE).exists()
    return finished and done == epochs and (not can_mend or outputs_are_whole(run))


class Attempt:
    """The folder must be claimed. Its state file is the truth; all else is written from it."""

    def __init__(self, job: Job, alone: bool) -> None:
        self.job, self.alone = job, alone
        self.history: list[dict[str, Any]] = []
        self.error: Exception | None = None
        self._clock = time.perf_counter()
        # When a finished run is given more epochs, its results stand until there are new ones.
        self._results: dict[str, Any] = {}
        with suppress(InputError):
            metrics = Run(job.folder).metrics
            self._results = {k: metrics[k] for k in ("best_epoch", "dev", "test") if k in metrics}

    @property
    def unfinished(self) -> bool:
        return self.error is None and len(self.history) < self.job.settings.train.epochs

    def start(self, lesson: Lesson) -> None:
        self.lesson = lesson
        self.initial, self.trainer, self._trainee = lesson.start(self.job)
        state = self._trainee.state
        self.best = jax.tree.map(np.zeros_like, state.weights)
        for path in self._states():
            try:
                state, self.best, self.history, _ = self._checkpoint(state, []).restored(path)
            except InputError as error:
                self._note(f"cannot resume from {error}", logging.WARNING)
            else:
                self._note(f"resuming after epoch {len(self.history)}")
                break
        self.state = jax.device_put(state)
        self._write_status("running")

    def trainee(self) -> Trainee:
        return self._trainee._replace(state=self.state, epoch=len(self.history) + 1)

    def end_epoch(self, state: TrainState, loss: float, seconds: float) -> None:
        self.state, epoch = state, len(self.history) + 1
        weights = state.weights
        if not all(np.isfinite(array).all() for array in jax.tree.leaves((loss, weights))):
            raise DivergedError(
                f"diverged in epoch {epoch}: the loss or a weight is NaN or infinite; "
                "lower optimizer.lr or optimizer.word_lr"
            )
        dev = self._scores(with_weights(self.initial, *weights), "dev")[0]
        if all(dev[self.job.select] > line["dev"][self.job.select] for line in self.history):
            self.best = jax.tree.map(np.array, weights)
        elapsed, self._clock = time.perf_counter() - self._clock, time.perf_counter()
        line = {"epoch": epoch, "loss": loss, "train_seconds": seconds, "seconds": elapsed}
        history = [*self.history, line | {"dev": dev}]
        self._checkpoint(state, history).save(self.job.folder / STATE)
        self.history = history
        self._write_history()
        self._note(f"epoch {epoch:3}  loss {loss:7.3f}  dev {summary(dev)}  {seconds:.2f} s")

    def finish(self) -> None:
        folder, model = self.job.folder, with_weights(self.initial, *self.best)
        if not (folder / STATE).exists():  # All its epochs came from another folder.
            self._checkpoint(self.state, self.history).save(folder / STATE)
        model.save(folder / "model")
        scores = {}
        for split in self.lesson.held_out:
            scores[split], probabilities = self._scores(model, split)
            write_predictions(folder, split, self.job.dataset.splits[split], probabilities)
        best = max(self.history, key=lambda line: line["dev"][self.job.select])["epoch"]
        self._results = {"best_epoch": best, **scores}
        self._write_status("finished")
        self._note(f"finished; epoch {best} is the best on dev by {self.job.select}")

    def fail(self, error: Exception) -> None:
        self.error = error
        with suppress(OSError):
            with (self.job.folder / "train.log").open("a", encoding="utf-8") as file:
                file.writelines(traceback.format_exception(error))
            self._write_status("failed", error=describe(error))
            if self.history and not self._results:
                with_weights(self.initial, *self.best).save(self.job.folder / "model")

    def _checkpoint(self, state: TrainState, history: list[dict[str, Any]]) -> Checkpoint:
        return Checkpoint(state, self.best, history, self.lesson.vectors_hash)

    def _states(self) -> list[Path]:
        """Its own state, then those of the same run with fewer epochs, longest first."""
        folder, epochs = self.job.folder, self.job.settings.train.epochs
        folders = [folder]
        if self.job.named_by_identity and not self.job.settings.overwrite:
            stem = folder.name.removesuffix(str(epochs))
            folders += [folder.with_name(f"{stem}{fewer}") for fewer in range(epochs - 1, 0, -1)]
        return [each / STATE for each in folders if (each / STATE).exists()]

    def _scores(self, model: Model, split: str) -> tuple[dict[str, float], np.ndarray]:
        trees = self.job.dataset.splits[split]
        probabilities = model.probabilities(trees, self.lesson.held_out[split])
        scores = accuracies(trees, probabilities, is_scale(model.class_names))
        if figures := [scores[name] for name in FIGURES if name in scores]:
            scores["mean"] = sum(figures) / len(figures)
        return scores, probabilities

    def _write_status(self, status: str, **notes: Any) -> None:
        job = self.job
        write_config(job.folder, job.config)
        self._write_history()
        about = {
            "seconds": sum(line["seconds"] for line in self.history),
            "data": job.dataset.hashes,
            "source": job.identity["source"],
            "inputs": digest([job.identity["embedding"], job.identity["init"]]),
            "format_version": FORMAT_VERSION,
        }
        metrics = {"status": status} | notes | self._results | about | provenance()
        write_json(job.folder / "metrics.json", metrics)

    def _write_history(self) -> None:
        if self.history:
            lines = "".join(json.dumps(line) + "\n" for line in self.history)
            write_text(self.job.folder / "history.jsonl", lines)

    def _note(self, message: str, level: int = logging.INFO) -> None:
        with (self.job.folder / "train.log").open("a", encoding="utf-8") as file:
            print(message, file=file)
        if self.alone or level > logging.INFO:
            log.log(level, message)


def describe(error: BaseException) -> str:
    known = isinstance(error, RntnError | OSError)
    return str(error) if known else f"{type(error).__name__}: {error}"
