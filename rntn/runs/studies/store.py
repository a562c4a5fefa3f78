"""The runs of all studies, in one folder, so that a config is trained once whoever asks for it."""

import dataclasses
import inspect
import logging
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from rntn.config.compose import compose
from rntn.data.dataset import Dataset
from rntn.data.imdb import imdb_reviews
from rntn.errors import InputError, RntnError
from rntn.evaluation import baselines, features
from rntn.reports.systems import Predicted, Trial
from rntn.runs.dataset import load_dataset
from rntn.runs.provenance import processor
from rntn.settings import Config, validated
from rntn.storage import digest, read_arrays, write_arrays
from rntn.text import lexicons, normal, stemming, tagging, tokenizers
from rntn.text.labels import is_scale
from rntn.text.nltk_data import require
from rntn.trees.trees import UNLABELLED

log = logging.getLogger(__name__)

Overrides = dict[str, str]

INPUTS = ("embedding.corpus", "embedding.path")
_FORMAT = 1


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


@dataclass
class Store:
    folder: Path
    _datasets: dict[tuple[str, ...], Dataset] = field(default_factory=dict)

    def config(self, overrides: Overrides) -> Config:
        return compose("train", listed(overrides, without=("seed", *INPUTS)))

    def needed(self, overrides: Overrides) -> Overrides:
        """`overrides` less the inputs that this job does not read, having checked the others."""
        config = self.config(overrides)
        used = {"random": None, "file": "path"}.get(config["embedding"]["name"], "corpus")
        overrides = {
            k: v for k, v in overrides.items() if k not in INPUTS or k == f"embedding.{used}"
        }
        if used is None:
            return overrides
        source = compose("train", listed(overrides, without=["seed"]))["embedding"][used]
        if source is None and used == "path":
            raise LackingError("it needs a vector file: add --set embedding.path=FILE")
        if source == "imdb" and not self._has_imdb:
            raise LackingError("no IMDB reviews to be had: add --set embedding.corpus=FILE")
        if source not in (None, "imdb") and not Path(source).expanduser().exists():
            raise LackingError(f"embedding.{used}: there is no file {Path(source).name}")
        if config["embedding"]["retrofit"] == "wordnet":
            require("wordnet")
        return overrides

    def trained(self, sweeps: Sequence[Overrides]) -> Sequence[Sequence[Trial]]:
        """The runs of each sweep. They are launched together, to keep every core busy."""
        from rntn.runs.train import sweep_all

        out = "out='" + str(self.folder / "runs").replace("'", r"\'") + "'"
        return sweep_all([[*listed(each), out] for each in sweeps]) if sweeps else []

    def fitted(self, settings: Overrides, overrides: Overrides, sentences: bool) -> Trial:
        """A linear baseline on the data that `overrides` name; on its roots alone, if asked."""
        baseline = validated(baselines.Baseline, settings)
        dataset = self._dataset(overrides)
        splits, names = dataset.splits, dataset.class_names
        if sentences:
            splits = {
                name: replace(trees, labels=np.where(trees.depths == 0, trees.labels, UNLABELLED))
                for name, trees in splits.items()
            }
        config = dataclasses.asdict(baseline)
        code = [baselines, features, lexicons, normal, stemming, tagging]
        code += [] if baseline.tokenizer == "gold" else [tokenizers]
        data = [names, *(trees.content_hash for trees in splits.values())]
        identity = digest([_FORMAT, config, data, [inspect.getsource(each) for each in code]])
        path = self.folder / "linear" / f"{baseline.classifier}-{identity}.safetensors"
        try:
            probabilities, metrics = read_arrays(path)
        except InputError:
            began = (
                time.process_time()
            )  # The fit has one thread, so this is its time on an idle core.
            probabilities, chosen = baselines.fit_baseline(baseline, splits, names)
            seconds = time.process_time() - began
            metrics = {"chosen": chosen, "seconds": seconds, "device": processor()}
            write_arrays(path, probabilities, metrics)
        held_out = {name: (splits[name], each) for name, each in probabilities.items()}
        return Predicted.scored(held_out, config, is_scale(names), **metrics)

    def _dataset(self, overrides: Overrides) -> Dataset:
        relevant = tuple(listed(overrides, without=("seed", *INPUTS)))
        if relevant not in self._datasets:
            self._datasets[relevant] = load_dataset(*relevant)
        return self._datasets[relevant]

    @cached_property
    def _has_imdb(self) -> bool:
        try:
            imdb_reviews()
        except RntnError as error:
            log.warning("%s", error)
            return False
        return True
