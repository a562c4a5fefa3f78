"""`rntn embed`: one job, from its config to vectors.txt."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rntn.config.compose import compose
from rntn.embeddings.files import read_vectors, write_vectors
from rntn.embeddings.retrofit import read_lexicon, retrofit
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.training import STATE
from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.runs.embedding import (
    VECTORS,
    Sentences,
    code_identity,
    named_vectors,
    retrofit_identity,
    source_identity,
    trained_vectors,
)
from rntn.runs.folder import claimed, folder_for, write_config
from rntn.settings import Config, validated
from rntn.storage import write_text

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EmbedSettings:
    embedding: EmbeddingSettings
    data: dict[str, Any]
    split: dict[str, Any]
    out: str | int | None
    overwrite: bool
    sweep: str | Path | None = None


def embed(*overrides: str) -> WordVectors:
    """Make vectors under Hydra overrides, as `rntn embed` does, and return them."""
    folder, vectors = _run(compose("embed", overrides))
    return read_vectors(folder / VECTORS) if vectors is None else vectors


def embed_job(config: Config) -> Path:
    """Run a job, or what is left of it, and return its folder."""
    return _run(config)[0]


def check(config: Config) -> None:
    """Raise an error for bad settings or missing files, before any job of a sweep starts."""
    settings = _settings(config)
    source_identity(settings)
    retrofit_identity(settings)


def _settings(config: Config) -> EmbeddingSettings:
    settings = validated(EmbedSettings, config).embedding
    if settings.name == "random":
        raise InputError("embedding=random has no vectors to save; use sgns, cbow, glove or lsa")
    return settings


def _run(config: Config) -> tuple[Path, WordVectors | None]:
    settings = _settings(config)
    sentences: Sentences = ()
    if settings.name != "file" and settings.corpus is None:
        from rntn.runs.dataset import dataset_of

        sentences = dataset_of(config).train.sentences()
    embedding = source_identity(settings, sentences) | retrofit_identity(settings)
    identity = {"embedding": embedding, "source": code_identity()}
    folder = folder_for(config, settings.name, identity)
    with claimed(folder, identity, config["overwrite"]):
        if (folder / VECTORS).exists():
            log.info("%s is finished already", folder)
            return folder, None
        write_config(folder, config)
        lexicon = read_lexicon(settings.retrofit) if settings.retrofit else None
        if settings.name == "file":
            vectors = named_vectors(str(settings.path))
            write_text(folder / "history.jsonl", "")
        else:
            vectors = trained_vectors(settings, sentences, folder)
        if lexicon is not None:
            vectors = retrofit(vectors, lexicon)
        write_vectors(vectors, folder / VECTORS)
        (folder / STATE).unlink(missing_ok=True)
    return folder, vectors
