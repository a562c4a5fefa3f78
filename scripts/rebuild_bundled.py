"""Train the bundled models again, and print the scores for their model card.

    pip install '.[pretrained]'
    python scripts/rebuild_bundled.py [--out DIR] [--tweets FILE] [--peer]

Needs SST and the IMDB reviews, by download or in RNTN_DATA, and some of NLTK's corpora. Runs in DIR
that are finished are kept.
"""

import argparse
import logging
import shutil
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from bundling.scores import print_scores, typed
from bundling.texts import groups_of_people, write_texts
from nltk import corpus
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

import rntn
from rntn import bundled
from rntn.tasks.accuracy import summary
from rntn.text.emoji import meaning

MAX_BYTES = 25_000_000
COMMON_WORDS = 25_000


def train_student(out: Path) -> rntn.Model:
    """Its text is parsed by the parser that is bundled now."""
    runs = f"out={out / 'runs'}"
    [teacher] = rntn.sweep("experiment=roberta_tree", "seed=0", runs)
    texts = ", ".join(f"'{path}'" for path in write_texts(out / "texts"))
    taught = f"data.teacher='{teacher.path}'", f"data.unlabelled=[imdb, {texts}]"
    [student] = rntn.sweep("experiment=bundled", *taught, runs)
    print("the student on dev:", summary(student.metrics["dev"]))
    return student.model


def pruned(model: rntn.Model) -> rntn.Model:
    """The commonest words and the treebank's. The others, and emoji, are respelt when they come."""
    model, treebank = model.compacted(), set(rntn.Vocabulary.of(rntn.read_sst()["train"]).forms)
    vocabulary, params = model.vocabulary, jax.tree.map(np.array, model.params)
    # Other forms are mostly misspellings, seen too seldom to have learned what they mean.
    trusted = treebank.union(
        rntn.Parser.load().word_features.words, corpus.opinion_lexicon.words(), *groups_of_people()
    )
    forms = [
        form
        for rank, form in enumerate(vocabulary.forms)
        if (form in trusted or rank < COMMON_WORDS) and not meaning(form)
    ]
    tables = params["params"]["encoder"]["tables"]
    tables["vector"] = tables["vector"][[0, *vocabulary.ids(forms)]]
    encoder = model.network.encoder.clone(vocabulary=replace(vocabulary, forms=forms))
    return replace(model, network=model.network.clone(encoder=encoder), params=params)


def impartial(model: rntn.Model) -> rntn.Model:
    """All first names share one vector, and all nationalities another: their means."""
    params = jax.tree.map(np.array, model.params)
    vectors = params["params"]["encoder"]["tables"]["vector"]
    for group in groups_of_people():
        ids = model.vocabulary.ids(sorted(group.intersection(model.vocabulary.forms)))
        vectors[ids] = vectors[ids].mean(0)
    return replace(model, params=params)


def calibrated(model: rntn.Model) -> rntn.Model:
    """With its logits scaled to give the least loss on the dev sentences, as typed text."""
    dev = rntn.read_sst()["dev"]
    logits, labels = np.log(typed(rntn.Predictor(model), dev)), dev.labels[dev.roots]
    scale = minimize_scalar(
        lambda x: -log_softmax(x * logits, 1)[np.arange(len(labels)), labels].mean(), bounds=(0, 4)
    ).x
    print(f"temperature: {1 / scale:.3f}")
    head = jax.tree.map(lambda weights: np.float32(scale) * weights, model.params["params"]["head"])
    return replace(model, params={"params": model.params["params"] | {"head": head}})


def better_parser(out: Path) -> Path:
    """A new parser, unless the bundled one is as good on dev."""
    new = rntn.train_parser("embedding=sgns", "embedding.corpus=imdb", f"out={out / 'parser'}")
    dev, scores = rntn.read_sst()["dev"], {}
    for file in (bundled.PARSER, bundled.parser_file(new)):
        scores[file] = rntn.unlabelled_f1(dev, rntn.Parser.load(file).parse(dev.sentences()))["f1"]
    print("dev F1 of the bundled parser and the new one:", *scores.values())
    return max(scores, key=scores.__getitem__)


def rebuild(out: Path) -> None:
    calibrated(impartial(pruned(train_student(out)))).save(out / "model", half=True)
    parser = better_parser(out)
    files = [parser, *(out / "model").iterdir()]
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise SystemExit(f"{size:,} bytes are over the limit of {MAX_BYTES:,}; nothing is replaced")
    if parser != bundled.PARSER:
        shutil.copyfile(parser, bundled.PARSER)
    shutil.copytree(out / "model", bundled.MODEL, dirs_exist_ok=True)
    print(f"{size:,} bytes")


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--out", type=Path, default=Path("outputs/bundled"))
    command.add_argument("--scores-only", action="store_true", help="score what is bundled now")
    command.add_argument("--tweets", type=Path, help="TweetEval's, as a TSV with text and label")
    command.add_argument("--peer", action="store_true", help="score DistilBERT too")
    options = command.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rntn").setLevel(logging.INFO)
    if not options.scores_only:
        rebuild(options.out)
    print_scores(rntn.Predictor(), options.tweets, options.peer)
