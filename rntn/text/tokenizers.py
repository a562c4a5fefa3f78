"""NLTK's tokenisers, made to split running text the way the treebank's words are split.

Text is first cut at white space into pieces, and each piece is then split without looking at its
neighbours. So a corpus pays for its distinct pieces only, and needs no sentence splitter.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, get_args

from rntn.errors import InputError
from rntn.text.informal import mended, segments, unescaped

Tokenizer = Literal["whitespace", "treebank", "tweet"]

ABBREVIATIONS = frozenset(
    "al approx apr aug ave bros capt cf co col corp dec dept dr etc feb ft gov "  # noqa: SIM905
    "inc jan jr lt ltd mr mrs ms mt nov oct prof rev sept sgt sr st vol vs".split()
)
"""Words that keep their full stop, as initials do."""

_LINE_BREAK_TAG = re.compile(r"<br ?/?>", re.IGNORECASE)
_ALL_BUT_NO_BREAK_SPACE = re.compile(r"(?:\S|\xa0)+")
_TYPOGRAPHY = str.maketrans(
    {"’": "'", "ʼ": "'", "‘": "`", "“": ' "', "”": '" ', "…": "...", "—": " -- ", "–": " -- "}
    | dict.fromkeys("\0\ufeff\u200b", " ")
    | {"\xad": ""}
)
_BACKWARD_APOSTROPHE = re.compile(r"(?<=\w)[`´](?=\w)")
_FUSED = frozenset({"cannot", "gimme", "gonna", "gotta", "lemme", "wanna"})
_WHOLE = re.compile(r"<\w+>|-[LR][RSC]B-|'\d0s|'em|'til|n't|'(?:s|d|m|ll|re|ve)|``|''", re.I)
_FULL_STOP = re.compile(r"(?<![\w.])((?:\w+\.)*\w+|)\.(?![\w.])")
_MISSING_SPACE = re.compile(r"(?<=[a-z]{2}\.)(?=[A-Z])")
_INITIALS = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]|[A-HJ-Z]")
_CLITIC = re.compile(r"(?<=\w)(?=(?:n't|'(?:s|d|m|ll|re|ve))\b)", re.IGNORECASE)
_PLAIN = re.compile(
    r"(\()?('\d0s|'em|[A-Za-z0-9]+?(?:-[A-Za-z0-9]+?)*)"
    r"(n't|'(?:s|d|m|ll|re|ve))?(\))?([.,;:!?]|\.\.\.)?"
)
_DRAWN_OUT = re.compile(r"([^\W\d])\1{3,}")
_SEPARATOR = "\0"
_PIECES_A_CALL = 512


def tokenize(text: str, name: Tokenizer = "treebank") -> list[str]:
    """Split raw text into words, as training and prediction do.

    HTML entities are decoded and missing apostrophes put back. Emoji, emoticons, addresses, handles
    and hashtags are whole words. Case is kept.

    Args:
        text: Any text.
        name: `treebank` splits as the Penn Treebank does, `tweet` also shortens `sooooo`, and
            `whitespace` is for text that is tokenised already.

    >>> tokenize("Mr. Smith isnt funny :( Go (now)!")
    ['Mr.', 'Smith', 'is', "n't", 'funny', ':(', 'Go', '(', 'now', ')', '!']
    """
    pieces = _ALL_BUT_NO_BREAK_SPACE.findall(without_markup(text, name))
    return [token for tokens in split_pieces(pieces, name) for token in tokens]


def without_markup(text: str, name: Tokenizer, informal: bool = True) -> str:
    """`text` with escapes decoded, and HTML breaks and U+00A0 as spaces, unless it is tokenised."""
    if name == "whitespace":
        return text
    text = unescaped(text) if informal else text
    return _LINE_BREAK_TAG.sub(" ", text).replace("\xa0", " ")


def split_pieces(pieces: Sequence[str], name: Tokenizer, informal: bool = True) -> list[list[str]]:
    """The tokens of each piece of text. `informal` adds the rules of that module."""
    if name not in get_args(Tokenizer):
        raise InputError(f"unknown tokenizer {name!r}; choose from {get_args(Tokenizer)}")
    if name == "whitespace":
        return [[p] if p.isalnum() else _ALL_BUT_NO_BREAK_SPACE.findall(p) for p in pieces]
    if not informal:
        return _split(pieces, name)
    parts = list(map(segments, pieces))
    split = map(mended, _split([text for each in parts for text in each[::2]], name))
    return [next(split) if len(each) == 1 else _joined(each, split) for each in parts]


def _joined(parts: list[str], split: Iterator[list[str]]) -> list[str]:
    """A piece's whole tokens, with the tokens of the text between them."""
    tokens = next(split)
    for whole, text in zip(parts[1::2], parts[2::2], strict=True):
        more = next(split)
        if more[:1] == ["``"] and not any(map(str.isalnum, text)):
            more[0] = "''"  # Without its word, a closing quotation mark looks like an opening one.
        tokens += [whole, *more] if whole else more
    return tokens


def _split(pieces: Sequence[str], name: Tokenizer) -> list[list[str]]:
    if name == "tweet":  # NLTK's own shortening would also turn 10000 into 1000.
        pieces = [_DRAWN_OUT.sub(r"\1\1\1", piece) for piece in pieces]
    tokens = [_plain_tokens(piece, name) for piece in pieces]
    hard = [at for at, piece in enumerate(pieces) if piece and not tokens[at]]
    split = _treebank if name == "treebank" else _tweet
    for start in range(0, len(hard), _PIECES_A_CALL):
        places = hard[start : start + _PIECES_A_CALL]
        plain = [_BACKWARD_APOSTROPHE.sub("'", pieces[at].translate(_TYPOGRAPHY)) for at in places]
        for at, parts in zip(places, split(plain), strict=True):
            tokens[at] = parts
    return tokens


def _plain_tokens(piece: str, name: Tokenizer) -> list[str]:
    """The tokens of a piece that is too plain to be worth NLTK's second of import time, or none."""
    if piece.isalnum() and (piece.isascii() or (name == "treebank" and "ʼ" not in piece)):
        return [] if piece.lower() in _FUSED else [piece]
    piece = piece.replace("’", "'")
    if _WHOLE.fullmatch(piece):
        return [piece]
    if name == "treebank" and (match := _PLAIN.fullmatch(piece)):
        opening, word, clitic, closing, mark = match.groups()
        parts = word.lower().split("-")
        if _FUSED.isdisjoint(parts) and not (mark == "." and _keeps_full_stop(word.split("-")[-1])):
            return [token for token in (opening, word, clitic, closing, mark) if token]
    return []


def _treebank(pieces: list[str]) -> list[list[str]]:
    from nltk.tokenize import NLTKWordTokenizer

    # One call for many pieces is several times faster than a call for each.
    text = "".join(f" {piece} {_SEPARATOR}" for piece in pieces)
    text = _FULL_STOP.sub(_detach_full_stop, _MISSING_SPACE.sub(" ", text))
    tokens = " ".join(NLTKWordTokenizer().tokenize(text))
    return [piece.split() for piece in tokens.split(_SEPARATOR)[:-1]]


def _detach_full_stop(match: re.Match[str]) -> str:
    word = match[1]
    if _keeps_full_stop(word):
        return match[0]
    # A quotation mark counts as a closing one only with no space before it.
    return f"{word} ." if match.string.startswith(('"', "'"), match.end()) else f"{word} . "


def _keeps_full_stop(word: str) -> bool:
    return word.lower() in ABBREVIATIONS or _INITIALS.fullmatch(word) is not None


def _tweet(pieces: list[str]) -> list[list[str]]:
    from nltk.tokenize import TweetTokenizer

    split = TweetTokenizer(match_phone_numbers=False).tokenize
    pieces = [piece.replace("``", '"').replace("''", '"') for piece in pieces]
    return [
        [part for token in split(p) for part in _CLITIC.sub(" ", token).split()] for p in pieces
    ]
