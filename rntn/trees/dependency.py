"""Dependency trees, stored as binary trees in which each head takes one dependent at a time."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from rntn.errors import InputError
from rntn.trees.tree import MAX_CLASSES, MAX_WORDS, Tree, pack
from rntn.trees.trees import FEATURES, UNLABELLED, Trees

Fail = Callable[[int, str], InputError]
"""Makes the error for a cause at a word, which is counted from 0."""


def dependency_trees(
    words: Sequence[Sequence[str]],
    heads: Sequence[Sequence[int]],
    relations: Sequence[Sequence[str]] | None = None,
    categories: Sequence[Sequence[str]] | None = None,
    labels: Sequence[Sequence[int]] | None = None,
) -> Trees:
    """Dependency trees from each sentence's words and heads, as a parser gives them.

    Args:
        words: A list of words for each sentence. The other arguments have the same shape.
        heads: Each word's head, counted from 1; 0 for the root.
        relations: Each word's relation to its head.
        categories: Each word's part of speech.
        labels: The class of the phrase that each word heads, or -1 for none. The root word's label
            is the sentence's.

    Raises:
        InputError: For a cycle, a second root or a head outside the sentence.

    >>> trees = rntn.dependency_trees([["a", "real", "treat"]], [[3, 3, 0]], labels=[[-1, 3, 4]])
    >>> trees.labels[trees.word_nodes].tolist()
    [-1, 3, 4]
    """
    given = {"heads": heads, "relations": relations, "categories": categories, "labels": labels}
    columns: dict[str, Any] = {name: each for name, each in given.items() if each is not None}
    for name, column in columns.items():
        if len(column) != len(words):
            raise InputError(f"{len(words)} sentences, but {len(column)} lists of {name}")

    def sentence(at: int) -> Tree:
        def fail(word: int, cause: str) -> InputError:
            return InputError(f"sentence {at + 1}, word {word + 1}: {cause}")

        if isinstance(words[at], str) or not all(isinstance(w, str) and w for w in words[at]):
            raise InputError(f"sentence {at + 1} is not a list of words")
        return lower(at + 1, fail, words[at], **{name: each[at] for name, each in columns.items()})

    return pack(map(sentence, range(len(words))), "dependency_trees")


def lower(
    line: int,
    fail: Fail,
    words: Sequence[str],
    heads: Sequence[int],
    *,
    relations: Sequence[str] | None = None,
    categories: Sequence[str] | None = None,
    labels: Sequence[int] | None = None,
    targets: Sequence[float] | None = None,
) -> Tree:
    """One sentence as a binary tree. A head takes its nearest dependents first."""
    if not 0 < len(words) <= MAX_WORDS:
        raise fail(0, f"a tree has 1 to {MAX_WORDS:,} words, and this one has {len(words):,}")
    given = {"heads": heads, "relations": relations, "categories": categories, "labels": labels}
    for name, column in given.items():
        if column is not None and len(column) != len(words):
            at = min(len(column), len(words) - 1)
            raise fail(at, f"{len(words)} words, but {len(column)} {name}")
    for at, label in enumerate(() if labels is None else labels):
        if not isinstance(label, Integral) or not UNLABELLED <= int(label) < MAX_CLASSES:
            raise fail(at, f"the label {label!r} is not a class from 0, or -1 for none")
    root, dependents = children_of(heads, fail)

    order: list[int] = []
    nodes: list[tuple[int, int, int, bool]] = []  # the head word, length, head's index and partial
    # Each step is a word and what to do: open its phrase, write its leaf, or join a dependent.
    steps = [(root, "open", 0)]
    while steps:
        word, step, dependent = steps.pop()
        if step == "open":
            nearest = sorted(dependents[word], key=lambda each: (abs(each - word), -each))
            for each in reversed(nearest):
                steps.append((word, "last" if each == nearest[-1] else "join", each))
                if each > word:
                    steps.append((each, "open", 0))
            steps.append((word, "leaf", 0))
            steps += [(each, "open", 0) for each in nearest if each < word]
        elif step == "leaf":
            order.append(word)
            nodes.append((word, 1, 0, bool(dependents[word])))
        else:
            right = nodes[-1]
            left = nodes[-2 * right[1]]
            head = left[2] if dependent > word else left[1] + right[2]
            nodes.append((word, left[1] + right[1], head, step != "last"))

    def at_word_nodes(values: Sequence[Any], none: Any) -> list[Any]:
        return [none if partial else values[word] for word, _, _, partial in nodes]

    owners, lengths, head_indices, partials = zip(*nodes, strict=True)
    features: dict[str, Sequence[Any]] = {"head": head_indices, "partial": partials}
    if order != list(range(len(words))):
        features["position"] = [word if length == 1 else -1 for word, length, _, _ in nodes]
    if categories is not None:
        features["category"] = [categories[word] for word in owners]
    if relations is not None:
        features["relation"] = at_word_nodes(relations, "")
    if targets is not None:
        features["target"] = at_word_nodes(targets, FEATURES["target"])
    node_labels = at_word_nodes([UNLABELLED] * len(words) if labels is None else labels, UNLABELLED)
    return Tree(line, [words[word] for word in order], list(lengths), node_labels, features)


def children_of(
    parents: Sequence[int], fail: Fail, noun: str = "head"
) -> tuple[int, list[list[int]]]:
    """The root and each node's children, counted from 0, from parents that are counted from 1."""
    children: list[list[int]] = [[] for _ in parents]
    roots: list[int] = []
    for node, parent in enumerate(parents):
        if not isinstance(parent, Integral) or not 0 <= int(parent) <= len(parents):
            raise fail(node, f"the {noun} {parent!r} is not a number from 0 to {len(parents)}")
        (children[parent - 1] if parent else roots).append(node)
    if len(roots) > 1:
        raise fail(roots[1], f"two roots: {roots[0] + 1} and {roots[1] + 1} have the {noun} 0")
    reached = list(roots)
    for node in reached:
        reached += children[node]
    if len(reached) < len(parents):
        node = min(set(range(len(parents))) - set(reached))
        # This many steps upwards are sure to end inside the cycle.
        for _ in parents:
            node = parents[node] - 1
        missing = "" if roots else ", and there is no root"
        raise fail(node, f"a cycle: the {noun}s lead from {node + 1} back to {node + 1}{missing}")
    return roots[0], children
