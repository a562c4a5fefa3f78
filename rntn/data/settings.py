"""The typed settings of the `data` and `split` groups. Their defaults are in conf/."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Le, Len, Lt

from rntn.settings import File, Seed
from rntn.text.columns import Column
from rntn.trees.shapes import Shape
from rntn.trees.tree import MAX_CLASSES


@dataclass(frozen=True)
class DataSettings:
    name: Literal["sst5", "sst2", "sst_scores", "sick", "sample", "sample_pairs", "files"]
    seed: Seed | None
    lowercase: bool
    shape: Shape
    supervision: Literal["phrases", "roots"]
    train: File | tuple[File, ...] | None
    dev: File | tuple[File, ...] | None
    test: File | tuple[File, ...] | None
    classes: Annotated[int, Ge(2), Le(MAX_CLASSES)] | None
    class_names: tuple[str | int | float, ...] | None
    text_column: Column | Annotated[tuple[Column, ...], Len(1, 2)]
    label_column: Column | Annotated[tuple[Column, ...], Len(1, MAX_CLASSES)]
    parser: File | None
    # The first release's configs lack these keys.
    encoding: str = "utf-8"
    trees: Literal["dependency", "parser"] = "dependency"
    informal: bool = False
    teacher: File | None = None
    unlabelled: File | tuple[File, ...] | None = None
    unlabelled_words: Annotated[int, Ge(1)] | None = None
    gold_share: Annotated[float, Ge(0), Le(1)] = 0.5

    @property
    def corpora(self) -> Sequence[str]:
        """`unlabelled` as a list."""
        return [self.unlabelled] if isinstance(self.unlabelled, str) else self.unlabelled or ()

    def files(self, split: str) -> list[Path]:
        given = getattr(self, split) or ()
        return [Path(name).expanduser() for name in ([given] if isinstance(given, str) else given)]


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


@dataclass(frozen=True)
class Treebank:
    """The trees that the parser trains on."""

    name: Literal["sst", "sample"]
    train: File | None
    dev: File | None
    test: File | None
