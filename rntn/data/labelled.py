"""A file of trees or a table, with its labels as the file spells them."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rntn.data.tables import read_table
from rntn.errors import InputError
from rntn.text.columns import Columns
from rntn.text.forms import form_of
from rntn.text.labels import Key, label_key
from rntn.text.tables import Record
from rntn.trees.ptb import read_trees
from rntn.trees.tree import MAX_CLASSES
from rntn.trees.trees import UNLABELLED, Trees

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
    """Whether the trees came with real-valued targets, and no classes."""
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

    def read(classes: int | Sequence[str]) -> Trees:
        setting = "--encoding" if how.flags else "data.encoding"
        return read_trees(path, classes, how.encoding, scores=scores, setting=setting)

    def place(label: str) -> str:
        try:
            read(int(label))  # Only the reader knows the lines, and it names one in its error.
        except InputError as error:
            return str(error).partition(": the label")[0]
        return str(path)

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
    return of_trees(trees, str(path), place)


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
