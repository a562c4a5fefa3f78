"""A table of word vectors, and the questions that can be put to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from rntn.errors import InputError
from rntn.text.normal import normalise

Analogy = Literal["3cosadd", "3cosmul"]


@dataclass(frozen=True, eq=False)
class WordVectors:
    """Words, and a vector for each. A word is looked up as written, and then in normal form.

    Args:
        words: Distinct words, the most frequent first where that is known.
        matrix: A row for each word.

    >>> vectors = rntn.WordVectors(["good", "fine"], np.array([[2.0, 0], [4, 3]]))
    >>> vectors["Good"].tolist(), "bad" in vectors
    ([2.0, 0.0], False)
    """

    words: Sequence[str]
    matrix: Float[np.ndarray, "words dim"]

    def __post_init__(self) -> None:
        if self.matrix.ndim != 2 or len(self.matrix) != len(self.words):
            raise InputError(f"{len(self.words)} words, but a matrix of shape {self.matrix.shape}")

    def __len__(self) -> int:
        return len(self.words)

    def __repr__(self) -> str:
        return f"WordVectors({len(self)} words, {self.dim} dimensions)"

    def __contains__(self, word: str) -> bool:
        return self.find(word) is not None

    def __getitem__(self, word: str) -> Float[np.ndarray, " dim"]:
        return self.matrix[self.row(word)]

    @property
    def dim(self) -> int:
        """The length of a vector."""
        return self.matrix.shape[1]

    @cached_property
    def index(self) -> dict[str, int]:
        """The row of each word, as it is written."""
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def normal_index(self) -> dict[str, int]:
        """The row for each normal form: the word spelt that way, or else its first variant."""
        rows: dict[str, int] = {}
        for row, word in enumerate(self.words):
            form = normalise(word)
            if form == word or form not in rows:
                rows[form] = row
        return rows

    @cached_property
    def unit(self) -> Float[np.ndarray, "words dim"]:
        """The matrix with each row at length 1."""
        return unit_rows(self.matrix)

    def find(self, word: str) -> int | None:
        """The row of a word, or None if it has no vector.

        Args:
            word: It is looked up as written, and then in normal form.

        >>> vectors = rntn.WordVectors(["good", "fine"], np.array([[2.0, 0], [4, 3]]))
        >>> vectors.find("FINE"), vectors.find("bad")
        (1, None)
        """
        row = self.index.get(word)
        return self.normal_index.get(normalise(word)) if row is None else row

    def row(self, word: str) -> int:
        """The row of a word. One that has no vector is an `InputError`.

        Args:
            word: It is looked up as written, and then in normal form.

        >>> vectors = rntn.WordVectors(["good", "fine"], np.array([[2.0, 0], [4, 3]]))
        >>> vectors.row("fine")
        1
        """
        if (row := self.find(word)) is None:
            raise InputError(f"{word!r} is not among the {len(self):,} words that have a vector")
        return row

    def first(self, count: int | None, also: Callable[[str], bool] | None = None) -> "WordVectors":
        """Keep the first words, and some of the later ones.

        Args:
            count: How many of the first. None keeps all.
            also: Accepts the later words that are to be kept.

        >>> vectors = rntn.WordVectors(["good", "fine"], np.array([[2.0, 0], [4, 3]]))
        >>> vectors.first(1).words
        ['good']
        """
        rows = list(range(len(self))[:count])
        if also:
            rows += [row for row in range(len(rows), len(self)) if also(self.words[row])]
        return WordVectors([self.words[row] for row in rows], self.matrix[rows])

    def normalised(self) -> "WordVectors":
        """The same vectors with the words in normal form, as the tree models look them up.

        >>> rntn.WordVectors(["Good", "-LRB-"], np.eye(2)).normalised().words
        ['good', '(']
        """
        rows = list(self.normal_index.values())
        return WordVectors(list(self.normal_index), self.matrix[rows])

    def neighbors(self, word: str, count: int = 10) -> list[tuple[str, float]]:
        """The nearest other words, each with its cosine u·v / (|u| |v|).

        Args:
            word: The word to start from.
            count: How many to give.

        >>> vectors = rntn.WordVectors(["good", "fine"], np.array([[2.0, 0], [4, 3]]))
        >>> vectors.neighbors("good")
        [('fine', 0.8)]
        """
        row = self.row(word)
        return self._best(self.unit @ self.unit[row], [row], count)

    def analogy(
        self, a: str, b: str, c: str, count: int = 10, method: Analogy = "3cosadd"
    ) -> list[tuple[str, float]]:
        """The best answers x to "a is to b as c is to x", with their scores.

        3CosAdd scores cos(x, b - a + c). 3CosMul scores cos(x, b) cos(x, c) / cos(x, a), with each
        cosine moved into the range 0 to 1 (Levy and Goldberg 2014).

        Args:
            a: The first word of the known pair.
            b: The second word of the known pair.
            c: The first word of the pair to complete.
            count: How many answers to give.
            method: `3cosadd` or `3cosmul`.

        >>> matrix = np.array([[1.0, 0], [1, 1], [-1, 0], [-1, 1], [0, -1]])
        >>> vectors = rntn.WordVectors(["man", "king", "woman", "queen", "film"], matrix)
        >>> vectors.analogy("man", "king", "woman")[0][0]
        'queen'
        """
        rows = [self.row(word) for word in (a, b, c)]
        cosines = self.unit[rows] @ self.unit.T
        scores = analogy_scores(cosines, np.array([[0, 1, 2]]), method)[0]
        if method == "3cosadd":  # As the cosine with b - a + c.
            scores /= np.linalg.norm([-1, 1, 1] @ self.unit[rows]) or 1
        return self._best(scores, rows, count)

    def _best(self, scores: np.ndarray, asked: list[int], count: int) -> list[tuple[str, float]]:
        order = np.argsort(-scores, kind="stable")[: count + len(asked)]
        return [(self.words[row], float(scores[row])) for row in order if row not in asked][:count]


def analogy_scores(
    cosines: Float[np.ndarray, "asked words"],
    questions: Int[np.ndarray, "questions 3"],
    method: Analogy,
) -> Float[np.ndarray, "questions words"]:
    """3CosAdd or 3CosMul (Levy and Goldberg 2014). A question names three rows of `cosines`."""
    a, b, c = questions.T
    if method == "3cosadd":
        return cosines[b] - cosines[a] + cosines[c]
    if method != "3cosmul":
        raise InputError(f"unknown analogy method {method!r}; choose 3cosadd or 3cosmul")
    positive = (cosines + 1) / 2
    return positive[b] * positive[c] / (positive[a] + 1e-6)


def unit_rows(matrix: Float[np.ndarray, "rows dim"]) -> Float[np.ndarray, "rows dim"]:
    """Each row at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return matrix / np.where(lengths > 0, lengths, 1)[:, None]
