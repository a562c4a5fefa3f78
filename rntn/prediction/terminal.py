"""A prediction as a tree of text, a phrase a line."""

from functools import cache

from rntn.prediction.outline import Node, outline, shown_text
from rntn.prediction.result import Prediction
from rntn.prediction.style import MOST_CLASSES, looks
from rntn.storage import printable

_MOST_WORDS = 8
_MOST_INDENT = 80


def as_text(result: Prediction, colour: bool = False) -> str:
    """Each line has a phrase, after its label and percentages or after its score."""
    names = tuple(result.class_names)
    words, nodes = outline(result, _MOST_WORDS)
    heading = _heading(names)
    rows = [f"line {result.line}: {shown_text(result)}", heading]
    pending = [(max(nodes), "", "")]
    while pending:
        at, branch, indent = pending.pop()
        node = nodes[at]
        numbers = _numbers(node, names, colour) if node.outputs else " " * len(heading)
        head = f"head: {words[node.word]}" if node.children and node.word >= 0 else ""
        notes = f"  [{', '.join(filter(None, [node.syntax, head]))}]" if node.syntax or head else ""
        rows.append(f"{numbers}  {branch}{node.phrase}{notes}{' (unknown word)' * node.unknown}")
        if len(indent) > _MOST_INDENT:
            indent = "… " + indent[-_MOST_INDENT + 2 :]
        pending += [(child, indent + "└ ", indent + "  ") for child in node.children[-1:]]
        pending += [(child, indent + "├ ", indent + "│ ") for child in node.children[-2::-1]]
    return "\n".join(rows)


def _heading(names: tuple[str, ...]) -> str:
    if not names:
        return f"{'score':>9}"
    signs = ["%"] if len(names) > MOST_CLASSES else [printable(x.sign) for x in looks(names)]
    return " " * len(_labels(names, False)[0]) + "".join(f"{sign:>4}" for sign in signs)


def _numbers(node: Node, names: tuple[str, ...], colour: bool) -> str:
    if not names:
        return f"{node.outputs[0]:#9.3g}"
    shares = [max(node.outputs)] if len(names) > MOST_CLASSES else node.outputs
    return _labels(names, colour)[node.label] + "".join(f"{100 * x:4.0f}" for x in shares)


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
