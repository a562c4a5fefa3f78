"""Trains a parser from conf/parser.yaml into a folder of its own, resuming where it stopped."""

import hashlib
import json
import logging
import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import jax
import numpy as np
from annotated_types import Ge, Le

from rntn.bundled import PARSER
from rntn.config.compose import compose
from rntn.data.sample import sample_treebank
from rntn.data.splits import hold_out
from rntn.data.sst import read_sst
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import DivergedError, InputError
from rntn.parsing.brackets import unlabelled_f1
from rntn.parsing.network import Architecture
from rntn.parsing.parser import Parser
from rntn.parsing.texts import read_treebank
from rntn.parsing.training import ParserTrainer, Recipe, State
from rntn.runs.embedding import pretrained_vectors
from rntn.runs.folder import STATE, claimed, folder_for, write_config
from rntn.settings import Config, validated
from rntn.storage import code_hash, read_arrays, read_json, write_arrays, write_json, write_text
from rntn.text.normal import normalise
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

_STATE_FORMAT = "rntn parser state 1"
_DEV_SHARE = 0.1


@dataclass(frozen=True)
class Treebank:
    name: Literal["sst", "sample"]
    train: str | None
    dev: str | None
    test: str | None


@dataclass(frozen=True)
class ParserSettings:
    embedding: EmbeddingSettings
    treebank: Treebank
    network: Architecture
    train: Recipe
    seed: Annotated[int, Ge(0), Le(2**32 - 1)]
    out: str | None
    overwrite: bool
    sweep: str | None = None


def train_parser(*overrides: str) -> Path:
    """Train a parser under Hydra overrides. `Parser.load` takes the folder that is returned."""
    return parser_job(compose("parser", overrides))


def check(config: Config) -> ParserSettings:
    return validated(ParserSettings, config)


def parser_job(config: Config) -> Path:
    settings = check(config)
    splits = _splits(settings.treebank)
    train = splits["train"]
    words = set(map(normalise, train.words))
    vectors = pretrained_vectors(settings.embedding, train.sentences(), words)
    trainer = ParserTrainer(train, settings.network, settings.train, settings.seed, vectors)
    identity = {
        "network": asdict(settings.network),
        "train": asdict(settings.train),
        "seed": settings.seed,
        "source": code_hash("parsing/*.py"),
        "data": {split: trees.content_hash for split, trees in splits.items()},
        "vectors": hashlib.sha256(np.asarray(trainer.pretrained).tobytes()).hexdigest(),
    }
    folder = folder_for(config, "parser", identity)
    with claimed(folder, identity, settings.overwrite):
        if not (folder / "scores.json").exists():
            write_config(folder, config)
            best = _fit(trainer, splits["dev"], folder)
            parser = Parser.load(folder)
            scores = {name: _f1(parser, splits[name]) for name in ("dev", "test") if name in splits}
            write_json(folder / "scores.json", {"best_epoch": best, **scores})
            (folder / STATE).unlink()
        log.info("%s: %s", folder, json.dumps(read_json(folder / "scores.json")))
    return folder


def _splits(treebank: Treebank) -> dict[str, Trees]:
    paths = {split: getattr(treebank, split) for split in ("train", "dev", "test")}
    splits = {
        split: read_treebank(Path(path).expanduser()) for split, path in paths.items() if path
    }
    if "train" not in splits:
        return (read_sst() if treebank.name == "sst" else sample_treebank()) | splits
    if "dev" not in splits:
        if len(trees := splits["train"]) < 2:
            raise InputError(f"{treebank.train}: one tree is too few to hold some out as dev")
        splits["train"], splits["dev"] = hold_out(trees, _DEV_SHARE, seed=0)
        log.info("no dev file: held out %d of the %d trees", len(splits["dev"]), len(trees))
    return splits


def _f1(parser: Parser, gold: Trees) -> dict[str, float]:
    return unlabelled_f1(gold, parser.parse(gold.sentences()))


def _fit(trainer: ParserTrainer, dev: Trees, folder: Path) -> int:
    """Train, keeping the parser that is best on dev. Returns its epoch."""
    state, history = _resumed(trainer.start(), folder / STATE)
    for epoch in range(len(history) + 1, trainer.recipe.epochs + 1):
        start = time.perf_counter()
        state, loss = trainer.epoch(state, epoch - 1)
        seconds = time.perf_counter() - start
        if not math.isfinite(loss):
            raise DivergedError(f"the loss is not finite in epoch {epoch}; lower train.lr")
        f1 = _f1(trainer.parser(state), dev)["f1"]
        log.info("epoch %d: loss %.4f, dev F1 %.2f, %.1f s", epoch, loss, f1, seconds)
        if all(f1 > line["f1"] for line in history):
            trainer.parser(state).save(folder / PARSER.name)
        history.append({"epoch": epoch, "loss": loss, "train_seconds": seconds, "f1": f1})
        write_text(folder / "history.jsonl", "".join(json.dumps(line) + "\n" for line in history))
        arrays = {str(at): leaf for at, leaf in enumerate(jax.tree.leaves(state))}
        header = {"format": _STATE_FORMAT, "history": history}
        write_arrays(folder / STATE, arrays, header)
    return max(history, key=lambda line: line["f1"])["epoch"]


def _resumed(fresh: State, path: Path) -> tuple[State, list[Mapping[str, Any]]]:
    if not path.exists():
        return fresh, []
    leaves, structure = jax.tree.flatten(fresh)
    shapes = {str(at): leaf.shape for at, leaf in enumerate(leaves)}
    try:
        arrays, header = read_arrays(path)
        fits = {name: array.shape for name, array in arrays.items()} == shapes
        if not fits or not isinstance(header, dict) or header.get("format") != _STATE_FORMAT:
            raise InputError(f"{path}: not the state of this run")
    except InputError as error:
        log.warning("cannot resume from %s", error)
        return fresh, []
    log.info("resuming after epoch %d", len(header["history"]))
    return jax.tree.unflatten(structure, [arrays[name] for name in shapes]), header["history"]
