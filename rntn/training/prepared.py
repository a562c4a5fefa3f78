"""What runs on the same data share: the vocabulary, the pretrained vectors and the batches."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rntn.models.batching import encoded, for_inference
from rntn.tasks.task import Task
from rntn.text.vocabulary import Vocabulary
from rntn.training.initialise import Vectors, aligned
from rntn.trees.batches import Batch, Inputs
from rntn.trees.sampler import BatchSampler
from rntn.trees.trees import Trees


@dataclass(frozen=True, eq=False)
class PreparedData:
    splits: dict[str, Trees]
    vocabulary: Vocabulary
    learned: int
    """How many ids training can reach. The later ones have pretrained or inherited vectors."""
    pretrained: Vectors | None
    vectors_hash: str | None
    """Taken before the vectors are scaled, since scaling may round otherwise on another machine."""
    sampler: BatchSampler
    held_out: dict[str, list[Batch]]

    @classmethod
    def of(
        cls,
        splits: dict[str, Trees],
        task: Task,
        lowercase: bool,
        batch_size: int,
        balanced: bool = True,
        vectors: Any = None,
        inherited: Vocabulary | None = None,
        inputs: Callable[[Trees], Inputs | None] = lambda trees: None,
        nary: bool = False,
        informal: bool = False,
    ) -> "PreparedData":
        """`vectors` are pretrained `WordVectors`; `inherited` is the vocabulary of `train.init`."""
        vocabulary = Vocabulary.of(splits["train"], lowercase, informal)
        learned, pretrained, vectors_hash = len(vocabulary), None, None
        if inherited:
            vocabulary = replace(vocabulary.extended(inherited.forms), features=inherited.features)
        if vectors is not None:
            vocabulary = vocabulary.extended(vectors.words)
            pretrained = aligned(vectors.words, vectors.matrix, vocabulary, learned)
            vectors_hash = hashlib.sha256(np.ascontiguousarray(vectors.matrix).data).hexdigest()
        examples = {
            name: encoded(trees, vocabulary, task.targets(trees), inputs(trees), nary)
            for name, trees in splits.items()
        }
        sampler = BatchSampler(examples.pop("train"), batch_size, balanced)
        held_out = {name: list(for_inference(each)) for name, each in examples.items()}
        return cls(splits, vocabulary, learned, pretrained, vectors_hash, sampler, held_out)
