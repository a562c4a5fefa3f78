"""Everything that a run needs to go on after a kill, in one file."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from rntn.errors import InputError
from rntn.models.network import Params, Tables
from rntn.storage import read_arrays, write_arrays
from rntn.training.step import TrainState

FORMAT_VERSION = 1


class Checkpoint(NamedTuple):
    state: TrainState
    best: tuple[Params, Tables]
    """The weights of the best epoch so far."""
    history: list[dict[str, Any]]
    vectors: str | None
    """A hash of the pretrained vectors, which may come out otherwise if they are trained again."""

    def save(self, path: Path) -> None:
        header = {"format_version": FORMAT_VERSION, "history": self.history}
        write_arrays(path, self._named(), header | {"vectors": self.vectors})

    def restored(self, path: Path) -> "Checkpoint":
        """The checkpoint in `path`, which must have this one's structure."""
        arrays, header = read_arrays(path)
        like = self._named()
        shapes = [
            {name: np.shape(array) for name, array in each.items()} for each in (arrays, like)
        ]
        if shapes[0] != shapes[1] or header["format_version"] != FORMAT_VERSION:
            raise InputError(f"{path}: not the state of this run")
        if header.get("vectors") != self.vectors:
            raise InputError(f"{path}: it was trained on other word vectors")
        structure: Any = jax.tree.structure((self.best, self.state))
        best, state = structure.unflatten(arrays[name] for name in like)
        return Checkpoint(state, best, header["history"], self.vectors)

    def _named(self) -> dict[str, Any]:
        leaves = jax.tree.leaves_with_path({"best": self.best, "state": self.state})
        return {jax.tree_util.keystr(path, simple=True, separator="/"): x for path, x in leaves}
