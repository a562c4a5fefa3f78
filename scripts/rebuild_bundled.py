"""Train the bundled parser and RNTN again, and print the scores for their model card.

    python scripts/rebuild_bundled.py [--out DIR]

Needs SST and the IMDB reviews, by download or in RNTN_DATA. Runs in DIR that are finished are kept.
"""

import argparse
import logging
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import rntn
from rntn import bundled
from rntn.runs.folder import Run
from rntn.storage import write_arrays
from rntn.tasks.accuracy import summary
from rntn.text.normal import normalise

MAX_BYTES = 15_000_000
SEEDS = "0,1,2,3,4"

_TYPESETTING = [
    (r" (?=n't|'(?:s|d|m|ll|re|ve)\b|[,.;:!?%)\]}](?:\s|$)|''|'(?:\s|$))", ""),
    (r"(?<=[(\[{$`]) ", ""),
    (r"\b(can) (not)\b|\b(gon|wan|got) (na|ta)\b", r"\1\2\3\4"),
    ("``", "“"),
    ("''", "”"),
    ("`", "‘"),
    ("'", "’"),
    (" -- ", " — "),
]


def as_ordinary_text(words: Sequence[str]) -> str:
    """A treebank's sentence as it would be typed: joined up, with brackets and curly quotes."""
    text = " ".join(w if w in ("``", "''", "`") else normalise(w, lowercase=False) for w in words)
    for pattern, replacement in _TYPESETTING:
        text = re.sub(pattern, replacement, text)
    return text


def rebuild(out: Path) -> None:
    vectors = "embedding=sgns", "embedding.corpus=imdb"
    parser = rntn.train_parser(*vectors, f"out={out / 'parser'}")
    runs = rntn.sweep("experiment=rntn_sgns", f"seed={SEEDS}", f"out={out / 'models'}")
    bundle(parser, runs, out)


def bundle(parser: Path, runs: Sequence[Run], out: Path) -> None:
    for run in runs:
        for split in ("dev", "test"):
            print(f"seed {run.config['seed']} {split:5}{summary(run.metrics[split])}")
    best = max(runs, key=lambda run: run.metrics["dev"]["mean"])
    print(f"chosen on dev: seed {best.config['seed']}")

    best.model.compacted().save(out / "small", half=True)
    files = [bundled.parser_file(parser), *(out / "small").iterdir()]
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise SystemExit(f"{size:,} bytes are over the limit of {MAX_BYTES:,}; nothing is replaced")
    shutil.copyfile(files[0], bundled.PARSER)
    shutil.copytree(out / "small", bundled.MODEL, dirs_exist_ok=True)
    write_arrays(bundled.TRAINED_ON, {"hashes": best.model.trained_on})
    print(f"{size:,} bytes")


def print_scores() -> None:
    predictor, gold = rntn.Predictor(), rntn.read_sst()["test"]
    print("parser:", rntn.unlabelled_f1(gold, predictor.parser.parse(gold.sentences())))
    probabilities = predictor.model.probabilities(gold)
    print("gold trees:", summary(rntn.accuracies(gold, probabilities)))

    results = predictor([as_ordinary_text(each) for each in gold.sentences()], whole_lines=True)
    probabilities[gold.roots] = np.stack([result.probabilities for result in results])
    figures = rntn.accuracies(gold, probabilities)
    print("ordinary text:", {name: round(figures[name], 2) for name in figures if "root" in name})


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--out", type=Path, default=Path("outputs/bundled"))
    command.add_argument("--scores-only", action="store_true", help="score what is bundled now")
    options = command.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("rntn").setLevel(logging.INFO)
    if not options.scores_only:
        rebuild(options.out)
    print_scores()
