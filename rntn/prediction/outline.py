"""What the terminal and the page both draw: the nodes of a prediction's tree as it was given."""

from collections.abc import Sequence
from typing import NamedTuple

from rntn.prediction.result import Prediction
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


def outline(result: Prediction, most_words: int) -> tuple[list[str], dict[int, Node]]:
    """The words and the nodes, with all text safe to print. Children come before their parents.

    A phrase of over `most_words` words has its middle left out.
    """
    tree = result.tree
    words = list(tree.sentences()[0])
    as_shown = {word: shown(word) for word in words}
    places = {node: place for place, node in enumerate(tree.word_nodes.tolist())}
    outputs, labels, unknown = (x.tolist() for x in (result.outputs, tree.labels, result.unknown))
    syntax = list(zip(tree.feature("category"), tree.feature("relation"), strict=True))
    root, is_pair = len(labels) - 1, tree.has_pairs
    nodes: dict[int, Node] = {}
    for node, children in tree.branches().items():
        if is_pair and node == root:
            phrase = " | ".join(nodes[child].phrase for child in children)
        else:
            phrase = " ".join(as_shown.get(x, x) for x in _abridged(tree.phrase(node), most_words))
        nodes[node] = Node(
            children,
            places.get(node, -1),
            phrase,
            printable(" ".join(filter(None, syntax[node]))),
            unknown[node],
            [] if is_pair and node != root else outputs[node],
            labels[node],
        )
    return [as_shown[word] for word in words], nodes


def shown(word: str) -> str:
    """A word as people write it, not as a treebank does, and safe to print."""
    return printable(_QUOTES.get(word) or unescaped(word))


def shown_text(result: Prediction) -> str:
    """A prediction's text, safe to print. A bar divides the sentences of a pair."""
    texts = result.text.split("\t") if result.tree.has_pairs else [result.text]
    return " | ".join(" ".join(map(shown, text.split(" "))) for text in texts)


def _abridged(words: Sequence[str], most: int) -> Sequence[str]:
    return words if len(words) <= most else [*words[: most // 2], "…", *words[-(most // 2) :]]
