"""Paragraphs into sentences, each with its own text and its words.

The tokeniser already tells a full stop from an abbreviation's, so the cuts follow from its tokens.
"""

import gc
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

from rntn.text.informal import is_word, spaced
from rntn.text.tokenizers import Tokenizer, split_pieces, without_markup

# A treebank's word may hold a no-break space. In ordinary text it is a space like any other.
_GIVEN_WORD = re.compile(r"(?:\S|\xa0)+")
_STOPS = frozenset(".!?。")
_CLOSERS = frozenset({"''", "'", '"', ")", "]", "}", "»"})
_BEFORE_A_NAME = frozenset(
    "mr. mrs. ms. dr. prof. capt. col. lt. sgt. rev. gov. sen. gen. mt. "  # noqa: SIM905
    "vs. v. cf. e.g. i.e. esp.".split()
)
_BEFORE_A_NUMBER = frozenset({"no", "nos", "fig", "op", "p"})
_OPENERS = frozenset(
    "A After All Also Although An And Anyway As At Avoid Because But Ca Did Do "  # noqa: SIM905
    "Even Every Everything Finally For He Her Here His How However I If In Is It Its Just Maybe "
    "Most My No Not Nothing Now On One Only Or Our Overall Sadly She So Some Still That The Their "
    "Then There These They This Those Though Too Unfortunately Very We Well What When While Why "
    "With Yet You Your".split()
)
"""Words that are capitalised only where they begin a sentence."""


class Sentence(NamedTuple):
    text: str
    words: list[str]


@contextmanager
def _uncollected() -> Iterator[None]:
    """Splitting makes many small lists and no cycles. Collecting garbage would double its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_uncollected()
def split_sentences(
    paragraphs: Sequence[str], tokenizer: Tokenizer = "treebank"
) -> list[list[Sentence]]:
    """The sentences of each paragraph. Under `whitespace` a paragraph is one sentence.

    >>> [each.text for each in split_sentences(["Dr. No is fun. Go!"])[0]]
    ['Dr. No is fun.', 'Go!']
    """
    if tokenizer == "whitespace":
        lines = ([w for w in _GIVEN_WORD.findall(each) if not w.isspace()] for each in paragraphs)
        return [[Sentence(" ".join(words), words)] if words else [] for words in lines]
    texts = [without_markup(paragraph, tokenizer).split() for paragraph in paragraphs]
    parts = {piece: spaced(piece) for piece in dict.fromkeys(chain.from_iterable(texts))}
    distinct = list(dict.fromkeys(chain.from_iterable(parts.values())))
    tokens = dict(zip(distinct, split_pieces(distinct, tokenizer), strict=True))
    described = {
        piece: [_piece(" " * (at == 0) + x, tokens[x]) for at, x in enumerate(each) if tokens[x]]
        for piece, each in parts.items()
    }
    return [_sentences([part for piece in text for part in described[piece]]) for text in texts]


def split_mixed(paragraphs: Sequence[tuple[str, bool]]) -> list[list[Sentence]]:
    """The sentences of each paragraph, which comes with whether it is tokenised already."""
    split = {}
    for kind in {tokenized for _, tokenized in paragraphs}:
        texts = [text for text, tokenized in paragraphs if tokenized == kind]
        split[kind] = iter(split_sentences(texts, "whitespace" if kind else "treebank"))
    return [next(split[tokenized]) for _, tokenized in paragraphs]


class _Piece(NamedTuple):
    text: str
    """With the space before it, if it had one."""
    tokens: list[str]
    has_word: bool
    may_end: bool


def _piece(text: str, tokens: list[str]) -> _Piece:
    if tokens[-1].isalnum():
        return _Piece(text, tokens, True, False)
    return _Piece(text, tokens, any(map(is_word, tokens)), _may_end(tokens))


def _sentences(pieces: list[_Piece]) -> list[Sentence]:
    cuts, end = [], None
    # Hashtags and links after the last word belong to its sentence.
    last = next((at for at in reversed(range(len(pieces))) if pieces[at].has_word), -1)
    for at, piece in enumerate(pieces[: last + 1]):
        if end and _opens(piece, end, adjacent=end is pieces[at - 1]):
            cuts.append(at)
            end = None
        if piece.may_end:
            end = piece
        elif piece.has_word:
            end = None
    groups = (pieces[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))
    return [
        Sentence("".join([p.text for p in group]).lstrip(), [w for p in group for w in p.tokens])
        for group in groups
        if group
    ]


def _last(tokens: list[str]) -> str:
    if tokens[-1] not in _CLOSERS:
        return tokens[-1]
    return next((token for token in reversed(tokens) if token not in _CLOSERS), "")


def _may_end(tokens: list[str]) -> bool:
    last = _last(tokens)
    return last[-1:] in _STOPS and not last.endswith("..") and last.lower() not in _BEFORE_A_NAME


def _opens(piece: _Piece, end: _Piece, adjacent: bool) -> bool:
    """Whether a piece after a stop begins a sentence, unlike `he` in `"Go!" he said`."""
    first, stop = piece.tokens[0], _last(end.tokens)
    abbreviated = stop != "." and stop.endswith(".")
    if not piece.has_word:
        # Further punctuation, an emoticon or an emoji belongs to what it follows.
        return not abbreviated and (first in ("``", "(", "[") or first.startswith(("@", "#")))
    if stop.lower() == "etc." and not end.text.endswith(")"):
        return first[0].isupper()
    if abbreviated or not adjacent or end.text.endswith(("!)", "?)")):
        return first in _OPENERS
    if first[0].isdigit() and end.text.lstrip(' ("').lower().removesuffix(".") in _BEFORE_A_NUMBER:
        return False
    return end.text[-1] in _STOPS or not first[0].islower()
