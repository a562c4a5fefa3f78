"""Reading trees in any form, and writing them as Penn Treebank brackets."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from rntn.storage import reading
from rntn.trees.brackets import scan_brackets
from rntn.trees.conll import has_content, scan_conllu
from rntn.trees.labels import LabelReader, written_tags
from rntn.trees.parents import parent_files, scan_parent_files
from rntn.trees.tree import MAX_CLASSES, MAX_WORDS, Tree, pack
from rntn.trees.trees import Trees

__all__ = ["MAX_CLASSES", "MAX_WORDS", "format_trees", "parse_trees", "read_trees"]

_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n\r\f\v", "\xa0"))


def read_trees(
    path: Path | str,
    classes: int | Sequence[str] = MAX_CLASSES,
    encoding: str = "utf-8",
    *,
    scores: bool = False,
    setting: str | None = "encoding",
) -> Trees:
    """The trees of a file of PTB brackets, CoNLL-U or parent pointers.

    Args:
        path: The file, which may be compressed. For parent pointers, also their folder.
        classes: The number of classes, or their names if the file has words as labels.
        encoding: The file's encoding.
        scores: Read whole numbers as real-valued targets. A file with a label such as `2.5` is
            always read so.
        setting: The name by which the user gives the encoding, for the message about a bad byte.

    Raises:
        InputError: With the file and the line, for a tree or a label that is not valid.

    >>> with open("trees.txt", "w") as file:
    ...     print("(1#ADJP (2#RB not) (3#JJ good))", file=file)
    >>> trees = rntn.read_trees("trees.txt")
    >>> trees.labels.tolist(), trees.features["category"].tolist()
    ([2, 3, 1], ['RB', 'JJ', 'ADJP'])
    """
    reader = LabelReader(classes, scores)
    return reader.finished(pack(scan_file(Path(path), reader, encoding, setting), str(path)))


def parse_trees(
    lines: Iterable[str] | str,
    source: str = "<text>",
    classes: int | Sequence[str] = MAX_CLASSES,
    *,
    scores: bool = False,
) -> Trees:
    """The trees of a text of PTB brackets or CoNLL-U.

    Args:
        lines: The text, or its lines.
        source: The text's name in errors.
        classes: As for `read_trees`.
        scores: As for `read_trees`.

    >>> rntn.parse_trees("(1 (2 not) (3 good))").labels.tolist()
    [2, 3, 1]
    """
    reader = LabelReader(classes, scores)
    lines = lines.split("\n") if isinstance(lines, str) else lines
    return reader.finished(pack(scan_trees(lines, source, reader), source))


def scan_file(
    path: Path, reader: LabelReader, encoding: str = "utf-8", setting: str | None = None
) -> Iterator[Tree]:
    """Stream the trees of a file in any form."""
    if parent_files(path):
        yield from scan_parent_files(path, reader, encoding, setting)
    else:
        with reading(path, encoding=encoding, setting=setting) as file:
            yield from scan_trees(file, str(path), reader)


def scan_trees(lines: Iterable[str], source: str, reader: LabelReader) -> Iterator[Tree]:
    """Stream the trees of a text. Only the lines up to the first tree's are read ahead."""
    # Files that were joined end to end have a byte-order mark where each one begins.
    rest, head = (line.removeprefix("\ufeff") for line in lines), []
    for line in rest:
        head.append(line)
        if has_content(line):
            break
    # Anything with CoNLL-U's columns goes to its reader, which says best what is wrong with it.
    first = head[-1].strip() if head else ""
    has_columns = first.count("\t") >= 7 and not first.startswith("(")
    scan = scan_conllu if has_columns or ".conll" in Path(source).suffix else scan_brackets
    yield from scan(chain(head, rest), source, reader)


def format_trees(trees: Trees) -> list[str]:
    """A line of brackets for each tree as it was given, which `parse_trees` reads back.

    No label is written as -1, and brackets inside words as `-LRB-` and `-RRB-`. A category follows
    its label, as in `3#NP`. A node of a dependency tree holds its own word and its dependents.

    Args:
        trees: Trees of any kind. Their scores are written if they have no classes.

    >>> rntn.format_trees(rntn.parse_trees("( (NP|3 (DT a) (JJ|3 real) (NN|4 treat)) )"))
    ['(3#NP (DT a) (3#JJ real) (4#NN treat))']
    >>> rntn.format_trees(rntn.dependency_trees([["it", "works"]], [[2, 0]], labels=[[2, 3]]))
    ['(3|word=2 (2|word=1 it) works)']
    """
    nodes, is_whole = np.arange(len(trees.lengths)), ~trees.feature("partial")
    # In pre-order, a node opens after its ancestors and after all nodes to the left of it.
    opens_at = nodes - 2 * (trees.lengths - 1) + trees.depths
    tags = written_tags(trees)
    openings = {tag: f" ({tag.translate(_ESCAPES)}" for tag in set(tags)}
    pieces = np.empty(len(nodes), object)
    pieces[opens_at] = [openings[tag] for tag in tags]
    pieces[opens_at[~is_whole]] = ""
    leaves = nodes[trees.is_leaf]
    closings = np.add.reduceat(is_whole, leaves, dtype=int).tolist()
    pieces[opens_at[leaves]] += np.array(
        [
            f" {word.translate(_ESCAPES)}{')' * count}"
            for word, count in zip(trees.words, closings, strict=True)
        ],
        object,
    )
    return ["".join(tree)[1:] for tree in np.split(pieces, trees.offsets[1:-1])]
