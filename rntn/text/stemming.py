"""Stemmers, from the gentle (WordNet's lemmas) to the harsh (Lancaster)."""

from collections.abc import Callable
from functools import cache
from typing import Literal

from rntn.text.nltk_data import require

Stemmer = Literal["none", "porter", "lancaster", "wordnet"]


@cache
def stemmer(name: Stemmer) -> Callable[[str, str], str]:
    """A function from a lower-case word and its Penn tag, which only WordNet reads, to a stem."""
    if name == "none":
        return lambda word, tag: word
    from nltk import stem

    if name == "wordnet":
        require("wordnet")
        lemmatise = cache(stem.WordNetLemmatizer().lemmatize)
        return lambda word, tag: lemmatise(word, pos) if (pos := wordnet_pos(tag)) else word
    cut = cache({"porter": stem.PorterStemmer, "lancaster": stem.LancasterStemmer}[name]().stem)
    return lambda word, tag: cut(word)


def wordnet_pos(tag: str) -> str | None:
    """WordNet's part of speech for a Penn tag; None for the closed classes, which it lacks."""
    return {"NN": "n", "VB": "v", "JJ": "a", "RB": "r"}.get(tag[:2])
