"""Sentiment lexicons, as the polarity of a word."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from rntn.text.nltk_data import require
from rntn.text.stemming import wordnet_pos

SentimentLexicon = Literal["opinion", "sentiwordnet"]


@cache
def lexicon(name: SentimentLexicon) -> Callable[[str, str], float]:
    """A function from a lower-case word and its Penn tag to a polarity between -1 and 1."""
    return {"opinion": _opinion, "sentiwordnet": _sentiwordnet}[name]()


def _opinion() -> Callable[[str, str], float]:
    """Hu and Liu's lists of positive and negative words."""
    from nltk.corpus import opinion_lexicon

    require("opinion_lexicon")
    positive, negative = set(opinion_lexicon.positive()), set(opinion_lexicon.negative())
    return lambda word, tag: (word in positive) - (word in negative)


def _sentiwordnet() -> Callable[[str, str], float]:
    """The mean over a word's senses, the k-th most common one weighing 1/k."""
    from nltk.corpus import sentiwordnet

    require("sentiwordnet", "wordnet")

    @cache
    def polarity(word: str, pos: str) -> float:
        scores = [s.pos_score() - s.neg_score() for s in sentiwordnet.senti_synsets(word, pos)]
        weights = [1 / rank for rank in range(1, len(scores) + 1)]
        return sum(s * w for s, w in zip(scores, weights, strict=True)) / (sum(weights) or 1)

    return lambda word, tag: polarity(word, pos) if (pos := wordnet_pos(tag)) else 0.0
