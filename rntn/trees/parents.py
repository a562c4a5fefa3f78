"""Trees as parent pointers, in the parallel files of the Tree-LSTM code (Tai et al. 2015).

Line `i` of each file describes sentence `i`. A dependency tree has a parent for each word. A
constituency tree has one for each word and then one for each phrase. Parents are counted from 1,
and the root has the parent 0.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import zip_longest
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.storage import reading
from rntn.trees.dependency import Fail, children_of, lower
from rntn.trees.labels import LabelReader
from rntn.trees.tree import MAX_WORDS, Tree, fields
from rntn.trees.trees import FEATURES, UNLABELLED

_LABELS = {str(label - 2): label for label in range(5)} | {"#": UNLABELLED, "?": UNLABELLED}
_IN_A_FOLDER = ("parents.txt", "dparents.txt", "a.parents", "a.cparents")

Files = Mapping[str, Path]
"""Parallel files by their roles."""


def parent_files(path: Path) -> list[Path]:
    """All files that hold the trees which `path` names; none if it is not in this form."""
    return [file for files in _layout(path) for file in files.values()]


def _layout(path: Path) -> list[Files]:
    """The files of the sentences. For pairs: of the first, of the second, and of the pairs."""
    folder = path if path.is_dir() else path.parent
    if path.is_dir() or path.suffix == ".toks":
        own = [f"{path.stem}.parents", f"{path.stem}.cparents"] if path != folder else []
        names = [*own, *_IN_A_FOLDER] if path == folder or path.stem == "sents" else own
        path = next((folder / name for name in names if (folder / name).is_file()), folder)

    def existing(**choices: Sequence[str]) -> dict[str, Path]:
        found = ((role, folder / name) for role, names in choices.items() for name in names[::-1])
        return {role: file for role, file in found if file.is_file()}

    def side(stem: str) -> Files:
        needed = {"words": folder / f"{stem}.toks", "parents": folder / f"{stem}{path.suffix}"}
        words = [f"{stem}.toks", f"{stem}.txt"]
        return needed | existing(words=words, relations=[f"{stem}.rels"], labels=[f"{stem}.labels"])

    if not path.is_file():
        return []
    if path.name in ("parents.txt", "dparents.txt"):
        labels = [path.name.replace("parents", "labels")]
        files = existing(words=["sents.toks", "sents.txt"], labels=labels, relations=["rels.txt"])
        return [{"words": folder / "sents.toks", "parents": path} | files]
    if path.suffix not in (".parents", ".cparents"):
        return []
    if path.stem in ("a", "b") and all(side(stem)["parents"].is_file() for stem in "ab"):
        return [side("a"), side("b"), existing(score=["sim.txt"], row=["id.txt"])]
    return [side(path.stem)]


def scan_parent_files(
    path: Path, reader: LabelReader, encoding: str = "utf-8", setting: str | None = None
) -> Iterator[Tree]:
    """Stream the trees, or the pairs of trees, of the files that `path` names."""
    first, *others = _layout(path)
    if not others:
        yield from scan_parents(first, reader.classes, encoding, setting)
        return
    second, of_pairs = others
    # Reading both files of parents together checks that they have the same lines.
    rows = {"a": first["parents"], "b": second["parents"], **of_pairs}
    sides = (scan_parents(files, reader.classes, encoding, setting) for files in (first, second))
    reader.scores |= "score" in of_pairs
    for (line, row), a, b in zip(parallel_lines(rows, encoding, setting), *sides, strict=True):
        score = " ".join(row.get("score", ()))
        try:
            features = reader.value("-1.0" if score == "-1" else score).features
        except InputError as error:
            raise InputError(f"{of_pairs['score']}:{line}: {error}") from None
        yield _pair(a, b).with_root(pair=True, row=" ".join(row.get("row", ())), **features)


def _pair(first: Tree, second: Tree) -> Tree:
    def column(tree: Tree, name: str) -> Sequence[Any]:
        return tree.features.get(name, [FEATURES[name]] * len(tree.labels))

    names = {**first.features, **second.features}
    features = {x: [*column(first, x), *column(second, x), FEATURES[x]] for x in names}
    words = first.words + second.words
    lengths = [*first.lengths, *second.lengths, len(words)]
    return Tree(first.line, words, lengths, [*first.labels, *second.labels, UNLABELLED], features)


def scan_parents(
    files: Files, classes: int | None = 5, encoding: str = "utf-8", setting: str | None = None
) -> Iterator[Tree]:
    """Stream the trees of the files `words`, `parents` and, if given, `labels` and `relations`.

    The labels -2 to 2 become the classes 0 to 4. They are ignored if `classes` is None.
    """
    # A one-word sentence looks the same in both forms, so the first longer one decides.
    longer = (row for _, row in parallel_lines(files, encoding, setting) if len(row["words"]) > 1)
    dependency = next((len(row["parents"]) <= len(row["words"]) for row in longer), False)
    for line, row in parallel_lines(files, encoding, setting):

        def fail(_: int, cause: str, line: int = line) -> InputError:
            return InputError(f"{files['parents']}:{line}: {cause}")

        parents = list(map(_number, row["parents"]))
        labels = None
        if "labels" in row and classes is not None:
            labels = _labels(row["labels"], len(parents), classes, f"{files['labels']}:{line}")
        if dependency:
            relations = row.get("relations")
            yield lower(line, fail, row["words"], parents, relations=relations, labels=labels)
        else:
            yield constituency_tree(line, fail, row["words"], parents, labels)


def parallel_lines(
    files: Files, encoding: str = "utf-8", setting: str | None = None
) -> Iterator[tuple[int, dict[str, list[str]]]]:
    """Each line's number and its fields in every file. Lines that are blank in all are skipped."""
    with ExitStack() as stack:
        readers = (reading(file, "rt", encoding, setting) for file in files.values())
        opened = list(map(stack.enter_context, readers))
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


def _number(text: str) -> Any:
    """What is not a number stays text, for `children_of` to report."""
    return int(text) if text.isdecimal() and len(text) < 10 else text


def _labels(texts: Sequence[str], count: int, classes: int, place: str) -> list[int]:
    if len(texts) != count:
        raise InputError(f"{place}: {len(texts)} labels for {count} nodes")
    if wrong := [text for text in texts if text not in _LABELS]:
        raise InputError(f"{place}: the label {wrong[0][:40]!r} is not -2 to 2, or # for none")
    labels = [_LABELS[text] for text in texts]
    if max(labels) >= classes:
        raise InputError(f"{place}: these labels are five classes, but {classes} are expected")
    return labels
