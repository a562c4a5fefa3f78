"""What a tree model's run folder holds: reading it, checking it and writing its predictions."""

import json
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from jaxtyping import Float, Int

from rntn.errors import InputError
from rntn.storage import read_arrays, read_json, reading, write_arrays, write_text
from rntn.trees.ptb import format_trees
from rntn.trees.trees import Trees

if TYPE_CHECKING:
    from rntn.models.model import Model


@dataclass(frozen=True)
class Run:
    """The folder of a `train` run. Its files are read when they are first asked for.

    Args:
        path: The folder.

    >>> run = rntn.train("data=sample", "model=rnn", "train.epochs=1")
    >>> rntn.Run(run.path).metrics["status"], len(run.history)
    ('finished', 1)
    """

    path: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "path", Path(self.path))

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def config(self) -> dict[str, Any]:
        """Every setting."""
        with reading(self.path / "config.yaml") as file:
            try:
                # A report reads hundreds of these, and libyaml is ten times faster.
                return yaml.load(file, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            except yaml.YAMLError as error:
                raise InputError(f"{self.path / 'config.yaml'}: damaged ({error})") from error

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The status, the `dev` and `test` metrics, and where they came from."""
        return read_json(self.path / "metrics.json")

    @cached_property
    def identity(self) -> dict[str, Any]:
        """The settings that the run used, and hashes of its inputs and source."""
        return read_json(self.path / "identity.json")

    @cached_property
    def history(self) -> list[dict[str, Any]]:
        """A line for each epoch."""
        if not (path := self.path / "history.jsonl").exists():
            return []
        with reading(path) as file:
            try:
                return [json.loads(line) for line in file]
            except json.JSONDecodeError as error:
                raise InputError(f"{path}: damaged ({error.msg})") from error

    @cached_property
    def model(self) -> "Model":
        """The model that was best on dev."""
        from rntn.models.model import Model

        return Model.load(self.path)

    @property
    def score(self) -> float:
        """The dev metric that chose the epoch."""
        select = self.metrics.get("select") or self.config["train"]["select"]
        dev = self.metrics["dev"]
        return dev[select if select in dev else select.replace("fine", "binary")]

    def predictions(self, split: str) -> tuple[Trees, Float[np.ndarray, "nodes outputs"]]:
        """The `dev` or `test` trees with their gold labels, and the prediction for every node."""
        trees, stored = self._stored(split)
        return trees, stored if len(stored) == len(trees.labels) else self.model.predict(trees)

    def scored(self, split: str) -> tuple[Trees, Float[np.ndarray, "scored outputs"]]:
        """As `predictions`, but only for `trees.scored`, so the model is never run."""
        trees, stored = self._stored(split)
        return trees, stored[trees.scored] if len(stored) == len(trees.labels) else stored

    def _stored(self, split: str) -> tuple[Trees, np.ndarray]:
        arrays, header = read_arrays(path := self.path / "predictions" / f"{split}.safetensors")
        is_version_1 = isinstance(header, list)  # It kept the words in the header.
        if self.metrics.get("model") != (None if is_version_1 else (header or {}).get("model")):
            raise InputError(f"{path}: not the predictions of this run")
        if is_version_1:
            trees = Trees(header, arrays["lengths"], arrays["labels"], arrays["offsets"])
        else:
            trees = Trees.from_arrays(arrays)
        return trees, arrays["probabilities"]


def outputs_are_whole(run: Run) -> bool:
    """Whether a finished run's model and predictions are there, undamaged, and its own."""
    try:
        if "files" in run.metrics:
            return all(checksum(run.path / k) == known for k, known in run.metrics["files"].items())
        read_json(run.path / "model" / "model.json")  # Format version 1 recorded no checksums.
        read_arrays(run.path / "model" / "weights.safetensors")
        for split in {"dev", "test"}.intersection(run.metrics):
            with reading(run.path / "predictions" / f"{split}.txt") as file:
                if file.read().count("\n") != len(run.predictions(split)[0]):
                    return False
    except InputError, OSError:
        return False
    return True


def checksum(path: Path) -> int:
    """CRC-32, which finds damage several times faster than SHA-256. A sweep checks gigabytes."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(2**20):
            crc = zlib.crc32(block, crc)
    return crc


def write_predictions(
    folder: Path,
    split: str,
    gold: Trees,
    predictions: Float[np.ndarray, "scored outputs"],
    labels: Int[np.ndarray, " nodes"] | None,
    model_id: str,
) -> None:
    """The trees with their predicted `labels` as text, or without classes a score for each tree."""
    if labels is None:
        roots = predictions[np.searchsorted(gold.scored, gold.roots)]
        lines = [" ".join(f"{value:.6g}" for value in row) for row in roots.tolist()]
    else:
        shown = {name: values for name, values in gold.features.items() if name != "target"}
        lines = format_trees(replace(gold, features=shown).with_labels(labels))
    write_text(folder / "predictions" / f"{split}.txt", "\n".join(lines) + "\n")
    arrays = gold.to_arrays() | {"probabilities": predictions}
    write_arrays(folder / "predictions" / f"{split}.safetensors", arrays, {"model": model_id})
