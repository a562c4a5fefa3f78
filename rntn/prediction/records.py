"""A prediction as one line of JSON. Written without recursion, since `json` refuses deep trees."""

import json
from collections.abc import Iterator

from rntn.prediction.result import Prediction


def json_pieces(result: Prediction) -> Iterator[str]:
    """The line in pieces: every phrase repeats its words, so a deep tree's line can be huge."""
    tree = result.tree
    names = [json.dumps(name) for name in result.class_names]
    words = [json.dumps(word)[1:-1] for word in tree.words]
    starts, lengths, labels = tree.starts.tolist(), tree.lengths.tolist(), tree.labels.tolist()
    probabilities, unknown = result.phrase_probabilities.tolist(), result.unknown.tolist()
    numbers = ", ".join(["%.6g"] * len(names))

    def verdict(node: int) -> str:
        return (
            f'"label": {labels[node]}, "label_name": {names[labels[node]]}, '
            f'"probabilities": [{numbers % tuple(probabilities[node])}]'
        )

    root = len(lengths) - 1
    yield f'{{"line": {result.line}, "text": {json.dumps(result.text)}, {verdict(root)}, "tree": '
    pending: list[int | str] = ["}", root]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
            continue
        phrase = " ".join(words[starts[node] : starts[node] + lengths[node]])
        flag = "true" if unknown[node] else "false"
        yield f'{{"text": "{phrase}", {verdict(node)}, "unknown": {flag}, "children": ['
        pending.append("]}")
        if lengths[node] > 1:
            pending += [node - 1, ", ", node - 2 * lengths[node - 1]]
