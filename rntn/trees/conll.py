"""Dependency trees in CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from rntn.errors import InputError
from rntn.trees.dependency import lower
from rntn.trees.labels import LabelReader, Tag, named_label, word_columns
from rntn.trees.tree import MAX_WORDS, Tree

_FIRST_WORD = re.compile(r"\s*(1|1-\d+|0\.1)(\t[^\t]+){5}\t(-?\d+|_)(\t[^\t]+){3}\s*$")


def is_conllu(lines: Iterable[str]) -> bool:
    """Whether a text begins, after blank lines and comments, with the ten columns of a word."""
    return bool(_FIRST_WORD.match(next(filter(has_content, lines), "")))


def has_content(line: str) -> bool:
    return bool(line.strip()) and not line.startswith("#")


def scan_conllu(lines: Iterable[str], source: str, reader: LabelReader) -> Iterator[Tree]:
    """Stream the trees. Multiword tokens and empty nodes, such as `1-2` and `8.1`, are left out."""
    # The package is imported here so that reading PTB brackets does not wait for it.
    from conllu.exceptions import ParseException
    from conllu.parser import DEFAULT_FIELDS, parse_comment_line, parse_line

    comments: dict[str, Any] = {}
    label: Tag | None = None
    words: list[tuple[int, Any, Tag]] = []  # Each word's line, fields and tag.
    for number, raw in enumerate(_then_blank(lines), 1):
        line = raw.strip(" \t\r\n")
        try:
            if line.startswith("#"):
                comment = dict(parse_comment_line(line))
                comments |= comment
                label = reader.value(text) if (text := named_label(comment)) else label
            elif line:
                token = parse_line(line, DEFAULT_FIELDS)
                if not isinstance(token["id"], tuple):
                    words.append((number, token, _tag(token, len(words) + 1, reader)))
        except (ParseException, InputError) as error:
            raise InputError(f"{source}:{number}: {error}") from None
        if words and (not line or len(words) > MAX_WORDS):
            yield _tree(source, words, label, comments.get("sent_id") or "")
            comments, label, words = {}, None, []


def _then_blank(lines: Iterable[str]) -> Iterator[str]:
    yield from lines
    yield ""


def _tag(token: Any, expected_id: int, reader: LabelReader) -> Tag:
    if "deprel" not in token:
        raise InputError(f"{len(token)} columns; CoNLL-U has 10, with tabs between them")
    if token["id"] != expected_id:
        hint = "; a blank line must end each sentence" if token["id"] == 1 else ""
        raise InputError(f"the ID is {token['id']}, but this is word {expected_id}{hint}")
    if not token["form"]:
        raise InputError("the word is empty")
    tag = reader.value(named_label(token.get("misc") or {}))
    category = next((token[key] for key in ("upos", "xpos") if token[key] not in ("_", None)), "")
    relation = "" if token["deprel"] == "_" else token["deprel"]
    return Tag(tag.label, {**tag.features, "category": category, "relation": relation})


def _tree(source: str, words: list[tuple[int, Any, Tag]], label: Tag | None, row: str) -> Tree:
    numbers, tokens, tags = map(list, zip(*words, strict=True))
    heads: list[Any] = ["_" if token["head"] is None else token["head"] for token in tokens]
    if label is not None and 0 in heads:
        root = heads.index(0)
        tags[root] = Tag(label.label, {**tags[root].features, **label.features})

    def fail(word: int, cause: str) -> InputError:
        return InputError(f"{source}:{numbers[word]}: {cause}")

    tree = lower(numbers[0], fail, [token["form"] for token in tokens], heads, **word_columns(tags))
    return tree.with_root(row=row)
