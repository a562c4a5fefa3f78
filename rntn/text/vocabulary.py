"""Words as numbers, for the tree models."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np
from jaxtyping import Int

from rntn.storage import digest
from rntn.text.informal import asides, is_aside
from rntn.text.normal import normalise
from rntn.text.respelling import respelt
from rntn.trees.trees import Trees

UNKNOWN = 0


@dataclass(frozen=True, eq=False, repr=False)
class Vocabulary:
    """The ids of words, and of syntactic features. The id 0 stands for anything unknown.

    Args:
        forms: The words in normal form. The first has the id 1.
        lowercase: Whether words are looked up in lower case.
        features: The known values of `category`, `relation` and `rule`, also counted from 1.
        informal: Whether words are read as people type them. An unknown word is then taken for the
            commonest known one that it may stand for, and handles and addresses are passed over.

    >>> vocabulary = rntn.Vocabulary.of(rntn.parse_trees("(1 (2 Not) (3 good))"))
    >>> vocabulary.ids(["not", "good", "great"]).tolist()
    [1, 2, 0]
    """

    forms: Sequence[str]
    lowercase: bool = True
    features: Mapping[str, Sequence[str]] = field(default_factory=dict)
    informal: bool = False

    @classmethod
    def of(
        cls, source: Trees | Iterable[str], lowercase: bool = True, informal: bool = False
    ) -> "Vocabulary":
        """The words and features of some trees, or the given words, in order of appearance.

        An `informal` vocabulary has the commonest words first, and no handle or address.
        """
        words = source.words if isinstance(source, Trees) else source
        counts: Counter[str] = Counter()
        for word, count in Counter(words).items():
            if not (informal and is_aside(word)):
                counts[normalise(word, lowercase)] += count
        forms = [form for form, _ in counts.most_common()] if informal else list(counts)
        found = _features(source) if isinstance(source, Trees) else {}
        features = {name: [x for x in dict.fromkeys(each) if x] for name, each in found.items()}
        return cls(forms, lowercase, features, informal)

    def __len__(self) -> int:
        return len(self.forms) + 1

    def __repr__(self) -> str:
        return f"Vocabulary({len(self.forms)} words)"

    # Equal vocabularies make equal networks, which share their compiled programs.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)

    def extended(self, forms: Iterable[str]) -> "Vocabulary":
        """With more words, in normal form. The present ones keep their ids."""
        return replace(self, forms=list(dict.fromkeys([*self.forms, *forms])))

    @property
    def feature_counts(self) -> dict[str, int]:
        return {name: len(values) + 1 for name, values in self.features.items()}

    def feature_ids(self, trees: Trees) -> dict[str, Int[np.ndarray, " nodes"]]:
        """Each node's ids, for the features that both the trees and this vocabulary have."""
        ids = {}
        if self.informal:
            others = np.append(0, np.cumsum(~asides(trees.words)))
            ids["aside"] = np.int32(others[trees.starts + trees.lengths] == others[trees.starts])
        for name, values in _features(trees).items() if self.features else ():
            index = {value: at for at, value in enumerate(self.features.get(name, ()), 1)}
            ids[name] = np.array([index.get(value, UNKNOWN) for value in values], np.int32)
        return ids

    def ids(self, words: Sequence[str]) -> Int[np.ndarray, " words"]:
        """A word that is unknown as it is written falls back on its lower-case form."""
        known = {word: self._id(normalise(word, self.lowercase)) for word in set(words)}
        return np.fromiter(map(known.__getitem__, words), np.int32, len(words))

    def _id(self, form: str) -> int:
        if self.informal and is_aside(form):
            return UNKNOWN
        found = self._index.get(form) or self._index.get(form.lower(), UNKNOWN)
        return found or (_respelt(form.lower(), self) if self.informal else UNKNOWN)

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.forms, range(1, len(self)), strict=True))

    @cached_property
    def _content(self) -> str:
        return digest(["\n".join(self.forms), self.lowercase, dict(self.features), self.informal])


@lru_cache(2**15)  # Respelling tries hundreds of words, and a stream meets its unknown ones again.
def _respelt(form: str, vocabulary: Vocabulary) -> int:
    return respelt(form, vocabulary._index)


def _features(trees: Trees) -> dict[str, np.ndarray]:
    found = {
        name: trees.features[name] for name in ("category", "relation") if name in trees.features
    }
    if found:
        # Dependency trees that have relations but no categories are told apart by their relations.
        kinds = next(iter(found.values()))
        left, right = kinds[trees.children]
        found["rule"] = np.where(trees.is_leaf, "", left + " " + right)
    return found
