"""What the label of a node says in a tree file: a class, a score, a category, or several."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rntn.errors import InputError
from rntn.trees.tree import MAX_CLASSES
from rntn.trees.trees import FEATURES, UNLABELLED, Trees

LABEL_KEYS = ("label", "sentiment", "score")
"""The names under which a label may stand, as in `NP|sentiment=3` or `# label = 3`."""
PAIR = "PAIR"
"""The category of a root whose two children are a pair of sentences."""

_NUMBER = r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?"
_IS_NUMBER = re.compile(_NUMBER, re.ASCII).fullmatch
_IS_INTEGER = re.compile(r"[+-]?\d{1,9}", re.ASCII).fullmatch
_NUMBER_FIRST = re.compile(rf"({_NUMBER}|_)(?:[#|:](.+))?", re.ASCII).fullmatch
_NUMBER_LAST = re.compile(rf"(.+)[#|:]({_NUMBER})", re.ASCII).fullmatch
_ATTRIBUTE = re.compile(r"\|([A-Za-z]+)=([^|]*)")
# As in NP-SBJ-1: the category, its function tags, and an index that only traces need.
_FUNCTION_TAGS = re.compile(r"([A-Z]+)((?:-[A-Z]+)*)(?:[-=]\d+)*").fullmatch
_LARGEST_SCORE = float(np.finfo(np.float32).max)


class Tag(NamedTuple):
    """All that one node's label says."""

    label: int
    features: Mapping[str, Any]
    """Any of `target`, `category` and `relation`."""
    word: int = 0
    """In a dependency tree, the place of the node's own word, counted from 1."""


class LabelReader:
    """Reads the labels of one file. The caller adds the place to an error.

    Args:
        classes: How many classes there are, or their names. With None, labels are ignored.
        scores: Whether whole numbers are scores too, as other numbers always are.
    """

    def __init__(self, classes: int | Sequence[str] | None = MAX_CLASSES, scores: bool = False):
        names = classes if isinstance(classes, Sequence) else None
        self._names = {name.casefold(): at for at, name in enumerate(names or ())}
        self.classes: Any = classes if names is None else len(names)
        self.scores = scores
        self._has_minus_one = self._has_negative_score = False

    def value(self, text: str) -> Tag:
        """A class or a score. `-1` and `_` stand for neither."""
        if self.classes is None or text in ("", "_"):
            return Tag(UNLABELLED, {})
        if not _IS_NUMBER(text):
            if text.casefold() in self._names:
                return Tag(self._names[text.casefold()], {})
            names = ", ".join(self._names) or "data.class_names"
            raise InputError(
                f"the label {text[:40]!r} is not a number or one of {names}; use -1 for no label"
            )
        is_score = text != "-1" and (self.scores or not _IS_INTEGER(text))
        self._has_minus_one |= text == "-1"
        self._has_negative_score |= is_score and float(text) < 0
        if self._has_minus_one and self._has_negative_score:
            raise InputError("among negative scores, write -1.0 for that score and _ for no score")
        if is_score and abs(float(text)) <= _LARGEST_SCORE:
            return Tag(UNLABELLED, {"target": float(text)})
        if is_score or not UNLABELLED <= int(text) < self.classes:
            advice = f"use 0 to {self.classes - 1}, or -1 for none"
            raise InputError(f"the label {text[:40]} is out of range: {advice}")
        return Tag(int(text), {})

    def tag(self, text: str) -> Tag:
        """A label in brackets: `3`, `NP-SBJ-1`, `3#NP`, `NP|3`, `NP|sentiment=3|prob=0.7`."""
        attributes = {key.lower(): value for key, value in _ATTRIBUTE.findall(text)}
        category, value = _ATTRIBUTE.sub("", text), ""
        if found := _NUMBER_FIRST(category):
            value, category = found.groups("")
        elif found := _NUMBER_LAST(category):
            category, value = found.groups()
        elif re.match(r"[+−-]?\d", category) or category.casefold() in self._names:
            value, category = category, ""
        relation, word = attributes.get("relation", ""), attributes.get("word", "0")
        if not _IS_INTEGER(word):
            raise InputError(f"in the label {text[:40]!r}, word= is not a whole number")
        if word == "0" and (found := _FUNCTION_TAGS(category)):
            category, relation = found[1], relation or found[2][1:]
        tag = self.value(named_label(attributes) or value)
        syntax = {"category": category, "relation": relation} if category or relation else {}
        return Tag(tag.label, {**tag.features, **syntax}, int(word))

    def finished(self, trees: Trees) -> Trees:
        """The trees with one kind of label: `3` beside `2.5` is a score, and `3.0` a class."""
        if trees.targets is None and not self.scores:
            return trees
        values = np.where(trees.labels == UNLABELLED, trees.feature("target"), trees.labels)
        given = values[~np.isnan(values)]
        if self.scores or ((given % 1 != 0) | (given < 0) | (given >= self.classes)).any():
            labels, targets = np.full_like(trees.labels, UNLABELLED), values
        else:
            labels, targets = np.nan_to_num(values, nan=UNLABELLED), np.full_like(values, np.nan)
        trees = trees.with_labels(labels).with_features(target=targets.astype(np.float32))
        return trees.without_empty_features()


def named_label(attributes: Mapping[str, str | None]) -> str:
    """The label among attributes, whatever the case of its name; else an empty string."""
    lowered = {key.lower(): value for key, value in attributes.items()}
    return next((value for key in LABEL_KEYS if (value := lowered.get(key))), "")


def word_columns(tags: Sequence[Tag]) -> dict[str, Any]:
    """The tags of a sentence's words, as the keyword arguments of `dependency.lower`."""
    names = {"relations": "relation", "categories": "category", "targets": "target"}
    return {"labels": [tag.label for tag in tags]} | {
        plural: [tag.features.get(name, FEATURES[name]) for tag in tags]
        for plural, name in names.items()
    }


def is_number(text: str) -> bool:
    return bool(_IS_NUMBER(text))


def written_tags(trees: Trees) -> list[str]:
    """Each node's label in brackets, such that `LabelReader.tag` reads it back."""
    values = np.array(list(map(str, range(-1, trees.labels.max() + 1))), object)[trees.labels + 1]
    if trees.targets is not None and trees.targets.ndim == 1 and trees.labels.max() < 0:
        values = np.where(np.isnan(trees.targets), "_", trees.targets.astype(str))
    if not trees.features.keys() & {"category", "relation", "head", "pair"}:
        return values.tolist()

    def tag(value: str, category: str, relation: str, word: int) -> str:
        if not word and relation and _FUNCTION_TAGS(f"{category}-{relation}"):
            category, relation = f"{category}-{relation}", ""
        bare = value in ("-1", "_") and not category[:1].isdigit()
        text = (category if bare else f"{value}#{category}") if category else value
        return text + f"|word={word}" * bool(word) + f"|relation={relation}" * bool(relation)

    categories = np.where(trees.feature("pair"), PAIR, trees.feature("category"))
    places = (trees.positions - trees.sentence_starts + 1)[trees.head_words]
    columns = values, categories, trees.feature("relation"), places * (trees.head_words >= 0)
    return list(map(tag, *(column.tolist() for column in columns), strict=True))
