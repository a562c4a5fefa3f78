"""The typed schema of `rntn train`. Its defaults, and what each key means, are in conf/."""

from dataclasses import dataclass, fields, replace
from typing import Literal

from rntn.config.search import SearchSettings
from rntn.data.settings import DataSettings, SplitSettings
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import InputError
from rntn.models import plugins
from rntn.models.composer import Composer
from rntn.models.encoders.words import Encoder
from rntn.settings import Config, validated
from rntn.tasks.heads import Head
from rntn.tasks.task import Task
from rntn.training.settings import Count, OptimizerSettings, TrainingSettings


@dataclass(frozen=True, kw_only=True)
class TrainSettings(TrainingSettings):
    task: Config
    embedding: EmbeddingSettings
    data: DataSettings
    split: SplitSettings
    logger: Config
    experiment: str | None
    recipe: str | None
    out: str | int | None
    overwrite: bool
    devices: Literal["auto"] | Count = "auto"
    search: SearchSettings | None = None
    sweep: str | None = None
    """The folder of the sweep that this job is part of."""
    continued: bool = False
    """Whether the command named the run's folder with `--config-path`."""

    @property
    def data_seed(self) -> int:
        return self.seed if self.data.seed is None else self.data.seed


def check(config: Config) -> TrainSettings:
    """Refuse a wrong key or value, without reading any data."""
    settings = validated(TrainSettings, config | {"optimizer": _optimizer(config.get("optimizer"))})
    bases = {"model": Composer, "encoder": Encoder, "task": Task}
    if settings.head.keys() - {"name"}:
        bases["head"] = Head
    parts = {
        name: plugins.checked(getattr(settings, name), base, name) for name, base in bases.items()
    }
    return replace(settings, **parts)  # type: ignore[arg-type]


def _optimizer(section: Config | None) -> Config:
    """The keys that every optimiser has, with all others as the `arguments` of this one."""
    if not isinstance(section, dict):
        raise InputError(
            "optimizer must be a section of settings; choose one, as in optimizer=adam"
        )
    common = {each.name for each in fields(OptimizerSettings)} - {"target", "arguments"}
    own = {key: value for key, value in section.items() if key not in common}
    target = own.pop("_target_", None)
    if section.get("lr") is None:
        raise InputError("optimizer.lr must be set: the default rates are for AdaGrad alone")
    named = {"name": str(target).rpartition(".")[2], "target": target, "arguments": own}
    return named | {key: value for key, value in section.items() if key in common}
