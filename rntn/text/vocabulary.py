"""Words as numbers, for the tree models."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Int

from rntn.text.normal import normalise

UNKNOWN = 0


@dataclass(frozen=True, eq=False)
class Vocabulary:
    forms: Sequence[str]
    """Normal forms. The first has the id 1, so no spelling is reserved for the unknown word."""
    lowercase: bool

    @classmethod
    def of(cls, words: Iterable[str], lowercase: bool) -> "Vocabulary":
        forms = (normalise(word, lowercase) for word in dict.fromkeys(words))
        return cls(list(dict.fromkeys(forms)), lowercase)

    def __len__(self) -> int:
        return len(self.forms) + 1

    def extended(self, forms: Iterable[str]) -> "Vocabulary":
        """More words; the present ones keep their ids."""
        return Vocabulary(list(dict.fromkeys([*self.forms, *forms])), self.lowercase)

    def ids(self, words: Sequence[str]) -> Int[np.ndarray, " words"]:
        """A word that is unknown as it is written falls back on its lower-case form."""
        known = {word: self._id(normalise(word, self.lowercase)) for word in set(words)}
        return np.fromiter(map(known.__getitem__, words), np.int32, len(words))

    def _id(self, form: str) -> int:
        return self._index.get(form) or self._index.get(form.lower(), UNKNOWN)

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self.forms, range(1, len(self)), strict=True))
