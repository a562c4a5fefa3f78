"""The schema of the `embedding` group. Its defaults are in conf/embedding."""

from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le

from rntn.settings import File, Seed
from rntn.text.columns import Column
from rntn.text.tokenizers import Tokenizer

Objective = Literal["negative", "hierarchical", "nce", "softmax"]
Weighting = Literal["counts", "pmi", "ppmi", "tfidf"]
Reducer = Literal["svd", "pca", "nmf", "lda"]


@dataclass(frozen=True)
class EmbeddingSettings:
    name: Literal["random", "file", "sgns", "cbow", "glove", "lsa"]
    path: File | None
    corpus: File | None
    tokenizer: Tokenizer
    min_count: Annotated[int, Ge(1)]
    phrases: bool
    init: File | None
    dim: Annotated[int, Ge(1), Le(4096)]
    window: Annotated[int, Ge(1), Le(100)]
    epochs: Annotated[int, Ge(1)]
    lr: Annotated[float, Gt(0)]
    seed: Seed
    workers: Annotated[int, Ge(1), Le(64)]
    objective: Objective
    negatives: Annotated[int, Ge(1), Le(100)]
    subsample: Annotated[float, Ge(0), Le(1)]
    smoothing: Annotated[float, Ge(0), Le(1)]
    x_max: Annotated[float, Gt(0)]
    context: Literal["words", "documents"]
    weighting: Weighting
    shift: Annotated[float, Gt(0)]
    reducer: Reducer
    retrofit: File | None
    keep: Annotated[int, Ge(0)]
    freeze: bool
    project: bool
    # The configs of format-1 runs lack these keys. The defaults here are what those runs did.
    encoding: str = "utf-8"
    text_column: Column = "text"
    informal: bool = False

    def __post_init__(self) -> None:
        if self.name == "file" and self.path is None:
            raise ValueError("embedding=file needs embedding.path, the name of a vector file")
        if self.name == "lsa" and self.weighting == "pmi" and self.reducer in ("nmf", "lda"):
            raise ValueError(
                f"embedding.reducer={self.reducer} cannot take the negative values of "
                "embedding.weighting=pmi; use ppmi, counts or tfidf"
            )

    def identity(self) -> dict[str, Any]:
        """The values that the vectors depend on, less those that format 1 left unsaid."""
        unsaid = {field.name: field.default for field in fields(self)}
        values = {key: getattr(self, key) for key in self.in_use()}
        return {key: value for key, value in values.items() if value != unsaid[key]}

    def in_use(self) -> tuple[str, ...]:
        """The keys that this kind's vectors depend on, before retrofitting."""
        if self.name == "random":
            return ("name",)
        if self.name == "file":
            return ("name", "path")
        keys = ["name", "corpus", "min_count", "phrases", "dim", "seed"]
        if self.corpus is not None:  # The training sentences are tokenised already.
            keys += ["tokenizer", "encoding", "text_column"]
            keys += ["informal"] if self.tokenizer != "whitespace" else []
        if self.name == "lsa":
            keys += ["context", "weighting", "reducer"]
            keys += ["window"] if self.context == "words" else []
            keys += ["smoothing", "shift"] if self.weighting in ("pmi", "ppmi") else []
            return tuple(keys)
        keys += ["init", "window", "epochs", "lr", "workers"]
        if self.name == "glove":
            return (*keys, "x_max")
        keys += ["negatives", "smoothing"] if self.objective in ("negative", "nce") else []
        return (*keys, "objective", "subsample")
