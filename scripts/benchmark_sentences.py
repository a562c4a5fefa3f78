"""Train from a CSV of SST's sentences and root labels alone, against bigram naive Bayes.

python scripts/benchmark_sentences.py [--seeds 0,1,2] [--out DIR]
"""

import argparse
import csv
from pathlib import Path

import numpy as np
from bundling.scores import as_ordinary_text

import rntn
from rntn.evaluation.baselines import Baseline, fit_baseline

FIGURES = ("fine_root", "binary_root")


def main(seeds: str, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    data = ["data=files"]
    for split, trees in rntn.read_sst().items():
        rows = zip(map(as_ordinary_text, trees.sentences()), trees.labels[trees.roots], strict=True)
        with (out / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *rows])
        data.append(f"data.{split}={file.name}")

    dataset = rntn.load_dataset(*data)
    assert dataset.test is not None
    fitted = fit_baseline(Baseline(ngrams=2), dataset.splits, dataset.class_names)
    bayes = rntn.accuracies(dataset.test, fitted.probabilities["test"])
    runs = rntn.sweep(*data, "experiment=sentences", f"seed={seeds}", f"out={out}")
    for figure in FIGURES:
        scores = np.array([run.metrics["test"][figure] for run in runs])
        print(
            f"{figure}: bigram naive Bayes {bayes[figure]:.1f}; experiment=sentences "
            f"{scores.mean():.1f} ± {scores.std(ddof=len(runs) > 1):.1f} {scores.round(1)}"
        )


if __name__ == "__main__":
    command = argparse.ArgumentParser(description=__doc__)
    command.add_argument("--seeds", default="0,1,2")
    command.add_argument("--out", type=Path, default=Path("outputs/sentences"))
    main(**vars(command.parse_args()))
