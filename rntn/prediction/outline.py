"""What the terminal and the page both draw: the nodes of a prediction's tree as it was given."""

from functools import lru_cache
from itertools import accumulate, count
from typing import NamedTuple

from rntn.prediction.result import LabelledTree
from rntn.storage import printable
from rntn.text.normal import unescaped

_QUOTES = {"``": "“", "''": "”", "`": "‘"}


class Outline(NamedTuple):
    """All its text is safe to print. Its keys are nodes, and children come before their parents."""

    words: list[str]
    children: dict[int, list[int]]
    phrases: dict[int, str]
    places: dict[int, int]
    """For a leaf or a dependency head, the place of its own word in the text."""
    syntax: dict[int, str]
    """For a node that has them, its category and its relation."""
    unknown: list[bool]
    first_scored: int
    """The nodes from this one on have a prediction. In a pair, only the root does."""


def outline(result: LabelledTree, most_words: int) -> Outline:
    """A phrase of over `most_words` words has its middle left out."""
    tree, half = result.tree, most_words // 2
    lengths, children = tree.lengths.tolist(), tree.branches()
    stops = list(accumulate([int(length == 1) for length in lengths]))
    words = leaves = list(map(shown, tree.words))
    if "head" in tree.features:
        own_nodes = tree.word_nodes.tolist()
    else:
        own_nodes = [at for at, length in enumerate(lengths) if length == 1]
    if is_reordered := "position" in tree.features:
        words = list(map(shown, tree.sentences()[0]))

    phrases = {}
    for at in children:
        length, stop = lengths[at], stops[at]
        if length == 1:
            phrases[at] = leaves[stop - 1]
            continue
        phrase = list(map(shown, tree.phrase(at))) if is_reordered else leaves[stop - length : stop]
        if length > most_words:
            phrase[half:-half] = ["…"]
        phrases[at] = " ".join(phrase)
    if root := tree.has_pairs * (len(lengths) - 1):
        phrases[root] = " | ".join(phrases[child] for child in children[root])

    syntax = {}
    if "category" in tree.features or "relation" in tree.features:
        both = (tree.feature("category") + " " + tree.feature("relation")).tolist()
        syntax = {at: printable(both[at].strip()) for at in children if both[at] != " "}
    places = dict(zip(own_nodes, count()))
    return Outline(words, children, phrases, places, syntax, result.unknown.tolist(), root)


@lru_cache(2**14)
def shown(word: str) -> str:
    """A word as people write it, not as a treebank does, and safe to print."""
    return printable(_QUOTES.get(word) or unescaped(word))


def shown_text(result: LabelledTree) -> str:
    """A prediction's text, safe to print. A bar divides the sentences of a pair."""
    texts = result.text.split("\t") if result.tree.has_pairs else [result.text]
    return " | ".join(" ".join(map(shown, text.split(" "))) for text in texts)
