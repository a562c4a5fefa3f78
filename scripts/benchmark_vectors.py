"""Word vectors against gensim, scikit-learn and Stanford's GloVe, from text to saved vectors.

    python scripts/benchmark_vectors.py CORPUS --methods sgns cbow glove --glove BINARIES --sets ...

Every program gets the same tokens, settings and number of threads. Ours starts with an empty cache,
so its time includes start-up, tokenising and compiling.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np

import rntn
from rntn.evaluation.word_vectors import holds_pairs
from rntn.runs.provenance import processor
from rntn.text.corpus import blocks

METHODS = ("sgns", "cbow", "sg-hs", "cbow-hs", "glove", "lsa", "lsa-ppmi")
LSA_PEERS = Path(__file__).resolve().parent / "peers" / "lsa.py"
GENSIM = """
import json, sys
from gensim.models import Word2Vec
Word2Vec(corpus_file=sys.argv[1], **json.loads(sys.argv[3])).wv.save_word2vec_format(sys.argv[2])
"""


@dataclass
class Program:
    """One side of a comparison: the processes that it ran, added up."""

    name: str
    folder: Path
    seconds: float = 0
    peak_bytes: int = 0
    log: str = ""
    blas_threads: int = 1
    """In word2vec, threads inside BLAS would only compete with gensim's own."""

    def run(self, *command: Any, stdin: IO[bytes] | None = None, stdout: str = "stdout") -> None:
        self.folder.mkdir(exist_ok=True)
        env = os.environ | {"RNTN_CACHE": str(self.folder / "cache")}
        env["OPENBLAS_NUM_THREADS"] = str(self.blas_threads)
        with (self.folder / stdout).open("wb") as out, (self.folder / "log").open("wb") as log:
            began = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, command)),
                stdin=stdin,
                stdout=out,
                stderr=log,
                cwd=self.folder,
                env=env,
            )
            _, status, usage = os.wait4(child.pid, 0)
            self.seconds += time.perf_counter() - began
        self.peak_bytes = max(
            self.peak_bytes, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        )
        self.log += (self.folder / "log").read_text(errors="replace")
        if status:
            sys.exit(f"{self.name} failed:\n{self.log[-2000:]}")


def ours(method: str, corpus: Path, folder: Path, options: argparse.Namespace) -> Program:
    settings = {"corpus": corpus, "tokenizer": "whitespace", "min_count": 5, "dim": options.dim}
    settings |= {"seed": options.seed, "workers": options.threads}
    if method == "glove":
        name = method
        settings |= {"window": 10, "x_max": 10, "epochs": options.passes}
    elif method.startswith("lsa"):
        name = "lsa"
        settings |= {"context": "documents", "weighting": "tfidf"} if method == "lsa" else {}
    else:
        name = "cbow" if method.startswith("cbow") else "sgns"
        settings |= {"window": 5, "negatives": 5, "subsample": 1e-3, "epochs": options.epochs}
        settings |= {"objective": "hierarchical" if method.endswith("hs") else "negative"}
    program = Program("rntn", folder, blas_threads=options.threads if name == "lsa" else 1)
    overrides = [f"embedding.{key}={value}" for key, value in settings.items()]
    program.run(sys.executable, "-m", "rntn", "embed", f"embedding={name}", *overrides, "out=.")
    return program


def gensim(method: str, corpus: Path, folder: Path, options: argparse.Namespace) -> Program:
    hs = method.endswith("hs")
    settings = {"sg": int(method.startswith("sg")), "hs": int(hs), "negative": 0 if hs else 5}
    settings |= {"vector_size": options.dim, "window": 5, "min_count": 5, "epochs": options.epochs}
    settings |= {"workers": options.threads, "seed": options.seed}
    program = Program("gensim", folder)
    program.run(sys.executable, "-c", GENSIM, corpus, "vectors.txt", json.dumps(settings))
    return program


def lsa_peer(
    name: str, method: str, corpus: Path, folder: Path, options: argparse.Namespace
) -> Program:
    program = Program(name, folder, blas_threads=options.threads)
    program.run(sys.executable, LSA_PEERS, name, method, corpus, options.dim, options.seed)
    return program


def stanford(method: str, corpus: Path, folder: Path, options: argparse.Namespace) -> Program:
    program, seed = Program("Stanford", folder), options.seed + 1  # It takes 0 to mean the clock.
    steps = [
        ("vocab_count -min-count 5", corpus, "vocab"),
        ("cooccur -memory 4 -vocab-file vocab -window-size 10", corpus, "cells"),
        (f"shuffle -memory 4 -seed {seed}", folder / "cells", "shuffled"),
        (
            "glove -input-file shuffled -vocab-file vocab -save-file vectors -binary 0 -x-max 10 "
            f"-iter {options.passes} -vector-size {options.dim} -threads {options.threads} "
            f"-seed {seed}",
            corpus,
            "stdout",
        ),
    ]
    for command, source, target in steps:
        name, *arguments = command.split()
        with source.open("rb") as stdin:
            program.run(options.glove.resolve() / name, *arguments, stdin=stdin, stdout=target)
    program.log += f"\n{(folder / 'cells').stat().st_size // 16:,} cells"
    return program


def peers(method: str) -> list[Callable[..., Program]]:
    if method.startswith("lsa"):
        return [partial(lsa_peer, name) for name in ("gensim", "scikit-learn")]
    return [stanford if method == "glove" else gensim]


def write_tokens(source: Path, tokenizer: Any, path: Path) -> int:
    """Plain text with spaces between tokens, which all the programs read alike."""
    corpus = rntn.read_corpus(source, tokenizer)
    words = np.array([f"{word} ".encode() for word in corpus.words] + [b"\n"], object)
    with path.open("wb") as file:
        file.writelines(b"".join(words[block]) for block in blocks(corpus.ids))
    return int(corpus.counts.sum())


def scores(program: Program, sets: list[Path]) -> list[str]:
    vectors = rntn.read_vectors(program.folder / "vectors.txt")
    return [
        f"{rntn.similarity_score(vectors, rntn.read_pairs(path)).value:.3f}"
        if holds_pairs(path)
        else f"{rntn.analogy_score(vectors, rntn.read_questions(path)).value:.1f}"
        for path in sets
    ]


def notes(method: str, program: Program) -> str:
    if method.startswith("lsa"):
        # The columns of U·√S give S back. An inexact decomposition falls short of the true sum.
        matrix = rntn.read_vectors(program.folder / "vectors.txt").matrix
        values = np.square(matrix, dtype=float).sum(0)
        return f"sum of squared singular values {np.square(values).sum():,.0f}"
    if method != "glove":
        return ""
    cells = re.findall(r"([\d,]+) cells", program.log)[-1]
    cost = float(re.findall(r"(?:cost:|loss) ([\d.e-]+)", program.log)[-1])
    return f"{cells} cells, final cost {cost:.4f}"


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("corpus", type=Path)
    add("--methods", nargs="+", choices=METHODS, default=["sgns", "cbow"])
    add("--glove", type=Path, metavar="DIR", help="the folder of Stanford's binaries")
    add("--sets", nargs="*", type=Path, default=[], help="similarity and analogy sets")
    add("--retrofit", nargs="*", default=[], metavar="LEXICON", help="also score ours after these")
    add("--tokenizer", default="whitespace", help="applied once, before any timing")
    add("--no-peers", action="store_true", help="run only ours")
    add("--dim", type=int, default=100)
    add("--epochs", type=int, default=3, help="for word2vec")
    add("--passes", type=int, default=15, help="for GloVe")
    add("--threads", type=int, default=2)
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    if "glove" in options.methods and not (options.glove or options.no_peers):
        parser.error("the method glove needs --glove")

    with tempfile.TemporaryDirectory() as scratch:
        corpus = Path(scratch, "corpus.txt")
        tokens = write_tokens(options.corpus, options.tokenizer, corpus)
        print(f"{options.corpus.name}: {tokens:,} tokens, d={options.dim}; {processor()}\n")
        row(
            "method",
            "program",
            "seconds",
            "speed-up",
            "peak GB",
            *(p.stem for p in options.sets),
            "",
        )
        row(*["---"] * (6 + len(options.sets)))
        for method in options.methods:
            sides = [*([] if options.no_peers else peers(method)), ours]
            programs = [
                side(method, corpus, Path(scratch, str(at)), options)
                for at, side in enumerate(sides)
            ]
            fastest_peer = min(program.seconds for program in programs[:-1] or programs)
            for program in programs:
                ratio = fastest_peer / program.seconds
                figures = (
                    f"{program.seconds:.1f}",
                    f"{ratio:.1f}",
                    f"{program.peak_bytes / 1e9:.2f}",
                )
                row(
                    method,
                    program.name,
                    *figures,
                    *scores(program, options.sets),
                    notes(method, program),
                )
            for lexicon in options.retrofit:
                program = Program(f"+ {lexicon}", Path(scratch, "retrofitted"))
                lexicon = Path(lexicon).resolve() if Path(lexicon).exists() else lexicon
                command = "vectors", "retrofit", programs[-1].folder, lexicon, "vectors.txt"
                program.run(sys.executable, "-m", "rntn", *command)
                row(
                    method,
                    program.name,
                    f"{program.seconds:.1f}",
                    "",
                    "",
                    *scores(program, options.sets),
                    "",
                )
            for program in programs:
                shutil.rmtree(program.folder)


if __name__ == "__main__":
    main()
