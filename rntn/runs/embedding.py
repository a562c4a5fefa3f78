"""The vectors that an `embedding` config stands for, made once and kept in the cache."""

import logging
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rntn import bundled
from rntn.cache import cached
from rntn.data.corpora import content_hash, corpus_hash, corpus_path
from rntn.embeddings.files import read_vectors
from rntn.embeddings.retrofit import lexicon_file, read_lexicon, retrofit
from rntn.embeddings.settings import EmbeddingSettings
from rntn.embeddings.training import train_vectors
from rntn.embeddings.vectors import WordVectors
from rntn.errors import InputError
from rntn.fingerprint import fingerprint
from rntn.runs.outputs import check_hash
from rntn.storage import digest, read_arrays, write_arrays
from rntn.text.corpus import Corpus, read_corpus
from rntn.text.normal import normalise
from rntn.training.settings import STATE

log = logging.getLogger(__name__)

Sentences = Sequence[Sequence[str]]

VECTORS = "vectors.txt"


def pretrained_vectors(
    settings: EmbeddingSettings, sentences: Sentences, wanted: Collection[str]
) -> WordVectors | None:
    """Vectors in normal form for the `wanted` words and the first `keep`. None for `random`.

    `sentences` are the corpus where the settings name no other.
    """
    if settings.name == "random":
        return None
    wanted = set(wanted)
    source = source_identity(settings, sentences)

    def choose(folder: Path | None) -> WordVectors:
        lexicon = read_lexicon(settings.retrofit) if settings.retrofit else None
        if settings.name == "file":
            # The lexicon's words come too, so that a word's vector is the same whatever is wanted.
            linked = {w for word, others in (lexicon or {}).items() for w in (word, *others)}
            needed = wanted | set(map(normalise, linked))
            vectors = named_vectors(
                str(settings.path), settings.keep, lambda word: normalise(word) in needed
            )
        else:
            train = partial(trained_vectors, settings, sentences)
            vectors = _cached_vectors(source, train)
        if lexicon is not None:
            vectors = retrofit(vectors, lexicon)
        return vectors.first(settings.keep, lambda word: normalise(word) in wanted).normalised()

    key = [
        embedding_identity(settings) | source | {"freeze": None, "project": None},
        sorted(wanted),
    ]
    vectors = _cached_vectors(key, choose)
    covered = len(wanted.intersection(vectors.words))
    if wanted and not covered:
        raise InputError(f"embedding={settings.name} has a vector for none of the trees' words")
    share = covered / max(len(wanted), 1)
    log.info(f"{settings.name} vectors cover {covered:,} of {len(wanted):,} words ({share:.1%})")
    return vectors


def embedding_identity(settings: EmbeddingSettings) -> dict[str, Any]:
    """What a tree model's vectors depend on, with files named by their content."""
    if settings.name == "random":
        return {"name": "random"}
    use: dict[str, Any] = {key: getattr(settings, key) for key in ("keep", "freeze", "project")}
    use |= {} if settings.name == "file" else {"source": code_identity()}
    return source_identity(settings) | retrofit_identity(settings) | use


def source_identity(settings: EmbeddingSettings, sentences: Sentences = ()) -> dict[str, Any]:
    """What the vectors depend on before they are retrofitted."""
    identity = settings.identity()
    if "path" in identity:
        identity["path"] = content_hash(vector_file(identity["path"]))
    if identity.get("init") is not None:
        identity["init"] = content_hash(vector_file(identity["init"]))
    if identity.get("corpus") is not None:
        identity["corpus"] = corpus_hash(corpus_path(identity["corpus"]))
    elif "corpus" in identity and sentences:
        identity["corpus"] = digest([list(sentence) for sentence in sentences])
    return identity


def retrofit_identity(settings: EmbeddingSettings) -> dict[str, Any]:
    path = lexicon_file(settings.retrofit) if settings.retrofit else None
    return {"retrofit": content_hash(path) if path else settings.retrofit}


def code_identity() -> str:
    """Changes with the code that tokenises and trains, so that no old vectors pass for new."""
    modules = ("embeddings.training", "embeddings.files", "embeddings.retrofit")
    return fingerprint(*(f"rntn.{module}" for module in modules))


def vector_file(name: str) -> Path:
    """A vector file, the one in an `embed` run's folder, or the file of the `bundled` vectors."""
    path = bundled.PARSER if name == "bundled" else Path(name).expanduser()
    return path / VECTORS if path.is_dir() else path


def named_vectors(
    name: str, first: int | None = None, also: Callable[[str], bool] | None = None
) -> WordVectors:
    """`read_vectors` for anything that `vector_file` takes."""
    if name != "bundled":
        if Path(name).expanduser().is_dir():
            check_hash(vector_file(name))
        return read_vectors(vector_file(name), first, also)
    from rntn.parsing.parser import Parser

    return Parser.load().word_vectors().first(first, also)


def trained_vectors(
    settings: EmbeddingSettings, sentences: Sentences, folder: Path | None, continued: bool = False
) -> WordVectors:
    corpus, init = corpus_of(settings, sentences), None
    if settings.init is not None and "init" in settings.in_use():
        words = set(corpus.words)
        init = named_vectors(settings.init, 0, lambda w: "_" in w or normalise(w) in words)
    return train_vectors(corpus, settings, folder, init, continued)


def corpus_of(settings: EmbeddingSettings, sentences: Sentences) -> Corpus:
    """The corpus that the settings name, tokenised only once, or else the sentences."""
    if settings.corpus is None:
        return Corpus.from_sentences(sentences)
    path = corpus_path(settings.corpus)
    options = settings.tokenizer, settings.encoding, settings.text_column, settings.informal
    # The name of a file can make it a table.
    key = [corpus_hash(path), path.suffixes, options, fingerprint("rntn.text.corpus")]
    return cached(
        "corpora",
        key,
        lambda _: read_corpus(path, *options, "embedding."),
        Corpus.load,
        Corpus.save,
    )


def _cached_vectors(key: Any, make: Callable[[Path | None], WordVectors]) -> WordVectors:
    return cached("vectors", [key, code_identity()], make, _load_vectors, _save_vectors)


def _load_vectors(folder: Path) -> WordVectors:
    arrays, words = read_arrays(folder / "vectors.safetensors")
    return WordVectors(words, arrays["matrix"])


def _save_vectors(vectors: WordVectors, folder: Path) -> None:
    write_arrays(folder / "vectors.safetensors", {"matrix": vectors.matrix}, list(vectors.words))
    (folder / STATE).unlink(missing_ok=True)
