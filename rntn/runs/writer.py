"""Writing a tree model's run folder: resume the run, log each epoch, and finish or fail it."""

import logging
import shutil
import traceback
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rntn.data.dataset import text_hashes
from rntn.errors import InputError, RntnError
from rntn.runs.claiming import ADVICE, FORMAT_VERSION, write_config
from rntn.runs.folder import Run, checksum, outputs_are_whole, write_predictions
from rntn.runs.job import Job
from rntn.runs.migrations import state_from_version_1
from rntn.runs.provenance import provenance
from rntn.storage import digest, write_json
from rntn.tasks.accuracy import summary
from rntn.training.callbacks import Callback
from rntn.training.checkpoint import Checkpoint
from rntn.training.fit import Line, Training
from rntn.training.step import TrainState
from rntn.training.trial import Trial

log = logging.getLogger(__name__)


def is_finished(job: Job) -> bool:
    """Whether a claimed folder holds the whole run already."""
    run, wanted = Run(job.folder), job.settings.train.epochs
    results = _results(job)
    if results.get("epochs") == wanted and outputs_are_whole(run):
        if results["source"] != job.identity["source"] and not job.settings.continued:
            raise InputError(f"{job.folder} holds the results of an earlier release. {ADVICE}")
        return True
    try:
        done = len(run.history)
    except InputError:
        return False
    if done > wanted:
        raise InputError(
            f"{job.folder} has had {done} epochs, more than train.epochs={wanted}. {ADVICE}"
        )
    return False


class RunWriter:
    """The folder must be claimed. Everything in it can be written again from its state file."""

    trial: Trial
    training: Training[TrainState]

    def __init__(self, job: Job, alone: bool) -> None:
        self.job, self.alone = job, alone
        self._callback = Callback()
        self._continued_from = Run(job.folder).identity.get("continued_from", [])
        # When a finished run is given more epochs, its results stand until there are new ones.
        self._standing = _results(job)
        self._start: dict[str, Any] = {}

    def start(self, trial: Trial) -> None:
        job, self.trial = self.job, trial
        start, _ = trial.scored(trial.initial, "dev")
        self._start = {"start": start} if job.init else {}
        identity = digest([job.identity, trial.data.vectors_hash])
        migrate = state_from_version_1(trial.data.vectors_hash) if self._continued_from else None
        checkpoint = Checkpoint(job.folder, identity, migrate)
        self.training = trial.training(
            job.select, start, checkpoint=checkpoint, callbacks=[self._epoch]
        )
        self._write_status("running")
        self.training.resume(*(Checkpoint(each, identity) for each in self._shorter_runs()))
        if job.init:
            self._note(f"epoch   0  {'':12}  dev {summary(start)}")
        callback = job.callback()
        callback.start(job.folder, job.config, list(self.training.history))
        self._callback = callback

    def finish(self) -> None:
        if self.training.error:
            raise self.training.error
        job, best = self.job, self.training.best_epoch
        # The new files are made aside and then moved, so a kill leaves the old results whole.
        stage = job.folder / ".partial-results"
        model = self.trial.model(*self.training.best)
        all_have_heads = bool((job.dataset.train.head_words[job.dataset.train.is_leaf] >= 0).all())
        seen = [text_hashes(self.trial.data.splits["train"])]
        seen += [
            each.trained_on for each in (job.init, job.teaching and job.teaching.teacher) if each
        ]
        try:
            model_id = replace(
                model, trained_on=np.unique(np.concatenate(seen)), needs_dependencies=all_have_heads
            ).save(stage / "model")
            results: dict[str, Any] = {"best_epoch": best}
            for split in self.trial.data.held_out:
                metrics, predictions = self.trial.scored(model, split)
                results |= {split: metrics} if metrics else {}
                trees = job.dataset.splits[split]
                labels = self.trial.labels(model, split, predictions)
                write_predictions(stage, split, trees, predictions, labels, model_id)
            files = {path.relative_to(stage).as_posix(): path for path in sorted(stage.glob("*/*"))}
            results |= {
                "model": model_id,
                "files": {k: checksum(path) for k, path in files.items()},
            }
            for name, path in files.items():
                (job.folder / name).parent.mkdir(exist_ok=True)
                path.replace(job.folder / name)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
        self._standing = {}
        metrics = self._write_status("finished", **results)
        chosen = f"epoch {best} is" if best else "the starting weights are"
        self._note(f"finished; {chosen} the best on dev by {job.select}")
        callback, self._callback = self._callback, Callback()
        try:
            callback.end(metrics)
        except Exception as error:  # The results are whole, so the run stays finished.
            self._log_error(error)
            log.warning("%s finished, but its logger failed: %s", job.folder, describe(error))

    def fail(self, error: Exception) -> None:
        with suppress(OSError):
            self._log_error(error)
            metrics = self._write_status("failed", error=describe(error))
            if hasattr(self, "training") and self.training.history and not self._standing:
                self.trial.model(*self.training.best).save(self.job.folder / "model")
            with suppress(Exception):  # The first error is the one to report.
                self._callback.end(metrics)

    def _epoch(self, line: Line) -> None:
        self._note(
            f"epoch {line['epoch']:3}  loss {line['loss']:7.3f}  dev {summary(line['dev'])}  "
            f"{line['train_seconds']:.2f} s"
        )
        self._callback.epoch(line)

    def _shorter_runs(self) -> list[Path]:
        """The folders of the same run with fewer epochs, longest first."""
        folder, epochs = self.job.folder, self.job.settings.train.epochs
        if not self.job.named_by_identity or self.job.settings.overwrite:
            return []
        stem = folder.name.removesuffix(str(epochs))
        return [folder.with_name(f"{stem}{fewer}") for fewer in range(epochs - 1, 0, -1)]

    def _write_status(self, status: str, **results: Any) -> dict[str, Any]:
        job = self.job
        if self._standing:
            extension = {"status": status, "epochs": job.settings.train.epochs} | results
            metrics = self._standing | {"extension": extension}
        else:
            history = self.training.history if hasattr(self, "training") else []
            names = ["loss", job.select, *results.get("dev", ())]
            about = {
                "select": job.select,
                "lower_is_better": [
                    name for name in dict.fromkeys(names) if job.task.sign(name) < 0
                ],
                "overlap": job.dataset.overlap,
                "epochs": job.settings.train.epochs,
                "seconds": sum(line["seconds"] for line in history),
                "data": job.dataset.hashes,
                "pool": job.dataset.pool,
                "source": job.identity["source"],
                "code": job.code,
                "identity": digest(job.identity),
                "format_version": FORMAT_VERSION,
            } | ({"continued_from": self._continued_from} if self._continued_from else {})
            metrics = {"status": status} | results | self._start | about | provenance()
            write_config(job.folder, job.config)
        write_json(job.folder / "metrics.json", metrics)
        return metrics

    def _log_error(self, error: Exception) -> None:
        with (self.job.folder / "train.log").open("a", encoding="utf-8") as file:
            file.writelines(traceback.format_exception(error))

    def _note(self, message: str) -> None:
        with (self.job.folder / "train.log").open("a", encoding="utf-8") as file:
            print(message, file=file)
        if self.alone:
            log.info(message)


def describe(error: BaseException) -> str:
    known = isinstance(error, RntnError | OSError)
    return str(error) if known else f"{type(error).__name__}: {error}"


def _results(job: Job) -> dict[str, Any]:
    """The folder's metrics if they are this run's and it finished; otherwise nothing."""
    with suppress(InputError):
        run = Run(job.folder)
        metrics, earlier = run.metrics, run.identity.get("continued_from", [])
        is_own = metrics.get("identity") == digest(job.identity) or metrics.get("source") in earlier
        if metrics.get("status") == "finished" and is_own:
            return metrics if "epochs" in metrics else metrics | {"epochs": len(run.history)}
    return {}
