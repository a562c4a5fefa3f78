"""Building the jobs' trials, with the data of each prepared only once."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import chain

from rntn.runs.embedding import pretrained_vectors
from rntn.runs.job import Job
from rntn.text.vocabulary import Vocabulary
from rntn.training.prepared import PreparedData
from rntn.training.trial import Trial


class Trials:
    """Prepares data when a job first needs it, and drops it after its last job."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self._waiting = defaultdict(set)
        for job in jobs:
            self._waiting[job.data_key].add(job)
        self._locks = {key: threading.Lock() for key in self._waiting}
        self._prepared: dict[str, PreparedData] = {}

    def of(self, job: Job) -> Trial:
        with self._locks[key := job.data_key]:
            if key not in self._prepared:
                self._prepared[key] = _prepare(job)
        settings, embedding = job.settings, job.settings.embedding
        return Trial.of(
            *(settings, job.task, self._prepared[key], settings.data_seed, job.init),
            project=embedding.project,
            freeze=embedding.freeze,
        )

    def release(self, job: Job) -> None:
        self._waiting[key := job.data_key].discard(job)
        if not self._waiting[key]:
            self._prepared.pop(key, None)


def _prepare(job: Job) -> PreparedData:
    splits, settings, vectors = job.dataset.splits, job.settings, None
    if job.teaching:
        splits["train"] = job.teaching.trees()
    if settings.embedding.name != "random":
        # Held-out words are only looked up. They reach no corpus and no count.
        wanted = Vocabulary.of(chain(*(each.words for each in splits.values())))
        vectors = pretrained_vectors(settings.embedding, splits["train"].sentences(), wanted.forms)
    return PreparedData.of(
        *(splits, job.task, settings.data.lowercase, settings.train.batch_size),
        balanced=settings.train.batches == "balanced",
        vectors=vectors,
        inherited=job.init.vocabulary if job.init else None,
        inputs=partial(job.encoder.inputs, reused=True),
        nary=job.is_nary,
        informal=settings.data.informal or bool(job.init and job.init.vocabulary.informal),
    )
