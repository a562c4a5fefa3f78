"""The typed settings of the `data` and `split` groups. Their defaults are in conf/."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Lt

from rntn.settings import File, Seed
from rntn.trees.ptb import MAX_CLASSES
from rntn.trees.shapes import Shape


@dataclass(frozen=True)
class DataSettings:
    name: Literal["sst5", "sst2", "sst_scores", "sick", "sample", "files"]
    seed: Seed | None
    lowercase: bool
    shape: Shape
    supervision: Literal["phrases", "roots"]
    train: File | None
    dev: File | None
    test: File | None
    classes: Annotated[int, Ge(2), Le(MAX_CLASSES)] | None
    class_names: tuple[str | int | float, ...] | None
    text_column: str
    label_column: str
    parser: File | None
    # The first release's configs lack these keys.
    encoding: str = "utf-8"
    trees: Literal["dependency", "parser"] = "dependency"


@dataclass(frozen=True)
class SplitSettings:
    name: Literal["standard", "kfold", "random"]
    k: Annotated[int, Ge(2)]
    fold: Annotated[int, Ge(0)]
    dev_share: Annotated[float, Gt(0), Lt(1)]
    fraction: Annotated[float, Gt(0), Le(1)]
    seed: Seed

    def __post_init__(self) -> None:
        if self.name == "kfold" and self.fold >= self.k:
            raise ValueError(f"split.fold={self.fold}: the folds are 0 to {self.k - 1}")
