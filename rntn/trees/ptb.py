"""Penn Treebank brackets, read and written without recursion: `(3 (2 a) (3 treat))`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from rntn.errors import InputError
from rntn.storage import reading
from rntn.trees.tree import MAX_CLASSES, MAX_WORDS, Tree, pack
from rntn.trees.trees import UNLABELLED, Trees

# ASCII, so that U+00A0 stays inside a word. The groups: the label and word of a whole labelled
# leaf; an opening bracket with the label that touches it; a closing bracket or a bare atom.
_TOKEN = re.compile(r"\((\d) ([^\s()]+)\)|(\([^\s()]*)|(\)|[^\s()]+)", re.ASCII)
_INTEGER = re.compile(r"[+-]?\d{1,9}", re.ASCII)
_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"} | dict.fromkeys(" \t\n\r\f\v", "\xa0"))


def read_trees(path: Path | str, classes: int = MAX_CLASSES) -> Trees:
    """The trees of a file, binarised, with labels below `classes`."""
    with reading(Path(path)) as file:
        return parse_trees(file, str(path), classes)


def parse_trees(
    lines: Iterable[str] | str, source: str = "<text>", classes: int = MAX_CLASSES
) -> Trees:
    """As `read_trees`, from text; `source` names it in errors."""
    return pack(scan_trees(lines, source, classes), source)


def scan_trees(
    lines: Iterable[str] | str, source: str, classes: int = MAX_CLASSES
) -> Iterator[Tree]:
    """Stream each tree's first line number, words, lengths and labels (see `Trees`).

    A unary chain becomes one node with its outermost label. A node with more than two children
    branches to the right, through new nodes that have no label.
    """
    words: list[str] = []
    lengths: list[int] = []
    labels: list[int] = []
    opened: list[tuple[str, list[int]]] = []  # an open node's label, and its children's lengths
    added: set[int] = set()
    first_line = 0
    known = {"": UNLABELLED}

    def fail(cause: str) -> InputError:
        return InputError(f"{source}:{first_line}: {cause}")

    def label_of(text: str) -> int:
        if not _INTEGER.fullmatch(text):
            raise fail(f"the label {text[:40]!r} is not a whole number; use -1 for no label")
        if not UNLABELLED <= int(text) < classes:
            raise fail(f"the label {text} is out of range: use 0 to {classes - 1}, or -1 for none")
        known[text] = int(text)
        return known[text]

    def add_leaf(word: str, label: int) -> None:
        words.append(word)
        lengths.append(1)
        labels.append(label)

    def close(label: str, children: list[int]) -> int:
        if not children:
            if not label or _INTEGER.fullmatch(label):
                raise fail(f"the node ({label}) has no word")
            add_leaf(label, UNLABELLED)
            return 1
        length = children.pop()
        while children:
            length += children.pop()
            lengths.append(length)
            labels.append(UNLABELLED)
            if children:
                added.add(len(labels) - 1)
        if (value := known[label] if label in known else label_of(label)) != UNLABELLED:
            labels[-1] = value
        return length

    spaced = ""  # a number after "( ": the label, unless the node ends with it
    for number, line in enumerate(lines.split("\n") if isinstance(lines, str) else lines, 1):
        for digit, word, opening, atom in _TOKEN.findall(line):
            if not opened:
                first_line = number
            if spaced:
                opened[-1] = ("", [1]) if atom == ")" else (spaced, [])
                if atom == ")":
                    add_leaf(spaced, UNLABELLED)
                spaced = ""
            if opening:
                opened.append((opening[1:], []))
                continue
            length = 1
            if word:
                add_leaf(word, known[digit] if digit in known else label_of(digit))
            elif not opened:
                found = "a closing bracket too many" if atom == ")" else f"{atom[:40]!r}"
                raise fail(f"{found} outside any tree; a tree looks like (3 (2 a) (3 treat))")
            elif atom == ")":
                length = close(*opened.pop())
            elif opened[-1] == ("", []) and _INTEGER.fullmatch(atom):
                spaced = atom
                continue
            else:
                add_leaf(atom, UNLABELLED)
            if opened:
                opened[-1][1].append(length)
            elif length <= MAX_WORDS:
                features = {"partial": [at in added for at in range(len(labels))]} if added else {}
                yield Tree(first_line, words, lengths, labels, features)
                words, lengths, labels, added = [], [], [], set()
        if len(words) > MAX_WORDS or len(opened) > 2 * MAX_WORDS:
            raise fail(f"this tree has an unclosed bracket, or over {MAX_WORDS:,} words")
    if opened:
        raise fail("this tree has an unclosed bracket")


def format_trees(trees: Trees) -> list[str]:
    """A line for each tree. Brackets inside words are escaped; no label is written as -1."""
    nodes = np.arange(len(trees.lengths))
    # In pre-order, a node opens after its ancestors and after all nodes to the left of it.
    opens_at = nodes - 2 * (trees.lengths - 1) + trees.depths
    names = np.array([f" ({label}" for label in range(-1, trees.labels.max() + 1)], object)
    pieces = np.empty(len(nodes), object)
    pieces[opens_at] = names[trees.labels + 1]
    leaves = nodes[trees.is_leaf]
    closings = np.diff(leaves, append=len(nodes)).tolist()
    pieces[opens_at[leaves]] += [
        f" {word.translate(_ESCAPES)}{')' * count}"
        for word, count in zip(trees.words, closings, strict=True)
    ]
    return ["".join(tree)[1:] for tree in np.split(pieces, trees.offsets[1:-1])]
