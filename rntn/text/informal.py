"""What people type and a treebank does not hold: entities, emoji, addresses, lost apostrophes.

The rules here run before and after NLTK's, on raw text alone. A tree's words are never changed.
"""

import html.entities
import json
import re
from collections.abc import Sequence

import numpy as np
import regex
from jaxtyping import Bool

SHORT_FORMS = frozenset(
    "min mins sec secs hr hrs yr yrs lb lbs oz esp misc ep eps pt pts pp ch "  # noqa: SIM905
    "tue tues thu thur thurs fri jun jul sep sen gen".split()
)
"""Abbreviations that the treebank lacks. They keep their full stop too."""

LONGEST_PIECE = 2000
"""A longer run with no space is not language. It is one token, since splitting it is quadratic."""

# The real words `its`, `were`, `well`, `ill`, `id`, `hell`, `shell`, `wed`, `shed` and `lets` stay.
# `cant` and `wont` are words too, but far rarer than the contractions.
_NEGATED = (
    "ai are ca could did does do had has have is might must need sha should was were wo would"
)
_HOSTS = {
    "n't": _NEGATED,
    "'m": "i",
    "'s": "he she that there here what where who",
    "'re": "you they",
    "'ve": "i you we they could should would must might",
    "'ll": "you they it that",
    "'d": "you they",
}
_CONTRACTIONS = {
    host + clitic.replace("'", ""): len(host) + clitic.index("'")
    for clitic, hosts in _HOSTS.items()
    for host in hosts.split()
}
"""Where the apostrophe belongs in each."""
_TO_MEND = {*_CONTRACTIONS, *SHORT_FORMS, "nt"}
_MISTYPED = re.compile(rf"\b({'|'.join(_NEGATED.split())})(?:(n)[;\"′＇]|['’](n))(t)\b", re.I)

_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7}|#x[\da-f]{1,6}|[a-z]\w{1,30});", re.IGNORECASE)
_ESCAPE = re.compile(r"""\\(?:u[\da-fA-F]{4}(?:\\u[dD][c-fC-F][\da-fA-F]{2})?|["']|n(?![a-z]))""")

_PATH = r"""[\w\-.~:/?#@!$&*+,;=%]*[\w/=]"""
_ADDRESS = rf"""
    (?i:https?://|\bwww\.){_PATH}
    | (?<![\w.+-]) [\w.+-]++ @ [\w-]++ (?:\.[a-z\d-]++|\.[A-Z\d-]++(?![a-z]))+
    | (?<![\w.-]) (?:[\w-]++\.)+ (?:(?:com|org|net|edu|gov|info|io|uk)\b(?:/{_PATH})?
                                   | [a-z]{{2}}/{_PATH})
"""
_TAG = r"(?<!\w)@\w+ | \#\d*[^\W\d]\w*"
_EMOTICON = r"""
    (?: >?[:;=]['’]?[-^]?(?:\)+|\(+|D+|[\]\[PpOoS/\\|]) | </?3+ ) (?![\w/])
    | (?<!\w) (?: [-^>;]_+[-^<;] | \^[.-]?\^ | >\.< ) (?!\w)
    | ^ (?: [()]-?[:;] | [:;]-?[*3] | D: ) $
"""
_EMOJI = r"(?![\x00-\x7f´])(?=[\p{S}\p{Extended_Pictographic}¡¿•])\X"
_WORD, _WORD_BEFORE = r"(?=\p{L}{2})", r"(?<=\p{L}{2})"
_SEGMENT = regex.compile(
    rf"""
    (?P<whole> {_ADDRESS} | {_TAG} | {_EMOTICON} | {_EMOJI} | -[LR][RSC]B- | \b(?i:and/or)\b
        | {_WORD_BEFORE} (?: \\?/+ | [~|^+=\\]+ | -(?![\w-]) )
        | (?: (?<!/)\\?/++ | (?<![~|^+=])[~|^+=]++ | (?<![\w-])- ) {_WORD} )
    | (?P<quote> (?<![\w'.,!?)])'(?!(?i:em|til|tis|twas|cause|ll|re|ve)\b) {_WORD} )
    # What is left is emphasis, which is dropped.
    | (?<![\w*\\]) [_*]++ (?=\p{{L}})
    | (?<=\p{{L}}[.,!?:]*) _++ (?![^\W_]) | {_WORD_BEFORE} _++ {_WORD}
    | (?<=\p{{L}}{{3}}[.,!?:]*) \*{{1,3}}+ (?![\w*])
    | [\u200e\u200f\u2060]
    """,
    regex.VERBOSE,
)
_DECORATION = regex.compile(f"{_ADDRESS} | {_TAG} | {_EMOTICON}", regex.VERBOSE)
_ASIDE = regex.compile(rf"{_ADDRESS} | @\w+", regex.VERBOSE)
_MISSING_SPACE = regex.compile(
    rf"""
    (?: {_ADDRESS} ) (*SKIP)(*FAIL)
    | (?: [a-z]{{2}} [)"”]? (?: \.[)"”]?(?=[A-Z]) | [!?]++[)"”]?(?=\p{{L}}) )
        | (?: [A-Z]{{3}} | \d ) [)"”]? (?:\.|[!?]++) (?=[A-Z][a-z]|I\b)
        | [a-z]{{3}} \. (?= (?:[a-z]{{5,}}|i|it|its|the|this|they|but|and|he|she|we|you|not)
                            \b (?!\.\w) )
      ) \K
    """,
    regex.VERBOSE,
)
# Most pieces are a word with some punctuation, and need none of the slower patterns.
_ORDINARY = re.compile(r"""["(]?[A-Za-z\d]+(?:(?:-|'(?!nt))[A-Za-z\d]+)*[")]?[.,;:!?]*"?""")


def unescaped(text: str) -> str:
    r"""The characters that HTML entities and JSON escapes stand for, as in scraped text.

    >>> unescaped(r"isn&amp;#39;t it\u002c R&D?")
    "isn't it, R&D?"
    """
    if "\\" in text:
        text = _ESCAPE.sub(lambda m: _shown(m[0], _escaped(m[0])), text)
    if "&" in text:
        text = _ENTITY.sub(lambda m: _shown(m[0], _entity(m[1])), text)
    return text


def _escaped(escape: str) -> str:
    return "'" if escape == "\\'" else json.loads(f'"{escape}"')


def _entity(name: str) -> str:
    # `html.unescape` alone would also read the `&not` of `&notes;`.
    known = name.startswith("#") or f"{name};" in html.entities.html5
    return html.unescape(f"&{name};") if known else f"&{name};"


def _shown(escape: str, character: str) -> str:
    """An escape never becomes a line end, a control character or half of a UTF-16 pair."""
    if character.isspace():
        return " "
    return escape if regex.match(r"[\p{Cc}\p{Cs}]", character) else character


def spaced(piece: str) -> list[str]:
    """A piece of text, cut where the space after a sentence is missing, as in `great.The`."""
    if piece.isalnum() or len(piece) > LONGEST_PIECE or _ORDINARY.fullmatch(piece):
        return [piece]
    cuts = [match.end() for match in _MISSING_SPACE.finditer(piece)]
    return [piece[start:stop] for start, stop in zip([0, *cuts], [*cuts, None], strict=True)]


def segments(piece: str) -> list[str]:
    """A piece of text in parts: even ones are for the tokeniser, and odd ones are whole tokens.

    >>> segments("(bad/dull😡)")
    ['(bad', '/', 'dull', '😡', ')']
    """
    if piece.isalnum() or _ORDINARY.fullmatch(piece):
        return [piece]
    if len(piece) > LONGEST_PIECE:
        return ["", piece, ""]
    parts = []
    for part in spaced(_MISTYPED.sub(r"\1\2\3'\4", piece)):
        start = 0
        for match in _SEGMENT.finditer(part):
            parts += [part[start : match.start()], "`" if match["quote"] else match["whole"] or ""]
            start = match.end()
        parts += [part[start:], ""]
    return parts[:-1]


def mended(tokens: list[str]) -> list[str]:
    """The tokens of a piece, with `didnt` as `did n't` and with `min.` as one."""
    if _TO_MEND.isdisjoint(map(str.lower, tokens)):
        return tokens
    result: list[str] = []
    for token in tokens:
        if at := _CONTRACTIONS.get(token.lower()):
            cut = at - (token.lower().endswith("nt"))
            result += [token[:cut], f"{token[cut:at]}'{token[at:]}"]
        elif token == "." and result and result[-1].lower() in SHORT_FORMS:
            result[-1] += token
        else:
            result.append("n't" if token == "nt" else token)
    return result


def is_aside(token: str) -> bool:
    """Whether a token is a handle, or the address of a page or a mailbox."""
    is_marked = "@" in token or "." in token[1:-1] or "/" in token
    return is_marked and _matches(_ASIDE, token)


def asides(tokens: Sequence[str]) -> Bool[np.ndarray, " tokens"]:
    found = set(filter(is_aside, set(tokens)))
    return np.fromiter(map(found.__contains__, tokens), bool, len(tokens))


def is_word(token: str) -> bool:
    """Whether a token is language, unlike punctuation, emoticons, addresses and hashtags."""
    return token.isalnum() or (any(map(str.isalnum, token)) and not _matches(_DECORATION, token))


def _matches(pattern: regex.Pattern[str], token: str) -> bool:
    """The search for an address takes quadratic time, so a very long token is never one."""
    return len(token) <= LONGEST_PIECE and bool(pattern.fullmatch(token))
