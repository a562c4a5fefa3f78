"""A prediction as a tree of text, a phrase a line."""

from functools import cache
from operator import add

import numpy as np

from rntn.prediction.outline import outline, shown_text
from rntn.prediction.result import LabelledTree
from rntn.prediction.style import MOST_CLASSES, looks
from rntn.storage import printable

_MOST_WORDS = 8
_MOST_INDENT = 80
_PERCENTS = np.array([f"{percent:4d}" for percent in range(101)])


def as_text(result: LabelledTree, colour: bool = False) -> str:
    """Each line has a phrase, after its label and percentages or after its score."""
    names = tuple(result.class_names)
    words, children, phrases, places, syntax, unknown, first = outline(result, _MOST_WORDS)
    heading, numbers = _heading(names), _numbers(result, colour)
    numbers[:first] = [" " * len(heading)] * first
    rows = [f"line {result.line}: {shown_text(result)}", heading]
    pending = [(len(numbers) - 1, "", "")]
    while pending:
        at, branch, indent = pending.pop()
        below, note = children[at], syntax.get(at, "")
        if below and at in places:
            note = f"{note}{', ' * bool(note)}head: {words[places[at]]}"
        mark = " (unknown word)" if unknown[at] else ""
        rows.append(f"{numbers[at]}  {branch}{phrases[at]}{note and f'  [{note}]'}{mark}")
        if below:
            if len(indent) > _MOST_INDENT:
                indent = "… " + indent[-_MOST_INDENT + 2 :]
            pending.append((below[-1], indent + "└ ", indent + "  "))
            for child in below[-2::-1]:
                pending.append((child, indent + "├ ", indent + "│ "))
    return "\n".join(rows)


@cache
def _heading(names: tuple[str, ...]) -> str:
    if not names:
        return f"{'score':>9}"
    signs = ["%"] if len(names) > MOST_CLASSES else [printable(x.sign) for x in looks(names)]
    return " " * len(_labels(names, False)[0]) + "".join(f"{sign:>4}" for sign in signs)


def _numbers(result: LabelledTree, colour: bool) -> list[str]:
    """For each node, its score, or its label and percentages."""
    names, outputs = tuple(result.class_names), result.outputs
    if not names:
        return [f"{score:#9.3g}" for score in outputs[:, 0].tolist()]
    shares = outputs.max(axis=1, keepdims=True) if len(names) > MOST_CLASSES else outputs
    labels = map(_labels(names, colour).__getitem__, result.tree.labels.tolist())
    cells = _PERCENTS.take((100 * shares).round().astype(int), mode="clip")
    return list(
        map(add, labels, cells.view(f"U{4 * cells.shape[1]}").ravel().tolist(), strict=True)
    )


@cache
def _labels(names: tuple[str, ...], colour: bool) -> list[str]:
    width = max(len(printable(name)) for name in names)
    plain = [f" {printable(name):<{width}} " for name in names]
    if not colour:
        return plain
    from rich.color import ColorSystem
    from rich.style import Style

    return [
        Style(color=look.ink, bgcolor=look.fill).render(text, color_system=ColorSystem.EIGHT_BIT)
        for text, look in zip(plain, looks(names), strict=True)
    ]
