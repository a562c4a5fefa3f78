"""The typed schema of `rntn train`. Its defaults, and what each key means, are in conf/."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le, Lt

from rntn.config.search import SearchSettings
from rntn.data.settings import DataSettings, SplitSettings
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import InputError
from rntn.settings import Config, Seed, validated

Amount = Annotated[float, Ge(0), Lt(float("inf"))]
Rate = Annotated[float, Ge(0), Lt(1)]


@dataclass(frozen=True)
class LoopSettings:
    epochs: Annotated[int, Ge(1)]
    batch_size: Annotated[int, Ge(1)]
    select: Literal["mean", "fine_all", "fine_root", "binary_all", "binary_root"]
    init: str | None
    word_scale: Amount
    length_power: Annotated[float, Ge(-2), Le(2)]


@dataclass(frozen=True)
class OptimizerSettings:
    name: Literal["adagrad", "adam", "sgd"]
    lr: Amount
    word_lr: Amount
    pretrained_lr_scale: Amount
    tensor_lr_scale: Amount
    eps: Annotated[float, Ge(1e-30)]
    reset: bool


@dataclass(frozen=True)
class Regularisers:
    word_dropout: Rate
    pretrained_dropout: Rate
    leaf_dropout: Rate
    cell_dropout: Rate
    output_dropout: Rate
    l2: Amount
    l2_tensor: Amount
    l2_classifier: Amount
    l2_words: Amount
    average: Rate
    word_average: Rate


@dataclass(frozen=True)
class TrainSettings:
    model: dict[str, Any]
    """Checked against the composer's own fields."""
    embedding: EmbeddingSettings
    data: DataSettings
    split: SplitSettings
    optimizer: OptimizerSettings
    regularise: Regularisers
    train: LoopSettings
    experiment: str | None
    seed: Seed
    out: str | int | None
    overwrite: bool
    search: SearchSettings | None = None

    @property
    def data_seed(self) -> int:
        return self.seed if self.data.seed is None else self.data.seed


def composer_settings(model: Config) -> Config:
    """The `model` section, checked, with the defaults of the composer's class filled in."""
    from rntn.models.plugins import find_composer

    if "_target_" not in model:
        raise InputError("model._target_ must name a composer's class, as in my_file.MyComposer")
    composer = find_composer(target := str(model["_target_"]))
    fields = [
        (each.name, each.type, dataclasses.field(default=each.default))
        for each in dataclasses.fields(composer)
        if each.name not in ("parent", "name")
    ]
    schema = dataclasses.make_dataclass(composer.__name__, fields, kw_only=True)
    given = {key: value for key, value in model.items() if key not in ("name", "_target_")}
    checked = vars(validated(schema, given, "model"))
    plain = {
        key: value for key, value in checked.items() if key in given or key == "reconstruction"
    }
    return {"name": str(model.get("name", composer.__name__.lower())), "_target_": target} | plain
