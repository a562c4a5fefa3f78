"""`rntn vectors`."""

import argparse
import io
import logging
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from rntn.embeddings import phrases
from rntn.embeddings.files import Format, format_of, write_vectors
from rntn.embeddings.retrofit import read_lexicon, retrofit
from rntn.embeddings.vectors import Analogy, WordVectors
from rntn.errors import InputError
from rntn.evaluation import word_vectors
from rntn.evaluation.word_vectors_plot import Projection, plot_vectors
from rntn.runs.embedding import named_vectors, vector_file
from rntn.storage import printable
from rntn.text.columns import column
from rntn.text.corpus import read_corpus
from rntn.text.tokenizers import Tokenizer

log = logging.getLogger(__name__)

Options = argparse.Namespace


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser("rntn vectors", description="Work with word vectors.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Callable[[Options], None], vectors: bool = True) -> Callable[..., object]:
        name, summary = run.__name__.strip("_"), run.__doc__
        each = commands.add_parser(name, help=summary, description=summary)
        each.set_defaults(run=run)
        if vectors:
            each.add_argument("vectors", help="a vector file, rntn embed's folder, or bundled")
            each.add_argument("--first", type=_positive, metavar="N", help="read only N words")
        return each.add_argument

    add = command(_neighbors)
    add("words", nargs="*", help="by default, those on standard input")
    add("-n", "--count", type=_positive, default=10, help="how many (default: %(default)s)")
    add = command(_analogy)
    add("words", nargs="*", metavar="A B C", help="by default, three a line on standard input")
    add("-n", "--count", type=_positive, default=5, help="how many (default: %(default)s)")
    add("--method", choices=get_args(Analogy), default="3cosadd", type=str.lower)
    add = command(_evaluate)
    add("sets", nargs="+", type=Path, help="files of word pairs with scores, or of analogies")
    add("--method", choices=get_args(Analogy), default="3cosadd", type=str.lower)
    add(
        "--vocabulary",
        type=_positive,
        default=word_vectors.ANALOGY_VOCABULARY,
        metavar="N",
        help="analogies use the first N words (default: %(default)s)",
    )
    add = command(_retrofit)
    add("lexicon", help="wordnet, ppdb, framenet or a file")
    add("out", type=Path, help="the vector file to write")
    add("--sweeps", type=_positive, default=10, help="(default: %(default)s)")
    add = command(_convert)
    add("out", type=Path, help=".txt or .vec is word2vec text, .bin is binary, .glove is GloVe")
    add("--format", choices=get_args(Format), help="whatever the name says")
    add = command(_plot)
    add("out", type=Path, help="a .png, .svg or .pdf file")
    add("words", nargs="*", help="by default, the file's first words")
    add("-n", "--count", type=_positive, default=300, help="how many of those (%(default)s)")
    add("--method", choices=get_args(Projection), default="tsne", type=str.lower)
    add("--seed", type=int, default=0)
    add = command(_phrases, vectors=False)
    add("corpus", nargs="?", type=Path, help="text, a table or a folder; by default stdin")
    add("--encoding", default="utf-8", help="the corpus's (default: %(default)s)")
    add("--text-column", type=column, default="text", help="in a table: a name, or a position")
    add("--tokenizer", choices=get_args(Tokenizer), default="treebank")
    add("--threshold", type=float, default=phrases.THRESHOLD, help="(default: %(default)s)")
    add("-n", "--count", type=_positive, help="only the best")

    if arguments and (chosen := commands.choices.get(arguments[0])):
        options = chosen.parse_intermixed_args(arguments[1:])
    else:
        options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Words may be in any script, whatever the locale.
    options.run(options)


def _neighbors(options: Options) -> None:
    """the words nearest to a word, by cosine"""
    vectors = _read(options)
    for word in options.words or sys.stdin.read().split():
        for neighbor, cosine in vectors.neighbors(word, options.count):
            _print_row(word, neighbor, f"{cosine:.4f}")


def _analogy(options: Options) -> None:
    """A is to B as C is to what?"""
    vectors = _read(options)
    for words in [options.words] if options.words else filter(None, map(str.split, sys.stdin)):
        if len(words) != 3:
            raise InputError(f"an analogy takes three words, as in 'man king woman', not {words}")
        a, b, c = words
        for answer, score in vectors.analogy(a, b, c, options.count, options.method):
            _print_row(f"{a} {b} {c}", answer, f"{score:.4f}")


def _evaluate(options: Options) -> None:
    """similarity and analogy scores, with coverage"""
    vectors, lines = _read(options), ["set\tmeasure\tscore\tcovered"]
    for path in options.sets:
        if word_vectors.holds_pairs(path):
            score = word_vectors.similarity_score(vectors, word_vectors.read_pairs(path))
            result = f"spearman\t{score.value:.4f}"
        else:
            questions = word_vectors.read_questions(path)
            score = word_vectors.analogy_score(
                vectors, questions, options.method, options.vocabulary
            )
            result = f"{options.method} %\t{score.value:.2f}"
        lines.append(f"{printable(path.name)}\t{result}\t{score.covered}/{score.total}")
    print(*lines, sep="\n")


def _retrofit(options: Options) -> None:
    """draw vectors towards their neighbours in a lexicon"""
    format, lexicon = format_of(options.out), read_lexicon(options.lexicon)
    _write(retrofit(_read(options), lexicon, options.sweeps), options, format)


def _convert(options: Options) -> None:
    """write the same vectors in another format"""
    format = options.format or format_of(options.out)
    _write(_read(options), options, format)


def _plot(options: Options) -> None:
    """a t-SNE or PCA map of some words"""
    options.first = options.first or (None if options.words else options.count)
    vectors = _read(options)
    words = options.words or vectors.words[: options.count]
    plot_vectors(vectors, words, options.out, options.method, options.seed)


def _phrases(options: Options) -> None:
    """pairs such as "las vegas", with their counts and scores"""
    path = options.corpus or Path("/dev/stdin")
    corpus = read_corpus(
        path, options.tokenizer, options.encoding, options.text_column, prefix="--"
    )
    found = phrases.find_phrases(corpus, options.threshold)
    if not found:
        log.info("no pair scores over %g; try a lower --threshold", options.threshold)
    for first, second, occurrences, score in found[: options.count]:
        _print_row(f"{first} {second}", str(occurrences), f"{score:.1f}")


def _print_row(*cells: str) -> None:
    print(*map(printable, cells), sep="\t")


def _read(options: Options) -> WordVectors:
    return named_vectors(options.vectors, options.first)


def _write(vectors: WordVectors, options: Options, format: Format) -> None:
    inputs = [vector_file(options.vectors), Path(getattr(options, "lexicon", ""))]
    if options.out.resolve() in [path.resolve() for path in inputs]:
        raise InputError(f"{options.out} is an input; give the output another name")
    write_vectors(vectors, options.out, format)
    log.info("wrote %d vectors to %s", len(vectors), options.out)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)
