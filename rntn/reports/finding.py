"""Finding the runs in a folder, and leaving out those that add nothing."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rntn.errors import InputError
from rntn.reports.answers import recomputed
from rntn.reports.trials import Trial, flattened, identity_of
from rntn.runs.folder import Run
from rntn.storage import digest


class LeftOut(NamedTuple):
    run: Any
    status: str
    reason: str


def find_runs(folder: Path) -> tuple[list[Run], list[LeftOut]]:
    """The finished runs at any depth, oldest first, and why each other run is left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give the `out=` of a sweep")
    files = sorted(folder.rglob("metrics.json"), key=lambda file: (file.stat().st_mtime_ns, file))
    if not files:
        raise InputError(f"{folder}: no runs of `rntn train` here (no metrics.json at any depth)")
    finished: dict[str, Run] = {}
    left_out = []
    for file in files:
        run = Run(file.parent)
        status, reason = _status(run)
        if status == "finished":
            job = identity_of(run) or [flattened(run.config), run.metrics.get("data")]
            epochs = flattened(run.config).get("train.epochs")
            key = digest([job, epochs, run.metrics.get("source"), run.metrics["dev"]])
            if finished.setdefault(key, run) is run:
                continue
            status, reason = "repeated", f"the same job as {finished[key].path.name}"
        left_out.append(LeftOut(run, status, reason))
    _add_majorities(list(finished.values()))
    return list(finished.values()), left_out


def distinct[T: Trial](runs: Sequence[T]) -> tuple[list[T], list[LeftOut]]:
    """One system's runs, less those that repeat another's predictions: their seed was not used."""
    kept, left_out = [], []
    by_scores: dict[str, list[T]] = defaultdict(list)
    for run in runs:
        alike = by_scores[digest([run.metrics.get(key) for key in ("data", "dev", "test")])]
        if any(_same_predictions(run, other) for other in alike):
            reason = "the same predictions as another run, so what was varied had no effect"
            left_out.append(LeftOut(run, "repeated", reason))
        else:
            alike.append(run)
            kept.append(run)
    return kept, left_out


def _add_majorities(runs: Sequence[Run]) -> None:
    """Format 1 did not record the majority baseline, but its predictions hold the labels."""
    known: dict[str, float] = {}
    for run, split in product(runs, ("dev", "test")):
        if "code" not in run.metrics and split in run.metrics:
            with suppress(InputError, KeyError):
                if (trees := run.metrics["data"][split]) not in known:
                    known[trees] = recomputed(*run.scored(split), scale=False)["majority"]
                run.metrics[split].setdefault("majority", known[trees])


def _same_predictions(one: Trial, other: Trial) -> bool:
    with suppress(InputError):
        return np.array_equal(one.scored("dev")[1], other.scored("dev")[1])
    return False


def _status(run: Run) -> tuple[str, str]:
    try:
        metrics, config = run.metrics, run.config
    except InputError as error:
        return "damaged", str(error).replace(f"{run.path}/", "")
    if not (isinstance(metrics, dict) and isinstance(config, dict) and "status" in metrics):
        return "damaged", "metrics.json or config.yaml was not written by `rntn train`"
    if metrics["status"] == "running":
        return "unfinished", "still running, or interrupted; the same command resumes it"
    if metrics["status"] == "finished" and not isinstance(metrics.get("dev"), dict):
        return "damaged", "metrics.json has no dev scores"
    return str(metrics["status"]), str(metrics.get("error") or "")
