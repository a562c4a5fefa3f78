"""The runs of all studies, in one folder, so that a config is trained once whoever asks for it."""

import dataclasses
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from rntn.cache import cached
from rntn.config.compose import App
from rntn.data.dataset import Dataset, roots_only
from rntn.data.imdb import imdb_reviews
from rntn.errors import InputError, RntnError
from rntn.evaluation import baselines
from rntn.fingerprint import fingerprint
from rntn.reports.trials import Predicted, Trial
from rntn.runs.dataset import load_dataset
from rntn.runs.provenance import processor
from rntn.settings import Config, validated
from rntn.storage import read_arrays, write_arrays
from rntn.text.labels import is_scale
from rntn.text.nltk_data import require

log = logging.getLogger(__name__)

Overrides = dict[str, str]

INPUTS = ("embedding.corpus", "embedding.path")
_FITTED = "predictions.safetensors"


class LackingError(InputError):
    """A row's input is not at hand. The message names no folder, so a page can print it."""


def parsed(overrides: str | Iterable[str]) -> Overrides:
    pairs = [
        o.partition("=") for o in (overrides.split() if isinstance(overrides, str) else overrides)
    ]
    for key, equals, _ in pairs:
        if not (key and equals):
            raise InputError(f"cannot read {key!r}: write KEY=VALUE")
    return {key: value for key, _, value in pairs}


def listed(overrides: Overrides, without: Sequence[str] = ()) -> list[str]:
    return [f"{key}={value}" for key, value in overrides.items() if key not in without]


def quoted_path(path: Path) -> str:
    return "'" + str(path).replace("'", r"\'") + "'"


@dataclass
class Store:
    folder: Path
    _datasets: dict[tuple[str, ...], Dataset] = field(default_factory=dict)

    def config(self, overrides: Overrides) -> Config:
        return self._composed(*listed(overrides, without=("seed", *INPUTS)))

    def needed(self, overrides: Overrides) -> Overrides:
        """`overrides` less the inputs that this job does not read, having checked the others."""
        config = self.config(overrides)
        if config["data"]["unlabelled"] == "imdb" and not self._has_imdb:
            raise LackingError("no IMDB reviews to be had: add --set data.unlabelled=FILE")
        if config["encoder"]["_target_"].endswith(".Pretrained") and not find_spec("tokenizers"):
            raise LackingError("it needs pip install '.[pretrained]'")
        used = {"random": None, "file": "path"}.get(config["embedding"]["name"], "corpus")
        overrides = {
            k: v for k, v in overrides.items() if k not in INPUTS or k == f"embedding.{used}"
        }
        if used is None:
            return overrides
        source = self._composed(*listed(overrides, without=["seed"]))["embedding"][used]
        if source is None and used == "path":
            raise LackingError("it needs a vector file: add --set embedding.path=FILE")
        if source == "imdb" and not self._has_imdb:
            raise LackingError("no IMDB reviews to be had: add --set embedding.corpus=FILE")
        if source not in (None, "imdb", "bundled") and not Path(source).expanduser().exists():
            raise LackingError(f"embedding.{used}: there is no file {Path(source).name}")
        if config["embedding"]["retrofit"] == "wordnet":
            require("wordnet")
        return overrides

    def trained(self, sweeps: Sequence[Overrides]) -> Sequence[Sequence[Trial]]:
        """The runs of each sweep. They are launched together, to keep every core busy."""
        from rntn.runs.train import sweep_all

        out = f"out={quoted_path(self.folder / 'runs')}"
        return sweep_all([[*listed(each), out] for each in sweeps]) if sweeps else []

    def fitted(self, settings: Overrides, overrides: Overrides, sentences: bool) -> Trial:
        """A linear baseline on the data that `overrides` name; on its roots alone, if asked."""
        baseline = validated(baselines.Baseline, settings)
        dataset = self._dataset(overrides)
        splits, names = dataset.splits, dataset.class_names
        if sentences:
            splits = {name: roots_only(trees) for name, trees in splits.items()}

        def fit(_: Path | None) -> tuple[dict[str, np.ndarray], Any]:
            # The fit has one thread, so its processor time is its time on an idle core.
            began = time.process_time()
            probabilities, chosen = baselines.fit_baseline(baseline, splits, names)
            seconds = time.process_time() - began
            return probabilities, {"chosen": chosen, "seconds": seconds, "device": processor()}

        config = dataclasses.asdict(baseline)
        hashes = {name: trees.content_hash for name, trees in splits.items()}
        probabilities, notes = cached(
            "linear",
            [config, names, hashes, fingerprint(baselines.__name__)],
            fit,
            lambda folder: read_arrays(folder / _FITTED),
            lambda fitted, folder: write_arrays(folder / _FITTED, *fitted),
            root=self.folder,
        )
        held_out = {name: (splits[name], each) for name, each in probabilities.items()}
        return Predicted.of(held_out, config, is_scale(names), data=hashes, **notes)

    def _dataset(self, overrides: Overrides) -> Dataset:
        relevant = tuple(listed(overrides, without=("seed", *INPUTS)))
        if relevant not in self._datasets:
            self._datasets[relevant] = load_dataset(*relevant)
        return self._datasets[relevant]

    @cached_property
    def _composed(self) -> Callable[..., Config]:
        with (app := App("train")).opened() as loader:
            return cache(lambda *overrides: app.compose(overrides, loader))

    @cached_property
    def _has_imdb(self) -> bool:
        try:
            imdb_reviews()
        except RntnError as error:
            log.warning("%s", error)
            return False
        return True
