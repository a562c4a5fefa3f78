"""`rntn embed`: one job, from its config to vectors.txt."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from rntn.config.compose import App
from rntn.embeddings.files import read_vectors, write_vectors
from rntn.embeddings.retrofit import read_lexicon, retrofit
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.runs.claiming import folder_for
from rntn.runs.embedding import (
    VECTORS,
    Sentences,
    code_identity,
    named_vectors,
    retrofit_identity,
    source_identity,
    trained_vectors,
)
from rntn.runs.outputs import Outputs, produce
from rntn.runs.work import Work, run_alone
from rntn.settings import Config, validated
from rntn.storage import write_text


@dataclass(frozen=True)
class EmbedSettings:
    embedding: EmbeddingSettings
    data: dict[str, Any]
    split: dict[str, Any]
    out: str | int | None
    overwrite: bool
    sweep: str | Path | None = None
    continued: bool = False


def embed(*overrides: str) -> WordVectors:
    """Make word vectors in a run's folder, as `rntn embed` does, and return them.

    Args:
        *overrides: Hydra overrides of `conf/embed.yaml`.

    >>> rntn.embed("data=sample", "embedding=lsa", "embedding.dim=4", "out=lsa").dim
    4
    """
    vectors = None

    def job(config: Config) -> Path:
        nonlocal vectors
        folder, vectors = _run(config)
        return folder

    folder = run_alone(App("embed"), overrides, Work(check, job, folder=embed_folder))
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


def embed_folder(config: Config) -> Path:
    """The folder that a job will write."""
    return _plan(config, _settings(config))[2]


def _plan(config: Config, settings: EmbeddingSettings) -> tuple[Sentences, Config, Path]:
    sentences: Sentences = ()
    if settings.name != "file" and settings.corpus is None:
        from rntn.runs.dataset import dataset_of

        sentences = dataset_of(config).train.sentences()
    embedding = source_identity(settings, sentences) | retrofit_identity(settings)
    identity = {"embedding": embedding, "source": code_identity()}
    return sentences, identity, folder_for(config, settings.name, identity)


def _run(config: Config) -> tuple[Path, WordVectors | None]:
    settings = _settings(config)
    sentences, identity, folder = _plan(config, settings)
    made = None

    def make(into: Path) -> None:
        nonlocal made
        lexicon = read_lexicon(settings.retrofit) if settings.retrofit else None
        if settings.name == "file":
            made = named_vectors(str(settings.path))
            write_text(into / "history.jsonl", "")
        else:
            made = trained_vectors(settings, sentences, into, config.get("continued", False))
        if lexicon is not None:
            made = retrofit(made, lexicon)
        write_vectors(made, into / VECTORS)

    produce(Outputs([VECTORS], identity, make, partial(_check_file, settings)), folder, config)
    return folder, made


def _check_file(settings: EmbeddingSettings, folder: Path) -> None:
    dim = read_vectors(path := folder / VECTORS).dim
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        if file.read() != b"\n" or (settings.name != "file" and dim != settings.dim):
            raise InputError(f"{path}: cut off, or not the file that this run wrote")
