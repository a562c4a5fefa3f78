"""A prediction as a line of JSON, or as the cells that a table gains."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from json.encoder import encode_basestring_ascii as quoted
from typing import Any

from rntn.prediction.result import LabelledTree
from rntn.text.columns import name_key


def added_columns(class_names: Sequence[str], header: Sequence[str] = ()) -> list[str]:
    """The names of the prediction's columns. One that `header` has already gets a prefix.

    >>> added_columns(["very bad", "good"], ["text", "Label"])
    ['predicted_label', 'p_very_bad', 'p_good']
    """
    wanted = ["label", *(f"p_{'_'.join(name.split())}" for name in class_names)]
    taken, names = set(map(name_key, header)), []
    for name in wanted if class_names else ["score"]:
        while name_key(name) in taken or name in names:
            name = f"predicted_{name}"
        names.append(name)
    return names


def added_values(result: LabelledTree | None, class_names: Sequence[str]) -> list[Any]:
    """A value for each of `added_columns`. A blank text has no label, and NaN for each number."""
    if not class_names:
        return [result.score if result else math.nan]
    if result is None:
        return [None, *[math.nan] * len(class_names)]
    return [result.label_name, *result.probabilities.tolist()]


def json_pieces(
    result: LabelledTree | None,
    class_names: Sequence[str],
    start: Mapping[str, Any],
    roots: bool = False,
) -> Iterator[str]:
    """One line in pieces: every phrase repeats its words, so a deep tree's line can be huge.

    `start` holds the line's first fields. With `roots`, there is no `tree`.
    """
    numbers = ", ".join(["%.6g"] * len(class_names))
    yield json.dumps(start)[:-1] + ", "
    if result is None:
        fields = ["label", "label_name", "probabilities"] if class_names else ["score"]
        yield json.dumps(dict.fromkeys(fields + ["tree"] * (not roots)))[1:]
        return

    kept = slice(-1 if roots else 0, None)
    outputs, labels = result.outputs[kept].tolist(), result.tree.labels[kept].tolist()

    def verdict(node: int) -> str:
        if not class_names:
            return f'"score": {outputs[node][0]:.6g}'
        return (
            f'"label": {labels[node]}, "label_name": {quoted(class_names[labels[node]])}, '
            f'"probabilities": [{numbers % tuple(outputs[node])}]'
        )

    yield verdict(-1)
    if roots or result.tree.has_pairs:
        yield "}" if roots else ', "tree": null}'
        return

    # There is no recursion, and `json` writes only strings, since it refuses deep trees.
    tree, unknown = result.tree, result.unknown.tolist()
    branches, in_order = tree.branches(), "position" not in tree.features
    starts, stops = tree.starts.tolist(), (tree.starts + tree.lengths).tolist()
    syntax: dict[str, Any] = {
        name: tree.features[name] for name in ("category", "relation") if name in tree.features
    }
    if "head" in tree.features:
        syntax["word"] = [tree.words[head] if head >= 0 else "" for head in tree.head_words]
    pending: list[int | str] = ["}", len(unknown) - 1, ', "tree": ']
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
            continue
        words = tree.words[starts[node] : stops[node]] if in_order else tree.phrase(node)
        details = '"unknown": true' if unknown[node] else '"unknown": false'
        for key, values in syntax.items():
            details += f', "{key}": {quoted(values[node])}'
        yield f'{{"text": {quoted(" ".join(words))}, {verdict(node)}, {details}, "children": ['
        after = "]}"
        for child in reversed(branches[node]):
            pending += after, child
            after = ", "
        if not branches[node]:
            yield after
