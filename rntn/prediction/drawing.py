"""One prediction's tree in HTML: lines in SVG, under nodes that take the pointer and the focus."""

import unicodedata
from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from rntn.prediction.outline import Node, outline
from rntn.prediction.result import LabelledTree
from rntn.prediction.style import MOST_CLASSES, Look, looks, score_look
from rntn.storage import printable

# In pixels. Words stand upright if that fits a wide window, and slant if not.
_WINDOW = 1180
_NODE = 22
_SCORE_NODE = 44
_LEVEL = 30
_LETTER = 8.5
_SMALL_LETTER = 6.7

_MOST_LETTERS = 24
_BOX_WORDS = 16
_BOX_LETTERS = 140
_NAME_LETTERS = 18


def drawing(result: LabelledTree, anchor: str = "") -> str:
    """The tree, in a frame that scrolls if the window is too narrow. `anchor` is the root's id."""
    words, nodes = outline(result, _BOX_WORDS)
    words = [_cut(word, _MOST_LETTERS) for word in words]
    syntax = {x.word: _cut(x.syntax, _MOST_LETTERS) for x in nodes.values()}
    sizes = np.array([(_columns(word), len(syntax[at])) for at, word in enumerate(words)])
    sizes = sizes * (_LETTER, _SMALL_LETTER)
    node_width = _NODE if result.class_names or result.tree.has_pairs else _SCORE_NODE
    slots = np.maximum(sizes.max(axis=1) + 10, node_width + 8)
    style, least, below, overhang = "upright", slots.sum(), 26.0 + 14 * sizes[:, 1].any(), 0.0
    if slots.sum() > _WINDOW:
        slots = np.full(len(words), np.clip((_WINDOW - 60) / len(words), node_width + 2, 50))
        style, least = "slanted", len(words) * (node_width + 2)
        below, overhang = 0.82 * sizes.sum(axis=1).max() + 24, 0.6 * sizes[-3:].sum(axis=1).max()
    x, y = _places(nodes, (np.cumsum(slots) - slots / 2).tolist())
    width, floor = round(slots.sum()), max(y.values())
    height = round(floor + _NODE / 2 + below)

    parts = [
        f'<svg viewBox="0 0 {width} {height}" height="{height}" preserveAspectRatio="none" '
        f'aria-hidden="true">{_paths(nodes, x, y, floor)}</svg>'
    ]
    # The root comes first, and every node before its children, which is then the order of Tab.
    pending = [max(nodes)]
    while pending:
        node = nodes[at := pending.pop()]
        pending += reversed(node.children)
        left = f"left:{x[at] / width:.4%}"
        parts.append(_node(node, result, f"{left};top:{y[at]}px", anchor))
        anchor = ""
        if node.word >= 0:
            word = escape(words[node.word])
            word = f"<u>{word}</u>" if node.unknown else word
            note = f"<small>{escape(syntax[node.word])}</small>" if node.syntax else ""
            parts.append(
                f'<span style="{left};top:{floor}px" aria-hidden="true">{word}{note}</span>'
            )
        elif node.syntax:
            note = escape(_cut(node.syntax, _MOST_LETTERS))
            place = f"{left};top:{y[at]}px;margin-left:{node_width // 2}px"
            parts.append(f'<small style="{place}" aria-hidden="true">{note}</small>')
    size = f"min-width:{least:.0f}px;max-width:{width}px;margin-right:{overhang:.0f}px"
    return (
        f'<div class="frame"><div class="tree {style}" style="{size}">{"".join(parts)}</div></div>'
    )


def look_of(result: LabelledTree, label: int, outputs: Sequence[float]) -> Look:
    names = tuple(result.class_names)
    return looks(names)[label] if names else score_look(outputs[0], result.model.task)


def badge(look: Look) -> str:
    return f'<b style="{look.css}">{escape(printable(look.sign))}</b>'


def _places(
    nodes: Mapping[int, Node], centres: Sequence[float]
) -> tuple[dict[int, int], dict[int, int]]:
    """A node stands a level above its tallest child: over its own word, or between its children."""
    x: dict[int, float] = {}
    levels: dict[int, int] = {}
    for at, node in nodes.items():
        children = node.children
        x[at] = centres[node.word] if node.word >= 0 else (x[children[0]] + x[children[-1]]) / 2
        levels[at] = max((levels[child] + 1 for child in children), default=0)
    top = max(levels.values())
    y = {at: _NODE + _LEVEL * (top - level) for at, level in levels.items()}
    return {at: round(each) for at, each in x.items()}, y


def _paths(
    nodes: Mapping[int, Node], x: Mapping[int, int], y: Mapping[int, int], floor: int
) -> str:
    """An edge from each node to each child, and a dotted line from a head down to its word."""
    edges = "".join(
        f"M{x[at]} {y[at]}H{x[child]}V{y[child]}"
        for at, node in nodes.items()
        for child in node.children
    )
    heads = [at for at, node in nodes.items() if node.children and node.word >= 0]
    dotted = "".join(f"M{x[at]} {y[at]}V{floor + _NODE // 2}" for at in heads)
    return f'<path d="{edges}"/>' + f'<path class="dotted" d="{dotted}"/>' * bool(heads)


def _node(node: Node, result: LabelledTree, place: str, anchor: str) -> str:
    """A node with its name for screen readers, and the box that it opens."""
    if not node.outputs:
        return f'<b class="joint" style="{place}"></b>'
    names, look = result.class_names, look_of(result, node.label, node.outputs)
    phrase = _cut(node.phrase, _BOX_LETTERS) + " (unknown word)" * node.unknown
    if names:
        verdict = f"{printable(names[node.label])}, {max(node.outputs):.0%}"
        lines = _bars(node.outputs, names)
    else:
        lines = [verdict := f"score {look.sign}"]
    box = "\n".join(filter(None, [phrase, _cut(node.syntax, _MOST_LETTERS), *lines]))
    identity = (f' id="{anchor}"' if anchor else "") + ("" if names else ' class="score"')
    return (
        f'<b{identity} tabindex="0" role="img" aria-label="{escape(f"{phrase}: {verdict}")}" '
        f'style="{place};{look.css}">{escape(printable(look.sign))}'
        f'<i role="tooltip">{escape(box)}</i></b>'
    )


def _bars(probabilities: Sequence[float], names: Sequence[str]) -> list[str]:
    likeliest = sorted(range(len(names)), key=lambda at: -probabilities[at])[:MOST_CLASSES]
    rows = [
        (_cut(printable(names[at]), _NAME_LETTERS), probabilities[at]) for at in sorted(likeliest)
    ]
    width = max(len(name) for name, _ in rows)
    return [f"{name:<{width}} {share:6.1%} {'█' * round(12 * share)}" for name, share in rows]


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _columns(word: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in word)
