"""Code that is called as a run goes on: the `logger` group."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rntn.errors import InputError


class Callback:
    """Watches a run. The other keys of its YAML file are the arguments of its constructor.

    Each run gets an instance of its own. A callback is no part of a run's identity.

    >>> class Shout(rntn.Callback):
    ...     def epoch(self, line):
    ...         print(line["epoch"], line["dev"]["loss"])
    """

    def start(self, folder: Path, config: dict[str, Any], history: list[dict[str, Any]]) -> None:
        """Before training. `history` has the epochs from which the run resumes."""

    def epoch(self, line: dict[str, Any]) -> None:
        """After each epoch is saved, with its line of `history.jsonl`."""

    def end(self, metrics: dict[str, Any]) -> None:
        """With the content of `metrics.json`, whether the run finished or failed."""


@dataclass
class TensorBoard(Callback):
    """Writes the loss and the dev metrics of each epoch to a sub-folder of the run."""

    folder: str = "tensorboard"

    def __post_init__(self) -> None:
        try:
            from tensorboardX import SummaryWriter
        except ImportError as error:
            raise InputError(
                "logger=tensorboard needs the extra: pip install '.[tensorboard]'"
            ) from error
        self._open = SummaryWriter

    def start(self, folder: Path, config: dict[str, Any], history: list[dict[str, Any]]) -> None:
        # The curves are written anew from the history, so a resumed run has each epoch once.
        for old in (folder / self.folder).glob("events.out.tfevents.*"):
            old.unlink()
        self._writer = self._open(str(folder / self.folder))
        for line in history:
            self.epoch(line)

    def epoch(self, line: dict[str, Any]) -> None:
        self._writer.add_scalar("train/loss", line["loss"], line["epoch"])
        for name, value in line["dev"].items():
            if not name.endswith("_count"):
                self._writer.add_scalar(f"dev/{name}", value, line["epoch"])
        self._writer.flush()

    def end(self, metrics: dict[str, Any]) -> None:
        self._writer.close()
