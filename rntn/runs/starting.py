"""The models that `train.init` and `data.teacher` name."""

import json
import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from rntn import bundled
from rntn.data.dataset import Dataset, Hashes, text_hashes
from rntn.data.loading import Source, cut, read_source
from rntn.data.settings import DataSettings, SplitSettings
from rntn.errors import InputError
from rntn.models import plugins
from rntn.models.composer import Composer
from rntn.models.encoders.words import Encoder
from rntn.models.model import Model
from rntn.models.saving import model_folder
from rntn.runs.folder import Run
from rntn.settings import Config, validated
from rntn.storage import file_hash
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

_KEYS = {"init": "train.init", "teacher": "data.teacher"}


@dataclass(frozen=True, eq=False)
class StartingModel:
    model: Model
    hashes: list[str]
    is_bundled: bool

    @classmethod
    def read(cls, source: str) -> "StartingModel":
        model = Model.load(folder := model_folder(source))
        if not len(model.trained_on):
            # Format version 1 did not record the texts, but the run's files may still be there.
            with suppress(InputError, KeyError):
                model = replace(model, trained_on=_texts_in_training(Run(folder.parent)))
        hashes = [file_hash(folder / name) for name in ("model.json", "weights.safetensors")]
        return cls(model, hashes, folder == bundled.MODEL)

    def architecture(self) -> dict[str, Config]:
        """The `model` and `encoder` sections that describe it."""
        network = self.model.network
        encoder = plugins.described(network.encoder)
        encoder["name"] = encoder["name"].replace("wordencoder", "words")
        return {"model": plugins.described(network.composer), "encoder": encoder}

    def check_fits(self, model: Config, encoder: Config) -> None:
        """Its weights can go only into the same encoder and composer."""
        theirs = self.model.network
        ours = plugins.build(model, Composer).clone(reconstruction=theirs.composer.reconstruction)
        pairs = {
            "model": (ours, theirs.composer),
            "encoder": (
                plugins.build(encoder, Encoder, vocabulary=self.model.vocabulary),
                theirs.encoder,
            ),
        }
        missing = []
        for group, (new, old) in pairs.items():
            given, wanted = map(_architecture, (new, old))
            if given != wanted:
                name = type(old).__name__.lower().replace("wordencoder", "words")
                fields = [
                    f"{group}.{key}={json.dumps(value)}"
                    for key, value in wanted.items()
                    if key not in ("_target_", "reconstruction")
                    and (key != "name" or getattr(old, "named_by", None))
                ]
                missing += [f"{group}={name}", *fields]
        if missing:
            raise InputError(f"train.init is another model; add {' '.join(missing)}")


def cut_unseen(
    source: Source, data: DataSettings, split: SplitSettings, models: Mapping[str, StartingModel]
) -> Dataset:
    """Splits in which no dev set that we cut has a text that one of the models trained on.

    `models` are by their role: `init` or `teacher`.
    """
    if not models:
        return cut(source, data, split)
    pool = text_hashes(Trees.concatenate(v for k, v in source[0].items() if k != "test"))
    # People try the bundled model on SST's own sentences, and then no other text is left.
    avoided = [
        each.model.trained_on
        for each in models.values()
        if not each.is_bundled or not np.isin(pool, each.model.trained_on).all()
    ]
    dataset = cut(source, data, split, np.concatenate(avoided) if avoided else None)
    seen = {}
    for name in dataset.splits.keys() - {"train"}:
        hashes = text_hashes(dataset.splits[name])
        for role, each in models.items():
            seen[f"{name}_{role}"] = count = int(np.isin(hashes, each.model.trained_on).sum())
            if count:
                message = "overlap: %s was trained on %d of the %d %s texts"
                log.warning(message, _KEYS[role], count, len(hashes), name)
    return replace(dataset, overlap=dataset.overlap | dict(sorted(seen.items())))


def _texts_in_training(run: Run) -> Hashes:
    """The texts of a run's training and dev files, less the rows that it kept as its dev set."""
    splits, _ = read_source(validated(DataSettings, run.config["data"], "data"))
    pool = np.concatenate(
        [text_hashes(splits[name]) for name in ("train", "dev") if name in splits]
    )
    rest = Counter(pool.tolist()) - Counter(text_hashes(run.scored("dev")[0]).tolist())
    return np.array(list(rest), np.uint64)


def _architecture(part: object) -> Config:
    return {key: value for key, value in plugins.described(part).items() if key != "precision"}
