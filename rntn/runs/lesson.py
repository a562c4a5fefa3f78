"""What jobs on the same data share: the vocabulary, pretrained vectors and batches."""

import hashlib
from dataclasses import dataclass, replace
from itertools import chain

import jax
import numpy as np
from jaxtyping import Float

from rntn.config.schema import TrainSettings
from rntn.models.model import Model, Packed, packed
from rntn.models.network import Params, Tables
from rntn.models.noise import Dropout
from rntn.runs.embedding import pretrained_vectors
from rntn.runs.job import Job
from rntn.text.vocabulary import Vocabulary
from rntn.training.epoch import Trainee, Trainer
from rntn.training.start import aligned, new_model, transferred
from rntn.training.step import Knobs, Learner
from rntn.trees.sampler import BatchSampler


@dataclass(frozen=True, eq=False)
class Lesson:
    vocabulary: Vocabulary
    learned: int
    """How many ids training can reach. The later ones have pretrained or inherited vectors."""
    pretrained: Float[np.ndarray, "vocabulary width"] | None
    vectors_hash: str | None
    """Of the vectors as they were read: their scaling may round otherwise on another machine."""
    schedule: BatchSampler
    held_out: dict[str, list[Packed]]

    @classmethod
    def of(cls, job: Job) -> "Lesson":
        dataset, settings = job.dataset, job.settings
        vocabulary = Vocabulary.of(dataset.train.words, settings.data.lowercase)
        learned, pretrained, vectors_hash = len(vocabulary), None, None
        if job.init:
            vocabulary = vocabulary.extended(job.init.vocabulary.forms)
        if settings.embedding.name != "random":
            # Held-out words are only looked up. They reach no corpus and no count.
            wanted = Vocabulary.of(chain(*(each.words for each in dataset.splits.values())), True)
            vectors = pretrained_vectors(
                settings.embedding, dataset.train.sentences(), wanted.forms
            )
            assert vectors is not None
            vocabulary = vocabulary.extended(vectors.words)
            pretrained = aligned(vectors.words, vectors.matrix, vocabulary, learned)
            vectors_hash = hashlib.sha256(vectors.matrix.tobytes()).hexdigest()
        ids, wide = vocabulary.ids(dataset.train.words), jax.default_backend() != "cpu"
        held_out = {
            name: list(packed(trees, vocabulary))
            for name, trees in dataset.splits.items()
            if name != "train"
        }
        schedule = BatchSampler(dataset.train, ids, settings.train.batch_size, wide)
        return cls(vocabulary, learned, pretrained, vectors_hash, schedule, held_out)

    def start(self, job: Job) -> tuple[Model, Trainer, Trainee]:
        """A job's untrained model, the trainer that it may share, and its own first state."""
        settings = job.settings
        model = new_model(
            settings.model,
            self.vocabulary,
            self.learned,
            job.dataset.class_names,
            self.pretrained,
            settings.embedding.project,
            settings.train.word_scale,
            settings.seed,
        )
        if job.init:
            model = transferred(job.init, model)
        tables = {name: rows[: self.learned] for name, rows in model.tables.items()}
        frozen = {}
        if self.pretrained is not None and settings.embedding.freeze:
            frozen["pretrained"] = jax.device_put(tables.pop("pretrained"))
        batch_size = min(settings.train.batch_size, len(job.dataset.train))
        learner = Learner(model.network, settings.optimizer.name, batch_size)
        state = jax.jit(Learner.init, static_argnums=0)(learner, model.params, tables)
        trainee = Trainee(state, _knobs(settings), settings.seed, settings.data_seed, epoch=1)
        return model, Trainer(learner, self.schedule, frozen), trainee


def with_weights(start: Model, params: Params, trained: Tables) -> Model:
    """`start`, with trained weights in place of the first rows of its tables."""
    tables = dict(start.tables)
    for name, rows in trained.items():
        beyond = tables[name][len(rows) :]
        tables[name] = np.concatenate([rows, beyond]) if len(beyond) else rows
    return replace(start, params=params, tables=tables)


def _knobs(settings: TrainSettings) -> Knobs:
    values = vars(settings.optimizer) | vars(settings.regularise) | vars(settings.train)
    values["dropout"] = Dropout(*(values[f"{place}_dropout"] for place in Dropout._fields))
    return jax.tree.map(np.float32, Knobs(*(values[name] for name in Knobs._fields)))
