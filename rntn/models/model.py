"""A trained model: weights, vocabulary and classes, saved as safetensors and JSON."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import traverse_util
from jaxtyping import Array, Bool, Float

from rntn.errors import InputError
from rntn.models.network import Network, Params, Tables, projected, rows_of
from rntn.models.plugins import build_composer, check_trusted
from rntn.storage import read_arrays, read_json, write_arrays, write_text
from rntn.text.vocabulary import UNKNOWN, Vocabulary
from rntn.trees.batches import Batch, pack
from rntn.trees.sampler import in_order
from rntn.trees.trees import Trees

FORMAT_VERSION = 1
BATCH_WORDS = 2048

Packed = tuple[Batch, int]
"""A batch and the width of its window."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    composer: dict[str, Any]
    """The `model` section of the config."""
    source: str
    """The hash of the composer's source when it was trained."""
    vocabulary: Vocabulary
    class_names: Sequence[str]
    params: Params
    tables: Tables

    def __repr__(self) -> str:
        words, classes = len(self.vocabulary), len(self.class_names)
        return f"Model({self.composer['name']}, {words} words, {classes} classes)"

    @cached_property
    def network(self) -> Network:
        width = len(self.params.get("projection", ()))
        return Network(build_composer(self.composer), len(self.class_names), width)

    def probabilities(
        self, trees: Trees, batches: Iterable[Packed] | None = None
    ) -> Float[np.ndarray, "nodes classes"]:
        """For every node, in the order of `trees`. `batches` saves packing the same trees again."""
        return self._of_nodes("probabilities", trees, batches)

    def vectors(self, trees: Trees) -> Float[np.ndarray, "nodes dim"]:
        return self._of_nodes("vectors", trees, None)

    def knows(self, words: Sequence[str]) -> Bool[np.ndarray, " words"]:
        return self.vocabulary.ids(words) != UNKNOWN

    def compacted(self) -> "Model":
        """The same function, with pretrained vectors projected and added to the learned ones."""
        if "pretrained" not in self.tables:
            return self
        params, tables = jax.device_get((self.params, self.tables))
        given = projected(tables.pop("pretrained"), params)
        params.pop("projection", None)
        ids = np.arange(len(given))
        learned = tables["vector"][np.where(ids < len(tables["vector"]), ids, UNKNOWN)]
        return replace(self, params=params, tables=tables | {"vector": learned + given})

    def save(self, folder: Path | str, half: bool = False) -> None:
        """`half` stores the word tables as float16."""
        tables = {
            name: np.asarray(rows, "f2" if half else "f4") for name, rows in self.tables.items()
        }
        weights = traverse_util.flatten_dict({"params": self.params, "tables": tables}, sep="/")
        description = {
            "format_version": FORMAT_VERSION,
            "composer": self.composer,
            "source": self.source,
            "class_names": list(self.class_names),
            "lowercase": self.vocabulary.lowercase,
            "words": list(self.vocabulary.forms),
        }
        write_arrays(Path(folder, "weights.safetensors"), weights)
        write_text(Path(folder, "model.json"), json.dumps(description, ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        """Open a run's folder, or the `model` folder in it. No code in either is run."""
        folder = model_folder(path)
        described = read_json(folder / "model.json")
        arrays, _ = read_arrays(folder / "weights.safetensors")
        weights = traverse_util.unflatten_dict(
            {name: array.astype(np.float32, copy=False) for name, array in arrays.items()}, sep="/"
        )
        try:
            if described["format_version"] != FORMAT_VERSION:
                raise InputError(
                    f"{folder}: written by a later release of rntn; upgrade to open it"
                )
            check_trusted(described["composer"]["_target_"], described["source"])
            model = cls(
                described["composer"],
                described["source"],
                Vocabulary(described["words"], described["lowercase"]),
                described["class_names"],
                {"composer": {}} | weights["params"],
                weights["tables"],
            )
            sizes = max(map(len, model.tables.values())), len(model.params["classifier"]["bias"])
            if sizes != (len(model.vocabulary), model.network.classes):
                raise InputError(f"{folder}: model.json and weights.safetensors do not match")
        except (KeyError, TypeError) as error:
            raise InputError(
                f"{folder}: not a model of rntn, or a damaged one ({error!r})"
            ) from error
        return model

    @cached_property
    def _on_device(self) -> tuple[Params, Tables]:
        return jax.device_put((self.params, self.tables))

    def _of_nodes(self, output: str, trees: Trees, batches: Iterable[Packed] | None) -> np.ndarray:
        # Everything is queued before anything is awaited, so packing overlaps the computation.
        queued = [
            (np.asarray(batch.nodes), _infer(self.network, output, window, *self._on_device, batch))
            for batch, window in batches or packed(trees, self.vocabulary)
        ]
        # Padding rows have the node -1, and so land in one spare row.
        results = np.empty((len(trees.lengths) + 1, queued[0][1].shape[1]), np.float32)
        for nodes, rows in queued:
            results[nodes] = rows
        return results[:-1]


def packed(trees: Trees, vocabulary: Vocabulary) -> Iterator[Packed]:
    ids, wide = vocabulary.ids(trees.words), jax.default_backend() != "cpu"
    for members, capacity in in_order(trees, BATCH_WORDS * (16 if wide else 1), wide):
        yield Batch(*(array[0] for array in pack(trees, ids, members, capacity))), capacity.window


def model_folder(path: Path | str) -> Path:
    for folder in (Path(path, "model"), Path(path)):
        if (folder / "model.json").is_file():
            return folder
    raise InputError(f"{path}: no model here; give the folder of a finished run")


@partial(jax.jit, static_argnums=(0, 1, 2))
def _infer(
    network: Network, output: str, window: int, params: Params, tables: Tables, batch: Batch
) -> Float[Array, "rows _"]:
    outputs = network(params, rows_of(tables, batch), batch, window)
    return outputs.vectors if output == "vectors" else jax.nn.softmax(outputs.logits, 0).T
