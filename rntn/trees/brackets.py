"""Penn Treebank brackets, read without recursion: `(3 (2 a) (3 treat))`."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any

from rntn.errors import InputError
from rntn.trees.dependency import lower
from rntn.trees.labels import PAIR, LabelReader, Tag, is_number, word_columns
from rntn.trees.tree import MAX_WORDS, Tree
from rntn.trees.trees import FEATURES, UNLABELLED

# ASCII, so that U+00A0 stays inside a word. The groups: the label and word of a whole labelled
# leaf; an opening bracket with the label that touches it; a closing bracket or a bare atom.
_TOKEN = re.compile(r"\((\d) ([^\s()]+)\)|(\([^\s()]*)|(\)|[^\s()]+)", re.ASCII)
_WRAPPERS = ("ROOT", "TOP", "S1")
_TRACE = "-NONE-"


def scan_brackets(lines: Iterable[str], source: str, reader: LabelReader) -> Iterator[Tree]:
    """Stream the trees. Traces are dropped, with the nodes that they leave empty.

    A unary chain becomes one node with its outermost label and category. A node with more than two
    children branches to the right, through partial nodes.
    """
    builder = _Builder(reader)
    opened = builder.opened
    first_line = 0
    spaced = ""  # An atom after "( " is the label, unless the node ends with it.

    def trees() -> Iterator[Tree]:
        nonlocal first_line, spaced
        for digit, word, opening, atom in _TOKEN.findall(line):
            if not opened:
                first_line = number
            if spaced:
                opened[-1] = ("", [builder.add_leaf(spaced)]) if atom == ")" else (spaced, [])
                spaced = ""
            if opening:
                opened.append((opening[1:], []))
                continue
            if word:
                length = builder.add_leaf(word, builder.tag(digit))
            elif not opened:
                found = "a closing bracket too many" if atom == ")" else f"{atom[:40]!r}"
                raise InputError(f"{found} outside any tree; a tree looks like (3 (2 a) (3 treat))")
            elif atom == ")":
                length = builder.close()
            elif opened[-1] == ("", []) and (is_number(atom) or not atom.islower()):
                spaced = atom
                continue
            else:
                length = builder.add_atom(atom)
            if opened:
                opened[-1][1].append(length)
            elif 0 < length <= MAX_WORDS:
                yield builder.finish(first_line)
        if len(builder.words) > MAX_WORDS or len(opened) > 2 * MAX_WORDS:
            raise InputError(f"this tree has an unclosed bracket, or over {MAX_WORDS:,} words")

    for number, line in enumerate(lines, 1):  # noqa: B007
        try:
            if opened or not line.startswith("#"):
                yield from trees()
        except InputError as error:
            raise InputError(f"{source}:{first_line}: {error}") from None
    if opened:
        raise InputError(f"{source}:{first_line}: this tree has an unclosed bracket")


class _Builder:
    """The tree that is being read. Adding a node gives its number of words."""

    def __init__(self, reader: LabelReader) -> None:
        self.tag = lru_cache(2**12)(reader.tag)
        self.opened: list[tuple[str, list[int]]] = []
        """Each open node's label, and the lengths of its children so far."""
        self._reset()

    def _reset(self) -> None:
        self.words: list[str] = []
        self.lengths: list[int] = []
        self.labels: list[int] = []
        self.features: dict[int, dict[str, Any]] = {}
        self.arcs: list[tuple[Tag, str, int]] = []
        """The words of an open dependency tree, each with its tag and its head."""

    def add_leaf(self, word: str, tag: Tag | None = None) -> int:
        self.words.append(word)
        self.lengths.append(1)
        self.labels.append(tag.label if tag else UNLABELLED)
        if tag and tag.features:
            self.features[len(self.labels) - 1] = dict(tag.features)
        return 1

    def add_atom(self, atom: str) -> int:
        tag = self.tag(self.opened[-1][0])
        if tag.features.get("category") == _TRACE:
            return 0
        if tag.word:
            head = self.tag(self.opened[-2][0]).word if len(self.opened) > 1 else 0
            self.arcs.append((tag, atom, head))
        return self.add_leaf(atom)

    def close(self) -> int:
        text, children = self.opened.pop()
        if not children:
            if not text or is_number(text):
                raise InputError(f"the node ({text}) has no word")
            return self.add_leaf(text)
        tag, lengths, labels = self.tag(text), self.lengths, self.labels
        if 0 in children and not (children := [each for each in children if each]):
            return 0
        count, length = len(children), children.pop()
        while children:
            length += children.pop()
            lengths.append(length)
            labels.append(UNLABELLED)
            if children:
                self.features[len(labels) - 1] = {"partial": True}
        if tag.label != UNLABELLED:
            labels[-1] = tag.label
        if tag.word:
            if not (self.opened and self.tag(self.opened[-1][0]).word):
                self._lower_arcs(length)
        elif tag.features:
            self._describe(dict(tag.features), count)
        return length

    def _describe(self, features: dict[str, Any], children: int) -> None:
        """Give the last node what its label says besides a class."""
        category = features.get("category")
        is_pair = category == PAIR and children == 2 and not self.opened
        if is_pair or (category in _WRAPPERS and children == 1):
            features |= {"pair": is_pair}
            del features["category"], features["relation"]
        self.features.setdefault(len(self.labels) - 1, {}).update(features)

    def _lower_arcs(self, length: int) -> None:
        """Replace the last `length` words, read as nested phrases, by their dependency tree."""
        arcs, self.arcs = sorted(self.arcs, key=lambda arc: arc[0].word), []
        if [tag.word for tag, _, _ in arcs] != list(range(1, length + 1)):
            raise InputError(f"each node needs one word, and its own word= from 1 to {length}")
        tags, words, heads = zip(*arcs, strict=True)
        tree = lower(0, lambda _, cause: InputError(cause), words, heads, **word_columns(tags))
        first = len(self.labels) - len(tree.labels)
        self.words[-length:], self.lengths[first:] = tree.words, tree.lengths
        self.labels[first:] = tree.labels
        for node, values in enumerate(zip(*tree.features.values(), strict=True), first):
            self.features[node] = dict(zip(tree.features, values, strict=True))

    def finish(self, line: int) -> Tree:
        columns: dict[str, list[Any]] = {}
        for node, features in sorted(self.features.items(), reverse=True):
            # The partial nodes of a wide node come just before it, and share its category.
            if features == {"partial": True}:
                features["category"] = self.features.get(node + 1, {}).get("category", "")
            for name, value in features.items():
                if name not in columns:
                    columns[name] = [FEATURES[name]] * len(self.labels)
                columns[name][node] = value
        tree = Tree(line, self.words, self.lengths, self.labels, columns)
        self._reset()
        return tree
