"""Which of a table's columns hold the text, the label and the row's id."""

import re
from collections.abc import Sequence
from typing import NamedTuple

Column = str | int
"""A name, or a position from 0."""
Columns = Column | Sequence[Column]

# What the defaults `text` and `label` also stand for, best first. Two names are a sentence pair.
USUAL_TEXTS = [
    names.split()
    for names in (
        *("text", "question sentence", "sentence", "sentence1 sentence2", "sentencea sentenceb"),
        *("premise hypothesis", "text1 text2", "texta textb", "question1 question2"),
        *("review", "reviewtext", "tweet", "tweettext", "comment", "phrase", "tokens"),
    )
]
USUAL_LABELS = [
    [name]
    for name in (
        *("label", "goldlabel", "sentiment", "polarity", "labels", "class", "target"),
        *("relatednessscore", "isduplicate", "score"),
    )
]
_IDS = ["id", "idx", "rowid", "pairid", "phraseid", "tweetid", "reviewid", "textid", "uid", "guid"]
_IDS += ["index", "sentenceid"]


class Places(NamedTuple):
    """The positions of the columns that matter. Those that a table lacks are empty."""

    texts: list[int]
    labels: list[int]
    id: list[int]
    phrase: list[int]
    sentence_id: list[int]


def column(argument: str) -> Column:
    """A command-line argument as a name or a position."""
    return int(argument) if re.fullmatch(r"[0-9]{1,9}", argument) else argument


def listed(columns: Columns | None) -> list[Column]:
    return [] if columns is None else [columns] if isinstance(columns, str | int) else [*columns]


def name_key(name: str) -> str:
    """The same for `Sentence_A` and `sentence a`."""
    return re.sub(r"[\s\ufeff]|(?<=\w)[_-](?=\w)", "", name.casefold())


def find_places(header: Sequence[str], text: Columns, label: Columns | None) -> Places:
    keys = [name_key(name) for name in header]
    texts = _find(keys, USUAL_TEXTS if text == "text" else [listed(text)])
    labels = _find(keys, USUAL_LABELS if label == "label" else [listed(label)])
    rest = ["\0" if at in texts + labels else key for at, key in enumerate(keys)]
    others = (_find(rest, [[name] for name in names]) for names in (_IDS, ["phrase"], _IDS[-1:]))
    return Places(texts, labels, *others)


def _find(keys: list[str], choices: Sequence[Sequence[Column]]) -> list[int]:
    """The positions of the first choice whose columns are all there."""
    places: dict[Column, int] = {at: at for at in range(len(keys))}
    places |= {key: at for at, key in reversed(list(enumerate(keys)))}
    for choice in choices:
        wanted = [each if isinstance(each, int) else name_key(each) for each in choice]
        if all(each in places for each in wanted):
            return [places[each] for each in wanted]
    return []
