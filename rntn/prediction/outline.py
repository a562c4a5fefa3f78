"""What the terminal and the page both draw: the nodes of a prediction's tree as it was given."""

from functools import lru_cache
from typing import NamedTuple

from rntn.prediction.result import LabelledTree
from rntn.storage import printable
from rntn.text.normal import unescaped

_QUOTES = {"``": "“", "''": "”", "`": "‘"}


class Node(NamedTuple):
    children: list[int]
    word: int
    """The place in the text of the node's own word: a leaf's, or a dependency head's. Else -1."""
    phrase: str
    syntax: str
    """Its category and its relation, if it has them."""
    unknown: bool
    outputs: list[float]
    """Its probabilities, or its score. In a pair only the root has any."""
    label: int


def outline(result: LabelledTree, most_words: int) -> tuple[list[str], dict[int, Node]]:
    """The words and the nodes, with all text safe to print. Children come before their parents.

    A phrase of over `most_words` words has its middle left out.
    """
    tree = result.tree
    words = list(map(shown, tree.sentences()[0]))
    places = {node: place for place, node in enumerate(tree.word_nodes.tolist())}
    arrays = result.outputs, tree.labels, result.unknown, tree.starts, tree.lengths
    outputs, labels, unknown, starts, lengths = (array.tolist() for array in arrays)
    syntax = (tree.feature("category") + " " + tree.feature("relation")).tolist()
    root, is_pair, half = len(labels) - 1, tree.has_pairs, most_words // 2
    nodes: dict[int, Node] = {}
    for at, children in tree.branches().items():
        if is_pair and at == root:
            phrase = [" | ".join(nodes[child].phrase for child in children)]
        elif "position" in tree.features:
            phrase = list(map(shown, tree.phrase(at)))
        else:
            phrase = words[starts[at] : starts[at] + lengths[at]]
        if len(phrase) > most_words:
            phrase[half:-half] = ["…"]
        nodes[at] = Node(
            children,
            places.get(at, -1),
            " ".join(phrase),
            "" if syntax[at] == " " else printable(syntax[at].strip()),
            unknown[at],
            [] if is_pair and at != root else outputs[at],
            labels[at],
        )
    return words, nodes


@lru_cache(2**14)
def shown(word: str) -> str:
    """A word as people write it, not as a treebank does, and safe to print."""
    return printable(_QUOTES.get(word) or unescaped(word))


def shown_text(result: LabelledTree) -> str:
    """A prediction's text, safe to print. A bar divides the sentences of a pair."""
    texts = result.text.split("\t") if result.tree.has_pairs else [result.text]
    return " | ".join(" ".join(map(shown, text.split(" "))) for text in texts)
