"""The one normal form of a word, for training, vector look-up and prediction alike."""

import re
import unicodedata

_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]", "-lcb-": "{", "-rcb-": "}"}
_ESCAPED_BRACKET = re.compile("|".join(_BRACKETS), re.IGNORECASE)
_QUOTES = {"``": '"', "''": '"', "`": "'"}
_TYPOGRAPHY = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "--", "—": "--"})


def normalise(word: str, lowercase: bool = True) -> str:
    """Undo treebank escapes and typography, so that `-LRB-` is `(` and `n’t` is `n't`."""
    if not word.isascii():
        # NFKC also turns U+00A0 into a space, which would split the word in a vector file.
        word = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY).replace(" ", "\xa0")
    word = unescaped(_QUOTES.get(word, word))
    return word.lower() if lowercase else word


def unescaped(word: str) -> str:
    """Undo a treebank's escapes of brackets, slashes and stars."""
    if "-" in word:
        word = _ESCAPED_BRACKET.sub(lambda match: _BRACKETS[match[0].lower()], word)
    return word.replace("\\/", "/").replace("\\*", "*")
