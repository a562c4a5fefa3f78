"""Predictions as HTML, with no script and nothing to fetch."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import chain
from pathlib import Path

import numpy as np
from jaxtyping import Float

from rntn.prediction.result import Prediction
from rntn.prediction.style import Look, abridged, looks
from rntn.storage import printable
from rntn.trees.trees import Trees

# In pixels. Words stand upright if that fits the page, and slant if not.
_PAGE = 1180
_NODE = 22
_LEVEL = 30
_LETTER = 8.5
_MOST_LETTERS = 24
_TIP_WORDS = 16
_TIP_CLASSES = 7


def page(results: Iterable[Prediction]) -> Iterator[str]:
    yield (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        "<title>Sentiment trees</title>\n</head>\n<body>\n"
    )
    yield from fragment(results)
    yield "</body>\n</html>\n"


def fragment(results: Iterable[Prediction]) -> Iterator[str]:
    """A style sheet, a key to the classes, and a drawing of each tree."""
    results = iter(results)
    if (first := next(results, None)) is None:
        yield "<p>No sentences.</p>\n"
        return
    names = tuple(first.class_names)
    key = "".join(
        f'<span><b style="{_colours(look)}">{_safe(look.sign)}</b> {_safe(name)}</span> '
        for name, look in zip(names, looks(names), strict=True)
    )
    yield (
        f"<style>\n{Path(__file__).with_name('page.css').read_text('utf-8')}</style>\n"
        f'<div class="rntn">\n<p class="key">{key}<span><u>unknown word</u></span> '
        "<span>Point at a node for its probabilities.</span></p>\n"
    )
    yield from map(_figure, chain([first], results))
    yield "</div>\n"


def _figure(result: Prediction) -> str:
    tree, names = result.tree, tuple(result.class_names)
    words = [w if len(w) <= _MOST_LETTERS else w[: _MOST_LETTERS - 1] + "…" for w in tree.words]
    widths = np.array([_LETTER * _columns(printable(word)) for word in words])
    slots, below, style = np.maximum(widths + 10, _NODE + 6), 24.0, "upright"
    if slots.sum() > _PAGE:
        pitch = np.clip((_PAGE - 60) / len(words), _NODE, 2 * _NODE)
        slots, below, style = np.full(len(words), pitch), 0.82 * widths.max() + 16, "slanted"
    x, y = _places(tree, np.cumsum(slots) - slots / 2)
    width = round(slots.sum() + (0.6 * widths[-3:].max() if style == "slanted" else 0))
    height = round(max(y) + _NODE / 2 + below)

    left, right = tree.children.tolist()
    edges = "".join(
        f"M{x[a]} {y[a]}V{y[node]}H{x[b]}V{y[b]}"
        for node, (a, b) in enumerate(zip(left, right, strict=True))
        if a >= 0
    )
    parts = [f'<svg width="{width}" height="{height}" aria-hidden="true"><path d="{edges}"/></svg>']
    spans = zip(tree.starts.tolist(), tree.lengths.tolist(), tree.labels.tolist(), strict=True)
    for node, (start, length, label) in enumerate(spans):
        look, place = looks(names)[label], f"left:{x[node]}px;top:{y[node]}px"
        phrase = abridged(tree.words, start, length, _TIP_WORDS)
        phrase += " (unknown word)" if result.unknown[node] else ""
        tip = "&#10;".join(map(_safe, [phrase, *_bars(result.phrase_probabilities[node], names)]))
        side = ' class="far"' if x[node] > max(width / 2, 340) else ""
        parts.append(
            f'<b{side} tabindex="0" style="{place};{_colours(look)}" data-tip="{tip}">'
            f"{_safe(look.sign)}</b>"
        )
        if length == 1:
            word = f"<u>{_safe(words[start])}</u>" if result.unknown[node] else _safe(words[start])
            parts.append(f'<span style="{place}">{word}</span>')
    return (
        f"<figure>\n<figcaption><small>line {result.line}</small> "
        f"<strong>{_safe(result.label_name)}, {result.probabilities.max():.0%}</strong> "
        f"<bdi>{_safe(result.text)}</bdi></figcaption>\n"
        f'<div class="{"scrolls" if width > _PAGE + 100 else "fits"}">'
        f'<div class="tree {style}">{"".join(parts)}</div></div>\n</figure>\n'
    )


def _places(tree: Trees, centres: Float[np.ndarray, " words"]) -> tuple[list[int], list[int]]:
    """Words lie on one line, and a parent stands a level above its taller child, between both."""
    leaves = iter(centres.tolist())
    x: list[float] = []
    levels: list[int] = []
    for left, right in tree.children.T.tolist():
        x.append(next(leaves) if left < 0 else (x[left] + x[right]) / 2)
        levels.append(0 if left < 0 else max(levels[left], levels[right]) + 1)
    return [round(each) for each in x], [_NODE + _LEVEL * (levels[-1] - each) for each in levels]


def _bars(probabilities: Float[np.ndarray, " classes"], names: Sequence[str]) -> list[str]:
    values = probabilities.tolist()
    shown = sorted(sorted(range(len(names)), key=lambda at: -values[at])[:_TIP_CLASSES])
    width = max(len(names[at]) for at in shown)
    return [
        f"{names[at]:<{width}} {values[at]:6.1%} {'█' * round(16 * values[at])}" for at in shown
    ]


def _columns(word: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in word)


def _colours(look: Look) -> str:
    return f"background:{look.fill};color:{look.ink}"


def _safe(text: str) -> str:
    return escape(printable(text))
