"""One file from which any training resumes: a pytree, its history, and its run's identity."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import numpy as np

from rntn.errors import InputError
from rntn.storage import read_arrays, write_arrays, write_text
from rntn.training.settings import STATE

FORMAT_VERSION = 2

Arrays = dict[str, np.ndarray]
History = list[dict[str, Any]]


@dataclass(frozen=True)
class Checkpoint:
    """The `state.safetensors` in a folder, and the `history.jsonl` that is written from it."""

    folder: Path
    identity: str
    """A hash of all that the state depends on. A file that carries another one is refused."""
    migrate: Callable[[Arrays, Any, Arrays], Arrays] | None = None
    """Given only to a run that an earlier release began. `migrate(arrays, header, wanted)` turns
    that release's arrays into ones with the names of `wanted`."""

    @property
    def path(self) -> Path:
        return self.folder / STATE

    def save(self, tree: Any, history: History) -> None:
        header = {"format_version": FORMAT_VERSION, "identity": self.identity, "history": history}
        write_arrays(self.path, _named(tree), header)
        write_history(self.folder, history)

    def load(self, like: Any, optional: str | None = None) -> tuple[Any, History]:
        """The saved pytree, which must have the structure and shapes of `like`, and its history.

        `optional` is a key of `like` that the file may lack.
        """
        arrays, header = read_arrays(self.path)
        if optional and not any(name.startswith(f"{optional}/") for name in arrays):
            like = {key: value for key, value in like.items() if key != optional}
        wanted = _named(like)
        if not isinstance(header, dict) or "history" not in header:
            raise InputError(f"{self.path}: not the state of a run")
        if self.migrate and "identity" not in header:
            arrays = self.migrate(arrays, header, wanted)
        elif header.get("identity") != self.identity:
            raise InputError(f"{self.path}: the state of another run, or of other word vectors")
        if jax.tree.map(np.shape, arrays) != jax.tree.map(np.shape, wanted):
            raise InputError(f"{self.path}: its arrays do not fit this run")
        return jax.tree.unflatten(jax.tree.structure(like), map(arrays.get, wanted)), header[
            "history"
        ]


def write_history(folder: Path, history: History) -> None:
    write_text(folder / "history.jsonl", "".join(json.dumps(line) + "\n" for line in history))


def _named(tree: Any) -> Arrays:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="/"): x for path, x in leaves}
