"""A prediction as a tree of text, a phrase a line."""

from functools import cache

from rntn.prediction.outline import outline, shown_text
from rntn.prediction.result import LabelledTree
from rntn.prediction.style import MOST_CLASSES, looks
from rntn.storage import printable

_MOST_WORDS = 8
_MOST_INDENT = 80


def as_text(result: LabelledTree, colour: bool = False) -> str:
    """Each line has a phrase, after its label and percentages or after its score."""
    names = tuple(result.class_names)
    words, nodes = outline(result, _MOST_WORDS)
    heading, numbers = _heading(names), _numbers(result, colour)
    rows = [f"line {result.line}: {shown_text(result)}", heading]
    pending = [(max(nodes), "", "")]
    while pending:
        at, branch, indent = pending.pop()
        node = nodes[at]
        notes = ""
        if node.children and node.word >= 0:
            notes = f"  [{node.syntax}{', ' * bool(node.syntax)}head: {words[node.word]}]"
        elif node.syntax:
            notes = f"  [{node.syntax}]"
        mark = " (unknown word)" if node.unknown else ""
        start = numbers[at] if node.outputs else " " * len(heading)
        rows.append(f"{start}  {branch}{node.phrase}{notes}{mark}")
        if node.children:
            if len(indent) > _MOST_INDENT:
                indent = "… " + indent[-_MOST_INDENT + 2 :]
            pending.append((node.children[-1], indent + "└ ", indent + "  "))
            pending += [(child, indent + "├ ", indent + "│ ") for child in node.children[-2::-1]]
    return "\n".join(rows)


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
    labels, columns = _labels(names, colour), "%4d" * shares.shape[1]
    rows = zip(
        result.tree.labels.tolist(), (100 * shares).round().astype(int).tolist(), strict=True
    )
    return [labels[label] + columns % tuple(percents) for label, percents in rows]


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
