"""One prediction's tree in HTML: lines in SVG, under nodes that take the pointer and the focus."""

import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from html import escape
from operator import add

import numpy as np

from rntn.prediction.outline import Outline, outline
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
_BAR = 12


def drawing(result: LabelledTree, anchor: str = "") -> str:
    """The tree, in a frame that scrolls if the window is too narrow. `anchor` is the root's id."""
    tree = outline(result, _BOX_WORDS)
    words = [_cut(word, _MOST_LETTERS) for word in tree.words]
    syntax = {at: _cut(text, _MOST_LETTERS) for at, text in tree.syntax.items()}
    sizes = np.array(
        [(_columns(words[place]), len(syntax.get(at, ""))) for at, place in tree.places.items()]
    )
    sizes = sizes * (_LETTER, _SMALL_LETTER)
    node_width = _NODE if result.class_names or result.tree.has_pairs else _SCORE_NODE
    slots = np.maximum(sizes.max(axis=1) + 10, node_width + 8)
    style, least, below, overhang = "upright", slots.sum(), 26.0 + 14 * sizes[:, 1].any(), 0.0
    if slots.sum() > _WINDOW:
        slots = np.full(len(words), np.clip((_WINDOW - 60) / len(words), node_width + 2, 50))
        style, least = "slanted", len(words) * (node_width + 2)
        below, overhang = 0.82 * sizes.sum(axis=1).max() + 24, 0.6 * sizes[-3:].sum(axis=1).max()
    x, y = _places(tree, (np.cumsum(slots) - slots / 2).tolist())
    width, floor = round(slots.sum()), max(y.values())
    height = round(floor + _NODE / 2 + below)

    parts = [
        f'<svg viewBox="0 0 {width} {height}" height="{height}" preserveAspectRatio="none" '
        f'aria-hidden="true">{_paths(tree, x, y, floor)}</svg>'
    ]
    labels, outputs = result.tree.labels.tolist(), result.outputs.tolist()
    classes = looks(names) if (names := tuple(result.class_names)) else []
    # The root comes first, and every node before its children, which is then the order of Tab.
    pending = [len(labels) - 1]
    while pending:
        pending += reversed(tree.children[at := pending.pop()])
        left, note = f"left:{x[at] / width:.4%}", syntax.get(at, "")
        place = f"{left};top:{y[at]}px"
        if at < tree.first_scored:
            parts.append(f'<b class="joint" style="{place}"></b>')
        else:
            phrase = _cut(tree.phrases[at], _BOX_LETTERS) + " (unknown word)" * tree.unknown[at]
            look = classes[labels[at]] if names else look_of(result, labels[at], outputs[at])
            told = _told(look, labels[at], outputs[at], names)
            identity = (f' id="{anchor}"' if anchor else "") + ("" if names else ' class="score"')
            parts.append(_node(phrase, note, told, look, place, identity))
        anchor = ""
        if at in tree.places:
            word = escape(words[tree.places[at]])
            word = f"<u>{word}</u>" if tree.unknown[at] else word
            note = note and f"<small>{escape(note)}</small>"
            parts.append(
                f'<span style="{left};top:{floor}px" aria-hidden="true">{word}{note}</span>'
            )
        elif note:
            place += f";margin-left:{node_width // 2}px"
            parts.append(f'<small style="{place}" aria-hidden="true">{escape(note)}</small>')
    size = f"min-width:{least:.0f}px;max-width:{width}px;margin-right:{overhang:.0f}px"
    return (
        f'<div class="frame"><div class="tree {style}" style="{size}">{"".join(parts)}</div></div>'
    )


def look_of(result: LabelledTree, label: int, outputs: Sequence[float]) -> Look:
    names = tuple(result.class_names)
    return looks(names)[label] if names else score_look(outputs[0], result.model.task)


def badge(look: Look) -> str:
    return f'<b style="{look.css}">{_safe(look.sign)}</b>'


def _places(tree: Outline, centres: Sequence[float]) -> tuple[dict[int, int], dict[int, int]]:
    """A node stands a level above its tallest child: over its own word, or between its children."""
    x = {at: centres[place] for at, place in tree.places.items()}
    levels: dict[int, int] = {}
    for at, children in tree.children.items():
        if at not in x:
            x[at] = (x[children[0]] + x[children[-1]]) / 2
        levels[at] = max(map(levels.__getitem__, children)) + 1 if children else 0
    top = max(levels.values())
    y = {at: _NODE + _LEVEL * (top - level) for at, level in levels.items()}
    return {at: round(each) for at, each in x.items()}, y


def _paths(tree: Outline, x: Mapping[int, int], y: Mapping[int, int], floor: int) -> str:
    """An edge from each node to each child, and a dotted line from a head down to its word."""
    edges = "".join(
        f"M{x[at]} {y[at]}H{x[child]}V{y[child]}"
        for at, children in tree.children.items()
        for child in children
    )
    heads = [at for at, children in tree.children.items() if children and at in tree.places]
    dotted = "".join(f"M{x[at]} {y[at]}V{floor + _NODE // 2}" for at in heads)
    return f'<path d="{edges}"/>' + f'<path class="dotted" d="{dotted}"/>' * bool(heads)


def _node(phrase: str, note: str, told: tuple[str, str], look: Look, place: str, more: str) -> str:
    """A node with its name for screen readers, and the box that it opens."""
    phrase, (verdict, numbers) = escape(phrase), told
    box = "\n".join(filter(None, [phrase, note and escape(note), numbers]))
    return (
        f'<b{more} tabindex="0" role="img" aria-label="{phrase}: {verdict}" '
        f'style="{place};{look.css}">{_safe(look.sign)}<i role="tooltip">{box}</i></b>'
    )


def _told(look: Look, label: int, shares: list[float], names: tuple[str, ...]) -> tuple[str, str]:
    """A node's verdict, and the numbers in its box, as HTML."""
    if not names:
        return f"score {look.sign}", f"score {look.sign}"
    verdict = f"{_safe(names[label])}, {max(shares):.0%}"
    if len(names) > MOST_CLASSES:
        likeliest = sorted(sorted(range(len(names)), key=lambda at: -shares[at])[:MOST_CLASSES])
        shares, names = [shares[at] for at in likeliest], tuple(names[at] for at in likeliest)
    bars = [_bar(round(1000 * share), round(_BAR * share)) for share in shares]
    return verdict, "\n".join(map(add, _aligned(names), bars, strict=True))


@lru_cache(2**11)
def _bar(thousandths: int, length: int) -> str:
    return f" {thousandths / 10:5.1f}% {'█' * length}"


@lru_cache(2**8)
def _aligned(names: tuple[str, ...]) -> list[str]:
    cut = [_cut(printable(name), _NAME_LETTERS) for name in names]
    return [escape(name.ljust(max(map(len, cut)))) for name in cut]


@lru_cache(2**10)
def _safe(name: str) -> str:
    return escape(printable(name))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def _columns(word: str) -> int:
    if word.isascii():
        return len(word)
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in word)
