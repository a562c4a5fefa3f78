"""Trains a parser from conf/parser.yaml into a folder of its own, resuming where it stopped."""

import hashlib
import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from rntn.bundled import PARSER
from rntn.config.compose import App
from rntn.data.sample import sample_treebank
from rntn.data.settings import Treebank
from rntn.data.splits import hold_out
from rntn.data.sst import read_sst
from rntn.embeddings.settings import EmbeddingSettings
from rntn.errors import InputError
from rntn.fingerprint import fingerprint
from rntn.parsing.network import Architecture
from rntn.parsing.parser import Parser
from rntn.parsing.texts import read_treebank
from rntn.parsing.training import ParserTrainer, ParserTraining, bracket_f1, fit_parser
from rntn.runs.claiming import folder_for
from rntn.runs.embedding import pretrained_vectors
from rntn.runs.outputs import Outputs, produce
from rntn.runs.work import Work, run_alone
from rntn.settings import Config, Seed, validated
from rntn.storage import digest, read_json, write_json
from rntn.text.normal import normalise
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)

SCORES = "scores.json"
_DEV_SHARE = 0.1
_F1_ACROSS_MACHINES = 0.05


@dataclass(frozen=True)
class ParserSettings:
    embedding: EmbeddingSettings
    treebank: Treebank
    network: Architecture
    train: ParserTraining
    seed: Seed
    out: str | None
    overwrite: bool
    sweep: str | None = None
    continued: bool = False


def train_parser(*overrides: str) -> Path:
    """Train a parser, and return its folder, which `Parser.load` takes.

    Args:
        *overrides: Hydra overrides of `conf/parser.yaml`.

    >>> rntn.train_parser("treebank.train=train.mrg", "out=parser").name  # doctest: +SKIP
    'parser'
    """
    return run_alone(App("parser"), overrides, Work(check, parser_job, dev_f1))


def check(config: Config) -> ParserSettings:
    return validated(ParserSettings, config)


def dev_f1(folder: Path) -> tuple[float, bool]:
    """A finished run's dev metric, for which lower is not better."""
    return read_json(folder / SCORES)["dev"]["f1"], False


def parser_job(config: Config) -> Path:
    settings = check(config)
    splits = _splits(settings)
    train = splits["train"]
    words = set(map(normalise, train.words))
    vectors = pretrained_vectors(settings.embedding, train.sentences(), words)
    trainer = ParserTrainer(train, settings.network, settings.train, settings.seed, vectors)
    identity = {
        "network": asdict(settings.network),
        "train": asdict(settings.train),
        "seed": settings.seed,
        "source": fingerprint("rntn.parsing.training"),
        "data": {split: trees.content_hash for split, trees in splits.items()},
        "vectors": hashlib.sha256(np.asarray(trainer.pretrained).tobytes()).hexdigest(),
    }
    folder = folder_for(config, "parser", identity)

    def scores(parser: Parser) -> dict[str, dict[str, float]]:
        return {
            name: bracket_f1(parser, splits[name]) for name in ("dev", "test") if name in splits
        }

    def make(into: Path) -> None:
        parser, best = fit_parser(
            trainer, splits["dev"], into, digest(identity), settings.continued
        )
        parser.save(into / PARSER.name)
        # The scores are those of the saved weights, which have half the precision.
        write_json(into / SCORES, {"best_epoch": best, **scores(Parser.load(into / PARSER.name))})

    def check_scores(old: Path) -> None:
        stored, found = read_json(old / SCORES), scores(Parser.load(old))
        if abs(stored["dev"]["f1"] - found["dev"]["f1"]) > _F1_ACROSS_MACHINES:
            raise InputError(f"{old / PARSER.name}: not the parser that this run scored")

    produce(Outputs([PARSER.name, SCORES], identity, make, check_scores), folder, config)
    log.info("%s: %s", folder, json.dumps(read_json(folder / SCORES)))
    return folder


def _splits(settings: ParserSettings) -> dict[str, Trees]:
    treebank = settings.treebank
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
        if settings.continued and settings.out:
            splits |= _cut_as_before(trees, Path(settings.out))
        log.info("no dev file: held out %d of the %d trees", len(splits["dev"]), len(trees))
    return splits


def _cut_as_before(trees: Trees, folder: Path) -> dict[str, Trees]:
    """The splits of a format-1 run, which held out rows rather than distinct texts; or none."""
    held = np.random.default_rng(0).permutation(len(trees)) < max(1, round(_DEV_SHARE * len(trees)))
    train, dev = (trees.select(np.flatnonzero(rows)) for rows in (~held, held))
    recorded = read_json(folder / "identity.json").get("data", {}).get("dev")
    return {"train": train, "dev": dev} if dev.content_hash == recorded else {}
