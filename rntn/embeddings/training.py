"""From a corpus to word vectors, by any method, an epoch at a time."""

import json
import logging
import time
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from rntn.embeddings.phrases import find_phrases, join_phrases
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.fingerprint import fingerprint
from rntn.progress import progress
from rntn.storage import digest, write_text
from rntn.text.corpus import LINE_END, Corpus, blocks, checksum

log = logging.getLogger(__name__)

MAX_WEIGHTS = 2**30
"""The most numbers in a table: words times dimensions."""


def train_vectors(
    corpus: Corpus,
    settings: EmbeddingSettings,
    folder: Path | None = None,
    init: WordVectors | None = None,
    continued: bool = False,
) -> WordVectors:
    """Train vectors of the kind that `settings.name` gives.

    A `folder` gets history.jsonl and, after each epoch, the state from which the same call resumes.
    The words that `init` has start from those vectors. With `continued`, the state may be one of
    format 1, which does not say whose it is.
    """
    if settings.name in ("random", "file"):
        raise InputError(f"embedding={settings.name} is not trained; use sgns, cbow, glove or lsa")
    if settings.phrases:
        phrases = find_phrases(corpus)
        log.info("joining %d phrases", len(phrases))
        corpus = join_phrases(corpus, phrases)
    corpus = corpus.frequent(settings.min_count)
    _check(corpus, settings)
    log.info(f"{settings.name}: {corpus.counts.sum():,} tokens of {len(corpus.words):,} words")
    if settings.name != "lsa":
        return WordVectors(corpus.words, _fit(corpus, settings, folder, init, continued))
    from rntn.embeddings.lsa import count_vectors

    began = time.perf_counter()
    matrix = count_vectors(corpus, settings)
    if folder:
        line = {"epoch": 1, "train_seconds": time.perf_counter() - began}
        write_text(folder / "history.jsonl", json.dumps(line) + "\n")
    return WordVectors(corpus.words, matrix)


def _check(corpus: Corpus, settings: EmbeddingSettings) -> None:
    if len(corpus.words) * settings.dim > MAX_WEIGHTS:
        raise InputError(
            f"{len(corpus.words):,} words by {settings.dim} dimensions is over the limit of "
            f"{MAX_WEIGHTS:,} numbers; raise embedding.min_count or lower embedding.dim"
        )
    pairs = zip(blocks(corpus.ids[:-1]), blocks(corpus.ids[1:]), strict=True)
    if not any(((left != LINE_END) & (right != LINE_END)).any() for left, right in pairs):
        raise InputError(
            "no line of the corpus has two words that reach embedding.min_count, and words are "
            "learnt from their neighbours on a line; put a sentence or a document on each line"
        )


def _fit(
    corpus: Corpus,
    settings: EmbeddingSettings,
    folder: Path | None,
    init: WordVectors | None,
    continued: bool,
) -> np.ndarray:
    # These import JAX, which the count models and the commands that only read vectors do without.
    from rntn.embeddings import sparse_adagrad
    from rntn.training.checkpoint import Checkpoint
    from rntn.training.fit import Training, fit

    start, checkpoint = _start(corpus, settings, init), None
    if folder:
        inputs = [corpus.words, checksum(corpus.ids), zlib.crc32(start.data)]
        values = settings.identity() | {"corpus": None, "init": None}  # Files may be moved.
        identity = digest([inputs, values, fingerprint(__name__)])
        checkpoint = Checkpoint(folder, identity, _from_format_1 if continued else None)
    if settings.name == "glove":  # Only GloVe needs SciPy.
        from rntn.embeddings.glove import trainer as trainer_of
    else:
        from rntn.embeddings.word2vec import trainer as trainer_of
    trainer = trainer_of(corpus, settings, start)
    del start  # The trainer has its own copy.

    def epoch(tables: sparse_adagrad.Tables, number: int) -> tuple[sparse_adagrad.Tables, float]:
        rng = np.random.default_rng([settings.seed, 2, number])
        span = ((number - 1) / settings.epochs, number / settings.epochs)
        with progress(f"epoch {number}/{settings.epochs}", 1) as advance:
            return sparse_adagrad.run_epoch(trainer, tables, rng, span, settings.workers, advance)

    def show(line: dict[str, Any]) -> None:
        figures = line["epoch"], settings.epochs, line["loss"], line["train_seconds"]
        log.info("epoch %d/%d  loss %.5g  %.1f s", *figures)

    training = Training(
        trainer.start, settings.epochs, checkpoint, callbacks=[show], advice="lower embedding.lr"
    )
    fit(training, epoch)
    return trainer.vectors(training.state)


def _from_format_1(arrays: dict[str, Any], header: Any, wanted: dict[str, Any]) -> dict[str, Any]:
    """`rows0` is now `state/0/rows`."""
    return {f"state/{name[-1]}/{name[:-1]}": array for name, array in arrays.items()}


def _start(corpus: Corpus, settings: EmbeddingSettings, init: WordVectors | None) -> np.ndarray:
    """Small random vectors, or those of `init` for the words that it has."""
    rng = np.random.default_rng([settings.seed, 0])
    start = (rng.random((len(corpus.words), settings.dim), np.float32) - 0.5) / settings.dim
    if init is None:
        return start
    if init.dim != settings.dim:
        raise InputError(f"embedding.init has {init.dim} dimensions: set embedding.dim={init.dim}")
    known = init.normal_index
    rows = [row for row, word in enumerate(corpus.words) if word in known]
    if not rows:
        raise InputError("embedding.init has none of the corpus's words")
    log.info("%d of %d words start from existing vectors", len(rows), len(start))
    start[rows] = init.matrix[[known[corpus.words[row]] for row in rows]]
    return start
