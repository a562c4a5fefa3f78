"""A phrase as a bag of features, for the linear baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Annotated, Literal

from annotated_types import Ge

from rntn.text.lexicons import SentimentLexicon, lexicon
from rntn.text.normal import normalise
from rntn.text.stemming import Stemmer, stemmer
from rntn.text.tagging import pos_tags
from rntn.text.tokenizers import Tokenizer, tokenize

_normalise = cache(normalise)


@dataclass(frozen=True)
class Features:
    ngrams: Annotated[int, Ge(1)] = 1
    """The longest run of words that is a feature."""
    tokenizer: Literal["gold"] | Tokenizer = "gold"
    """`gold` keeps the tree's words; the others split the phrase anew, from running text."""
    stemmer: Stemmer = "none"
    tags: bool = False
    """Whether each word is also a feature together with its part of speech."""
    lexicon: Literal["none"] | SentimentLexicon = "none"
    """Adds two features: the summed polarity of the positive words, and of the negative ones."""

    def of(self, phrase: Sequence[str]) -> dict[str, float]:
        """The features of a phrase. An n-gram is 1 however often it occurs."""
        tokens = self._tokens(phrase)
        tagged = self.tags or self.stemmer == "wordnet" or self.lexicon == "sentiwordnet"
        tags = pos_tags(tuple(tokens)) if tagged else [""] * len(tokens)
        words = list(map(_normalise, tokens))
        stems = (
            words
            if self.stemmer == "none"
            else list(map(stemmer(self.stemmer), words, tags, strict=True))
        )

        bag = dict.fromkeys(stems, 1.0)
        for n in range(2, self.ngrams + 1):
            runs = zip(*(stems[start:] for start in range(n)), strict=False)
            bag |= dict.fromkeys(map(" ".join, runs), 1.0)
        # No word holds a tab, so these cannot be taken for n-grams.
        if self.tags:
            bag |= {f"{stem}\t{tag}": 1.0 for stem, tag in zip(stems, tags, strict=True)}
        if self.lexicon != "none":
            totals = {"\tpositive": 0.0, "\tnegative": 0.0}
            for polarity in filter(None, map(lexicon(self.lexicon), words, tags, strict=True)):
                totals["\tpositive" if polarity > 0 else "\tnegative"] += abs(polarity)
            bag |= totals
        return bag

    def _tokens(self, phrase: Sequence[str]) -> Sequence[str]:
        if self.tokenizer == "gold":
            return [_normalise(word, False) for word in phrase]
        return _split_anew(tuple(phrase), self.tokenizer)


# The systems of a feature study split the same sentences.
@lru_cache(maxsize=2**16)
def _split_anew(phrase: tuple[str, ...], tokenizer: Tokenizer) -> Sequence[str]:
    return tokenize(running_text(phrase), tokenizer)


def running_text(words: Sequence[str]) -> str:
    """Treebank words joined as a writer would have: `is n't bad .` becomes `isn't bad.`"""
    from nltk.tokenize.treebank import TreebankWordDetokenizer

    # The detokeniser tells opening quotes from closing ones by their treebank forms.
    plain = [word if word in ("``", "''") else _normalise(word, False) for word in words]
    return TreebankWordDetokenizer().detokenize(plain)
