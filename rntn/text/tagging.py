"""Penn Treebank part-of-speech tags, from NLTK's averaged perceptron."""

from functools import cache, lru_cache
from typing import Any

from rntn.text.nltk_data import require


# Tagging is the slowest step of a feature study, and its systems tag the same sentences.
@lru_cache(maxsize=2**16)
def pos_tags(words: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(tag for _, tag in _tagger().tag(list(words)))


@cache
def _tagger() -> Any:
    from nltk.tag import PerceptronTagger

    require("averaged_perceptron_tagger_eng")
    return PerceptronTagger()
