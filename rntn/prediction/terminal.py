"""A prediction as a tree of text, a phrase a line."""

from functools import cache

from rntn.prediction.result import Prediction
from rntn.prediction.style import abridged, looks
from rntn.storage import printable

_MOST_WORDS = 8
_MOST_CLASSES = 7
_MOST_INDENT = 80


def as_text(result: Prediction, colour: bool = False) -> str:
    """Each line has a label, every class's percentage (of many, the label's alone) and a phrase."""
    tree, names = result.tree, tuple(result.class_names)
    shown = result.phrase_probabilities
    heads = [printable(look.sign) for look in looks(names)]
    if len(names) > _MOST_CLASSES:
        shown, heads = shown.max(axis=1, keepdims=True), ["%"]
    percents, columns = (100 * shown).round().astype(int).tolist(), "%4s" * len(heads)
    labels, width = _labels(names, colour), max(len(printable(name)) for name in names) + 2

    words = [printable(word) for word in tree.words]
    starts, lengths, classes = tree.starts.tolist(), tree.lengths.tolist(), tree.labels.tolist()
    unknown = result.unknown.tolist()
    rows = [f"line {result.line}: {printable(result.text)}", " " * width + columns % tuple(heads)]
    pending = [(len(lengths) - 1, "", "")]
    while pending:
        node, branch, indent = pending.pop()
        phrase = abridged(words, starts[node], lengths[node], _MOST_WORDS)
        mark = " (unknown word)" if unknown[node] else ""
        numbers = columns % tuple(percents[node])
        rows.append(f"{labels[classes[node]]}{numbers}  {branch}{phrase}{mark}")
        if lengths[node] > 1:
            if len(indent) > _MOST_INDENT:
                indent = "… " + indent[-_MOST_INDENT + 2 :]
            pending.append((node - 1, indent + "└ ", indent + "  "))
            pending.append((node - 2 * lengths[node - 1], indent + "├ ", indent + "│ "))
    return "\n".join(rows)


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
