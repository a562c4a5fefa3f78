"""Trees as parent pointers, in the parallel files of the Tree-LSTM code (Tai et al. 2015).

Line `i` of each file describes sentence `i`. A dependency tree has a parent for each word. A
constituency tree has one for each word and then one for each phrase. Parents are counted from 1,
and the root has the parent 0.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path

from rntn.errors import InputError
from rntn.storage import reading
from rntn.trees.dependency import Fail, children_of, lower
from rntn.trees.tree import MAX_WORDS, Tree, fields
from rntn.trees.trees import UNLABELLED

_LABELS = {str(label - 2): label for label in range(5)} | {"#": UNLABELLED, "?": UNLABELLED}


def scan_parents(files: Mapping[str, Path], encoding: str = "utf-8") -> Iterator[Tree]:
    """Stream the trees of the files `words`, `parents` and, if given, `labels` and `relations`."""
    # A one-word sentence looks the same in both forms, so the first longer one decides.
    longer = (row for _, row in parallel_lines(files, encoding) if len(row["words"]) > 1)
    dependency = next((len(row["parents"]) <= len(row["words"]) for row in longer), False)
    for line, row in parallel_lines(files, encoding):

        def fail(_: int, cause: str, line: int = line) -> InputError:
            return InputError(f"{files['parents']}:{line}: {cause}")

        parents = [int(x) if x.isdecimal() and len(x) < 10 else x for x in row["parents"]]
        labels = None
        if "labels" in row:
            labels = _labels(row["labels"], len(parents), f"{files['labels']}:{line}")
        if dependency:
            relations = row.get("relations")
            yield lower(line, fail, row["words"], parents, relations=relations, labels=labels)
        else:
            yield constituency_tree(line, fail, row["words"], parents, labels)


def parallel_lines(
    files: Mapping[str, Path], encoding: str = "utf-8"
) -> Iterator[tuple[int, dict[str, list[str]]]]:
    """Each line's number and its fields in every file. Lines that are blank in all are skipped."""
    with ExitStack() as stack:
        opened = [stack.enter_context(reading(each, encoding=encoding)) for each in files.values()]
        for number, lines in enumerate(zip_longest(*opened, fillvalue=""), 1):
            row = {name: fields(line) for name, line in zip(files, lines, strict=True)}
            if all(row.values()):
                yield number, row
            elif any(row.values()):
                full, empty = (files[pick(row, key=lambda x: len(row[x]))] for pick in (max, min))
                raise InputError(f"{empty}:{number}: nothing here, but {full.name} has a line")


def constituency_tree(
    line: int,
    fail: Fail,
    words: Sequence[str],
    parents: Sequence[int],
    labels: Sequence[int] | None = None,
) -> Tree:
    """One tree, with unary chains collapsed and wider nodes binarised as in PTB files."""
    if len(words) > MAX_WORDS:
        raise fail(0, f"a tree has 1 to {MAX_WORDS:,} words, and this one has {len(words):,}")
    if len(parents) < len(words):
        raise fail(0, f"{len(words)} words, but {len(parents)} parents")
    root, children = children_of(parents, fail, "parent")
    downwards = [root]
    for node in downwards:
        downwards += children[node]
    spans: dict[int, tuple[int, int]] = {}
    # In post-order, nodes are sorted by where they end and then by their length.
    nodes: dict[tuple[int, int], tuple[int, bool]] = {}
    for node in reversed(downwards):
        if (node < len(words)) == bool(children[node]):
            cause = "is a word, but has children" if children[node] else "has no word"
            raise fail(node, f"node {node + 1} {cause}; the line of words has {len(words)}")
        parts = sorted(spans[child] for child in children[node]) or [(node, node + 1)]
        start, stop = spans[node] = parts[0][0], parts[-1][1]
        if sum(end - first for first, end in parts) != stop - start:
            raise fail(node, f"the words under node {node + 1} are not next to each other")
        nodes |= {(stop, stop - first): (UNLABELLED, True) for first, _ in parts[1:-1]}
        label = UNLABELLED if labels is None else labels[node]
        if label != UNLABELLED or (stop, stop - start) not in nodes:
            nodes[stop, stop - start] = label, False
    order = sorted(nodes)
    node_labels, partial = zip(*(nodes[each] for each in order), strict=True)
    lengths = [length for _, length in order]
    return Tree(line, list(words), lengths, list(node_labels), {"partial": partial})


def _labels(texts: Sequence[str], count: int, place: str) -> list[int]:
    if len(texts) != count:
        raise InputError(f"{place}: {len(texts)} labels for {count} nodes")
    if wrong := [text for text in texts if text not in _LABELS]:
        raise InputError(f"{place}: the label {wrong[0][:40]!r} is not -2 to 2, or # for none")
    return [_LABELS[text] for text in texts]
