"""The typed settings of training a tree model. conf/train.yaml has their values and meanings.

A field with a default is off at that default, and is then no part of a run's identity.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from rntn.settings import Config, File, Seed

STATE = "state.safetensors"
"""The name of a checkpoint's file. It is here for the code that needs it without JAX."""

Amount = Annotated[float, Ge(0), Lt(float("inf"))]
Rate = Annotated[float, Ge(0), Lt(1)]
Count = Annotated[int, Ge(1)]


@dataclass(frozen=True)
class LoopSettings:
    epochs: Count
    batch_size: Count
    select: str
    init: File | None
    word_scale: Amount
    length_power: Annotated[float, Ge(-2), Le(2)]
    batches: Literal["balanced", "shuffled"] = "balanced"
    patience: Count | None = None
    class_weights: Literal["balanced"] | tuple[Amount, ...] | None = None
    label_smoothing: Rate = 0.0
    root_weight: Amount = 1.0
    precision: Literal["float32", "bfloat16"] = "float32"


@dataclass(frozen=True)
class OptimizerSettings:
    name: str
    lr: Amount
    word_lr: Amount | None
    pretrained_lr_scale: Amount
    tensor_lr_scale: Amount
    eps: Annotated[float, Ge(1e-30)] | None
    reset: bool
    clip: Annotated[float, Gt(0)] | None = None
    encoder_lr: Amount = 3e-5
    target: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    """The section's other keys, which go to `_target_`."""


@dataclass(frozen=True)
class ScheduleSettings:
    name: Literal["constant", "linear", "cosine"] = "constant"
    warmup: Rate = 0.0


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
    l2_bias: Amount = 0.0


@dataclass(frozen=True)
class FinetuneSettings:
    lr_scale: Amount = 1.0
    word_lr_scale: Amount = 1.0
    head_lr_scale: Amount = 1.0
    l2_scale: Amount = 1.0
    warmup_steps: Amount = 0.0


@dataclass(frozen=True, kw_only=True)
class TrainingSettings:
    """All that training reads. The first three sections are checked against their classes."""

    model: Config
    encoder: Config
    head: Config
    optimizer: OptimizerSettings
    schedule: ScheduleSettings
    regularise: Regularisers
    train: LoopSettings
    finetune: FinetuneSettings
    seed: Seed


Hyperparameters = dict[str, Any]
"""Every real-valued setting, by its name. They are arguments of the compiled program, so runs
that differ only in them share it."""


def hyperparameters(*sections: Any) -> Hyperparameters:
    return {
        name: np.float32(value)
        for section in sections
        for name, value in vars(section).items()
        if isinstance(value, float | bool)
    }
