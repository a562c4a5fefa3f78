"""From a corpus to word vectors, by any method, an epoch at a time."""

import json
import logging
import time
from pathlib import Path
from typing import Any

import numpy as np

from rntn.embeddings.phrases import find_phrases, join_phrases
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.vectors import WordVectors
from rntn.errors import DivergedError, InputError
from rntn.progress import progress
from rntn.storage import read_arrays, write_arrays, write_text
from rntn.text.corpus import LINE_END, Corpus, blocks

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
STATE = "state.safetensors"
MAX_WEIGHTS = 2**30
"""The most numbers in a table: words times dimensions."""

History = list[dict[str, Any]]


def train_vectors(
    corpus: Corpus,
    settings: EmbeddingSettings,
    folder: Path | None = None,
    init: WordVectors | None = None,
) -> WordVectors:
    """Train vectors of the kind that `settings.name` gives.

    A `folder` gets history.jsonl and, after each epoch, the state from which the same call resumes.
    The words that `init` has start from those vectors.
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
        return WordVectors(corpus.words, _descend(corpus, settings, folder, init))
    from rntn.embeddings.lsa import count_vectors

    began = time.perf_counter()
    matrix = count_vectors(corpus, settings)
    _write_history(folder, [{"epoch": 1, "train_seconds": time.perf_counter() - began}])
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


def _descend(
    corpus: Corpus, settings: EmbeddingSettings, folder: Path | None, init: WordVectors | None
) -> np.ndarray:
    from rntn.embeddings import descent

    if settings.name == "glove":
        from rntn.embeddings.glove import plan as make_plan
    else:
        from rntn.embeddings.word2vec import plan as make_plan

    plan = make_plan(corpus, settings, _start(corpus, settings, init))
    tables = plan.start
    history: History = []
    if saved := _read_state(folder):
        arrays, history = saved
        first, second = (descent.table(arrays[f"rows{n}"], arrays[f"squares{n}"]) for n in (0, 1))
        tables = first, second
        log.info("resuming after epoch %d", len(history))
        _write_history(folder, history)
    for epoch in range(len(history) + 1, settings.epochs + 1):
        began, rng = time.perf_counter(), np.random.default_rng([settings.seed, 2, epoch])
        span = ((epoch - 1) / settings.epochs, epoch / settings.epochs)
        with progress(f"epoch {epoch}/{settings.epochs}", 1) as advance:
            tables, loss = descent.run_epoch(plan, tables, rng, span, settings.workers, advance)
        arrays = {
            f"{name}{n}": np.asarray(array)
            for n, table in enumerate(tables)
            for name, array in table._asdict().items()
        }
        if not (np.isfinite(loss) and all(np.isfinite(array).all() for array in arrays.values())):
            raise DivergedError(f"the loss is not finite in epoch {epoch}; lower embedding.lr")
        seconds = time.perf_counter() - began
        history.append({"epoch": epoch, "loss": float(loss), "train_seconds": seconds})
        if folder:
            write_arrays(folder / STATE, arrays, {"version": FORMAT_VERSION, "history": history})
        del arrays  # A view of a table would keep the next step from updating it in place.
        _write_history(folder, history)
        log.info("epoch %d/%d  loss %.5g  %.1f s", epoch, settings.epochs, loss, seconds)
    return plan.vectors(tables)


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


def _read_state(folder: Path | None) -> tuple[dict[str, np.ndarray], History] | None:
    if folder is None or not (folder / STATE).exists():
        return None
    try:
        arrays, header = read_arrays(folder / STATE)
    except InputError as error:
        log.warning("%s; training again from the start", error)
        return None
    if header["version"] != FORMAT_VERSION:
        raise InputError(f"{folder / STATE}: format {header['version']} needs a newer release")
    return arrays, header["history"]


def _write_history(folder: Path | None, history: History) -> None:
    if folder:
        write_text(folder / "history.jsonl", "".join(json.dumps(line) + "\n" for line in history))
