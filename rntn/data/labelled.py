"""A file of trees or a table, with its labels as the file spells them."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from rntn.data.spelt import Speller
from rntn.data.tables import read_table
from rntn.errors import InputError
from rntn.text.columns import Columns
from rntn.text.forms import form_of
from rntn.text.labels import Key, label_key
from rntn.text.tables import Record
from rntn.trees.ptb import read_trees, scan_file
from rntn.trees.tree import MAX_CLASSES, pack
from rntn.trees.trees import UNLABELLED, Trees

_TREES_TO_LOOK_AT = 100
_NEUTRAL_WORDS = {"a", "an", "the", "and", "of", "to", "is", "it", "in", "this", ".", ","}


@dataclass(frozen=True)
class Reading:
    """How to read a file. With `flags`, errors advise `--text-column`, not `data.text_column`."""

    text_column: Columns = "text"
    label_column: Columns = "label"
    encoding: str = "utf-8"
    parser: Path | str | None = None
    flags: bool = False


@dataclass(frozen=True, eq=False)
class Labelled:
    source: str
    counts: dict[str, int]
    """Each distinct label, and how often it occurs. Several label columns make a JSON list."""
    trees: Callable[[], Trees]
    """Gives the trees, whose labels index `counts`. A table is parsed only now."""
    place: Callable[[str], str]
    """The file and line of a label, for messages."""
    indexed: bool = False
    """Whether a label is a class's index, as it is in trees."""
    neutral: int | None = None
    """In trees with labelled words, the usual label of words such as "the"."""
    has_scores: bool = False
    """Whether the trees came with real-valued scores, and no classes."""
    rows: Sequence[Record] = ()
    """The rows of a table."""


def read_labelled(
    path: Path,
    how: Reading,
    class_names: Sequence[str] = (),
    scores: bool = False,
    needs_label: bool = True,
) -> Labelled:
    """Trees may have `class_names` as their labels and, with `scores`, any numbers."""
    form = form_of(path, how.encoding, how.text_column)
    if form == "table" or (form == "text" and how.label_column != "label"):
        return _table(path, how, needs_label)
    setting = "--encoding" if how.flags else "data.encoding"
    if form == "parents":
        return _of_parents(read_trees(path, 5, how.encoding, scores=scores, setting=setting), path)
    if spelt := _as_spelt(path, how.encoding, setting, class_names, form == "conllu"):
        return spelt

    def read(classes: int | Sequence[str]) -> Trees:
        return read_trees(path, classes, how.encoding, scores=scores, setting=setting)

    try:
        trees = read(class_names or MAX_CLASSES)
    except InputError as error:
        if form == "text" and "outside any tree" in str(error):
            setting = "--text-column" if how.flags else "data.text_column"
            raise InputError(f"{error}. If this is a table, name its {setting}") from error
        if "is not a number" in str(error) and not (class_names or scores):
            raise InputError(f"{error}, or list the names in data.class_names") from error
        if not class_names or "out of range" not in str(error):
            raise
        trees = read(MAX_CLASSES)  # The file may have a finer scheme.
    return of_trees(trees, str(path), lambda label: _place(path, lambda: read(int(label))))


def _place(path: Path, refuse_label: Callable[[], Trees]) -> str:
    """Only a file's reader knows the lines, and it names one when it refuses a label."""
    try:
        refuse_label()
    except InputError as error:
        return str(error).partition(": the label")[0]
    return str(path)


def _of_parents(trees: Trees, path: Path) -> Labelled:
    """Parent pointers that have classes have five, whichever of them occur."""
    if (trees.labels == UNLABELLED).all():
        return of_trees(trees, str(path))
    counts = {str(label): int((trees.labels == label).sum()) for label in range(5)}
    return Labelled(str(path), counts, lambda: trees, lambda _: str(path), indexed=True, neutral=2)


def _as_spelt(
    path: Path, encoding: str, setting: str, class_names: Sequence[str], is_conllu: bool
) -> Labelled | None:
    """Trees whose labels are names, and CoNLL-U with labels on whole sentences alone."""

    def read(speller: Speller, limit: int | None = None) -> Trees:
        return pack(islice(scan_file(path, speller, encoding, setting), limit), str(path))

    def place(label: str) -> str:
        return _place(path, lambda: read(Speller(class_names, refused=label)))

    if not is_conllu:
        try:
            read(first := Speller(class_names), _TREES_TO_LOOK_AT)
        except InputError:
            return None  # The usual reading has better advice.
        if not first.has_only_names:
            return None
    trees = read(speller := Speller(class_names))
    used = trees.labels[trees.labels != UNLABELLED]
    on_sentences = is_conllu and len(used) == (trees.labels[trees.roots] != UNLABELLED).sum()
    if not (on_sentences or speller.has_only_names):
        return None
    if speller.has_only_names and "-1" in speller.spellings:
        is_none = trees.labels == speller.spellings.index("-1")
        trees = trees.with_labels(np.where(is_none, UNLABELLED, trees.labels))
    file = of_trees(trees, str(path))
    counts = {speller.spellings[int(at)]: count for at, count in file.counts.items()}
    return Labelled(file.source, counts, file.trees, place, has_scores=speller.has_fractions)


def of_trees(trees: Trees, source: str, place: Callable[[str], str] | None = None) -> Labelled:
    labelled = trees.labels != UNLABELLED
    used, counts = np.unique(trees.labels[labelled], return_counts=True)
    numbered = trees.with_labels(np.where(labelled, used.searchsorted(trees.labels), UNLABELLED))
    neutral = None
    if (labelled & trees.is_leaf & (trees.depths > 0)).any():
        leaves = trees.labels[trees.is_leaf]
        plain = leaves[[word.lower() in _NEUTRAL_WORDS for word in trees.words]]
        label, count = Counter((plain if len(plain) else leaves).tolist()).most_common(1)[0]
        neutral = label if 2 * count > (len(plain) or len(leaves)) else None
    spelt = dict(zip(map(str, used), counts.tolist(), strict=True))
    place, has_scores = place or (lambda _: source), not spelt and trees.targets is not None
    return Labelled(source, spelt, lambda: numbered, place, True, neutral, has_scores)


def _table(path: Path, how: Reading, needs_label: bool) -> Labelled:
    rows = read_table(
        path,
        how.text_column,
        how.label_column,
        how.encoding,
        needs_label=needs_label,
        flags=how.flags,
    )
    spelt = [json.dumps(row.labels) if len(row.labels) > 1 else row.label for row in rows]
    spellings = Counter(filter(None, spelt))
    commonest: dict[Key, str] = {}
    for label, _ in spellings.most_common():
        commonest.setdefault(label_key(label), label)
    same = {label: commonest[label_key(label)] for label in spellings}
    labels = [same.get(label, "") for label in spelt]
    counts = Counter(filter(None, labels))

    def trees() -> Trees:
        from rntn.data.table_trees import table_trees

        index = {label: at for at, label in enumerate(counts)}
        return table_trees(rows, [index.get(x, UNLABELLED) for x in labels], path, how.parser)

    def place(label: str) -> str:
        return f"{path}:{rows[labels.index(label)].line}"

    return Labelled(str(path), counts, trees, place, rows=rows)
