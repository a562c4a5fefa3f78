"""Predictions as HTML, with no script and nothing to fetch."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import chain
from pathlib import Path

from rntn.errors import InputError
from rntn.prediction.drawing import badge, drawing, look_of
from rntn.prediction.outline import shown_text
from rntn.prediction.result import LabelledTree
from rntn.prediction.style import looks
from rntn.storage import printable


def page(results: Iterable[LabelledTree]) -> Iterator[str]:
    """A whole page: the text with each sentence in its colour, and then the trees."""
    yield (
        '<!DOCTYPE html>\n<html lang="en" class="rntn-page">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        "<title>Sentiment trees</title>\n</head>\n<body>\n"
    )
    yield from fragment(results, overview=True)
    yield "</body>\n</html>\n"


def fragment(results: Iterable[LabelledTree], overview: bool = False) -> Iterator[str]:
    """A style sheet, a key to the classes, and a drawing of each tree."""
    results = iter(results)
    if (first := next(results, None)) is None:
        yield "<p>No sentences.</p>\n"
        return
    yield f"<style>\n{Path(__file__).with_name('page.css').read_text('utf-8')}</style>\n"
    yield '<div class="rntn">\n'
    if overview:
        yield '<a class="skip" href="#tree-1">Skip to the first tree</a>\n'
        yield "<h1>Sentiment trees</h1>\n"
    yield _key(first.class_names)
    results = chain([first], results)
    yield from _with_overview(results) if overview else map(_figure, results)
    yield "</div>\n"


def _with_overview(results: Iterable[LabelledTree]) -> Iterator[str]:
    # The trees wait in a file until the overview ends, so a long text needs no more memory.
    with tempfile.SpooledTemporaryFile(2**22, "w+", encoding="utf-8") as figures:
        yield '<nav aria-label="Overview">\n<p dir="auto">'
        line, failure = None, None
        try:
            for number, result in enumerate(results, 1):
                yield '</p>\n<p dir="auto">' if line not in (None, result.line) else ""
                yield _link(result, f"tree-{number}")
                figures.write(_figure(result, f"tree-{number}"))
                line = result.line
        except InputError as error:
            failure = error
        yield "</p>\n</nav>\n"
        figures.seek(0)
        yield from figures
    if failure:
        raise failure


def _key(names: Sequence[str]) -> str:
    classes = "".join(
        f"<span>{badge(look)} {escape(printable(name))}</span> "
        for name, look in zip(names, looks(tuple(names)), strict=True)
    )
    classes = classes or "<span>Low scores are orange and high ones blue.</span> "
    return (
        f'<p class="key">{classes}<span><u>unknown word</u></span> '
        f"<span>Point at a node for its {'probabilities' if names else 'phrase'}.</span></p>\n"
    )


def _link(result: LabelledTree, anchor: str) -> str:
    look = look_of(result, int(result.tree.labels[-1]), result.outputs[-1].tolist())
    return (
        f'<a href="#{anchor}" title="{escape(printable(result.verdict))}" style="{look.css}">'
        f"<sup>{escape(printable(look.sign))}</sup><bdi>{escape(shown_text(result))}</bdi></a>\n"
    )


def _figure(result: LabelledTree, anchor: str = "") -> str:
    return (
        f"<figure>\n<figcaption><small>line {result.line}</small> "
        f"<strong>{escape(printable(result.verdict))}</strong> "
        f"<bdi>{escape(shown_text(result))}</bdi></figcaption>\n"
        f"{drawing(result, anchor)}\n</figure>\n"
    )
