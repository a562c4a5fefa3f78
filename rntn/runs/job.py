"""From a config to a job: checked, with its data read, its identity known and its folder named."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from rntn import bundled
from rntn.config.schema import TrainSettings, composer_settings
from rntn.data.dataset import Dataset
from rntn.data.loading import cut, read_source
from rntn.data.settings import DataSettings, SplitSettings
from rntn.errors import InputError
from rntn.models.model import Model, model_folder
from rntn.models.plugins import find_composer, remember
from rntn.models.source import source_hash
from rntn.runs.embedding import embedding_identity
from rntn.runs.folder import folder_for
from rntn.settings import Config, validated
from rntn.storage import digest, file_hash
from rntn.tasks.accuracy import accuracies
from rntn.text.labels import is_scale


@dataclass(frozen=True, eq=False)
class Job:
    config: Config
    settings: TrainSettings
    dataset: Dataset
    init: Model | None
    select: str
    """The dev figure that picks the epoch."""
    identity: dict[str, Any]
    """All that the run's weights depend on, but for how many epochs it has."""
    folder: Path

    @property
    def named_by_identity(self) -> bool:
        return bool(self.config.get("sweep")) or self.settings.out is None

    @property
    def lesson_key(self) -> str:
        """The same for jobs that can share their words, vectors and batches."""
        return digest([self.identity[key] for key in ("data", "embedding", "init", "batch_size")])

    @property
    def program_key(self) -> str:
        """The same for jobs that can also share one compiled program."""
        return self.lesson_key + digest([self.settings.model, self.settings.optimizer.name])


class Planner:
    """Plans the jobs of one command, reading each input once."""

    def __init__(self) -> None:
        self._source = cache(read_source)
        self._dataset = cache(self._cut)
        self._embedding = cache(embedding_identity)
        self._init = cache(_read_init)

    def __call__(self, config: Config) -> Job:
        settings = check(config)
        data, loop = replace(settings.data, seed=None), settings.train
        init, init_hash = self._init(loop.init) if loop.init else (None, None)
        if init:
            _check_same_composer(init, settings.model)
        embedding = self._embedding(settings.embedding)
        dataset = self._dataset(data, settings.split)
        remember(target := settings.model["_target_"])
        identity = {
            "model": settings.model,
            "source": source_hash(find_composer(target)),
            "embedding": embedding,
            "data": dataset.hashes | {"classes": dataset.class_names, "lowercase": data.lowercase},
            # Equal trees from unlike settings stay apart, so that a report finds every row.
            "split": _split_in_use(settings.split)
            | {"shape": data.shape, "labels": data.supervision},
            "init": init_hash,
            "batch_size": loop.batch_size,
            "train": {key: getattr(loop, key) for key in ("select", "word_scale", "length_power")},
            "optimizer": asdict(settings.optimizer),
            "regularise": asdict(settings.regularise),
            "seed": settings.seed,
            "data_seed": settings.data_seed,
        }
        label = f"{settings.model['name']}-{settings.embedding.name}-seed{settings.seed}"
        folder = folder_for(config, label, identity, f"-e{loop.epochs}")
        config = config | {"model": settings.model}
        return Job(config, settings, dataset, init, _select(loop.select, dataset), identity, folder)

    def _cut(self, data: DataSettings, split: SplitSettings) -> Dataset:
        return cut(self._source(replace(data, shape="gold", supervision="phrases")), data, split)


def check(config: Config) -> TrainSettings:
    """Refuse a wrong key or value, without reading any data."""
    settings = validated(TrainSettings, {k: v for k, v in config.items() if k != "sweep"})
    return replace(settings, model=composer_settings(settings.model))


def _split_in_use(split: SplitSettings) -> dict[str, Any]:
    keys = {"kfold": ("k", "fold", "seed"), "random": ("dev_share", "seed"), "standard": ()}
    return {key: getattr(split, key) for key in ("name", "fraction", *keys[split.name])}


def _select(figure: str, dataset: Dataset) -> str:
    classes = len(dataset.class_names)
    if classes == 2:
        figure = figure.replace("fine", "binary")
    uniform = np.ones((len(dataset.dev.labels), classes))
    known = accuracies(dataset.dev, uniform, is_scale(dataset.class_names))
    if figure not in (choices := ["mean", *(name for name in known if "count" not in name)]):
        raise InputError(f"train.select={figure}: this dev set has only {', '.join(choices)}")
    return figure


def _read_init(source: str) -> tuple[Model, list[str]]:
    folder = model_folder(bundled.MODEL if source == "bundled" else Path(source).expanduser())
    hashes = [file_hash(folder / name) for name in ("model.json", "weights.safetensors")]
    return Model.load(folder), hashes


def _check_same_composer(init: Model, model: Config) -> None:
    theirs = {key: value for key, value in init.composer.items() if key != "reconstruction"}
    if any(model.get(key) != value for key, value in theirs.items()):
        own = {key: value for key, value in theirs.items() if key not in ("name", "_target_")}
        fields = [f"model.{key}={json.dumps(value)}" for key, value in own.items()]
        raise InputError(
            f"train.init is another model; add model={theirs['name']} {' '.join(fields)}"
        )
