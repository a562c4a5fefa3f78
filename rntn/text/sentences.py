"""Paragraphs into sentences, each with its own text and its words.

The tokeniser already tells a full stop from an abbreviation's, so the cuts follow from its tokens.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rntn.text.tokenizers import Tokenizer, split_pieces, without_markup

# A treebank's word may hold a no-break space. In ordinary text it is a space like any other.
_GIVEN_WORD = re.compile(r"(?:\S|\xa0)+")
_STOPS = frozenset(".!?。")
_CLOSERS = frozenset({"''", "'", '"', ")", "]", "}", "»"})


class Sentence(NamedTuple):
    text: str
    words: list[str]


def split_sentences(
    paragraphs: Sequence[str], tokenizer: Tokenizer = "treebank"
) -> list[list[Sentence]]:
    """The sentences of each paragraph. Under `whitespace` a paragraph is one sentence.

    >>> [each.text for each in split_sentences(["Dr. No is fun. Go!"])[0]]
    ['Dr. No is fun.', 'Go!']
    """
    cut = _GIVEN_WORD.findall if tokenizer == "whitespace" else str.split
    pieces = [cut(without_markup(paragraph, tokenizer)) for paragraph in paragraphs]
    distinct = list({piece: None for paragraph in pieces for piece in paragraph})
    tokens = dict(zip(distinct, split_pieces(distinct, tokenizer), strict=True))
    stops = {p for p in distinct if tokenizer != "whitespace" and _ends_in_stop(tokens[p])}

    def sentences(paragraph: list[str]) -> list[Sentence]:
        paragraph = [piece for piece in paragraph if not piece.isspace() and tokens[piece]]
        cuts = [
            at
            for at in range(1, len(paragraph))
            if paragraph[at - 1] in stops and _opens(tokens[paragraph[at]], paragraph[at - 1])
        ]
        parts = (paragraph[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))
        return [
            Sentence(" ".join(part), [word for piece in part for word in tokens[piece]])
            for part in parts
            if part
        ]

    return [sentences(paragraph) for paragraph in pieces]


def _ends_in_stop(tokens: list[str]) -> bool:
    last = next((token for token in reversed(tokens) if token not in _CLOSERS), "")
    return last in _STOPS or last.endswith("。")


def _opens(tokens: list[str], previous: str) -> bool:
    """Whether a piece that follows a stop begins a sentence, unlike `he` in `"Go!" he said`."""
    if not any(character.isalnum() for token in tokens for character in token):
        # Further punctuation, or an emoji, belongs to what it follows.
        return tokens[0] in ("``", "(", "[")
    if previous[-1] in _STOPS:
        return True
    return not tokens[0][0].islower() and not previous.endswith(("!)", "?)"))
