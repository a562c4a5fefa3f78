"""Scoring word vectors against people's similarity judgements and against analogies."""

import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np

from rntn.embeddings.rows import read_rows
from rntn.embeddings.vectors import Analogy, WordVectors, analogy_scores, unit_rows
from rntn.errors import InputError
from rntn.text.labels import NUMBER

Pair = tuple[str, str, float]
Question = tuple[str, str, str, str]

ANALOGY_VOCABULARY = 30_000
_SCORES_AT_ONCE = 2**22
_SCORE_COLUMN = re.compile(r"sim|score|human|mean|rating|gold", re.IGNORECASE)
_COLUMN_NAME = re.compile(
    r"|(?!(?:nan|inf|infinity|n/?a|null)$)[^\W\d](?!.*\d\.\d).*", re.IGNORECASE
)
_COMMENT = re.compile(r"#+(?: |$)|:")


@dataclass(frozen=True)
class Score:
    value: float
    """Spearman's correlation, or the percentage of right answers; NaN if too little is covered."""
    covered: int
    """The items all of whose words have a vector. Only these are scored."""
    total: int


def similarity_score(vectors: WordVectors, pairs: Sequence[Pair]) -> Score:
    """Spearman's correlation between the cosines of pairs of words and people's scores for them.

    Args:
        vectors: The vectors to score.
        pairs: Two words and a score each, as from `read_pairs`. Only known words are scored.

    >>> vectors = rntn.WordVectors(["a", "b", "c"], np.array([[1.0, 0], [2, 1], [-1, 0]]))
    >>> rntn.similarity_score(vectors, [("a", "b", 9), ("b", "c", 2), ("a", "c", 1), ("a", "z", 5)])
    Score(value=1.0, covered=3, total=4)
    """
    from scipy.stats import spearmanr

    known = [pair for pair in pairs if pair[0] in vectors and pair[1] in vectors]
    value = math.nan
    if len({pair[2] for pair in known}) > 1:
        firsts, seconds, scores = zip(*known, strict=True)
        a, b = (unit_rows(np.stack([vectors[w] for w in side])) for side in (firsts, seconds))
        value = float(spearmanr((a * b).sum(1), scores).statistic)
    return Score(value, len(known), len(pairs))


def analogy_score(
    vectors: WordVectors,
    questions: Sequence[Question],
    method: Analogy = "3cosadd",
    vocabulary: int = ANALOGY_VOCABULARY,
) -> Score:
    """The percentage of analogies that are answered rightly, ignoring letter case.

    Args:
        vectors: The vectors to score.
        questions: Four words each, as from `read_questions`. The last is the answer.
        method: `3cosadd` or `3cosmul`; see `WordVectors.analogy`.
        vocabulary: Questions and answers come from this many of the first words.

    >>> matrix = np.array([[1.0, 0], [1, 1], [-1, 0], [-1, 1], [0, -1]])
    >>> vectors = rntn.WordVectors(["man", "king", "woman", "queen", "film"], matrix)
    >>> rntn.analogy_score(vectors, [("man", "king", "woman", "queen")])
    Score(value=100.0, covered=1, total=1)
    """
    first = vectors.first(vocabulary).normalised()
    rows = {word: first.find(word) for word in {word for each in questions for word in each}}
    found = [[rows[word] for word in question] for question in questions]
    known = np.array([each for each in found if None not in each], int).reshape(-1, 4)
    right, size = 0, max(1, _SCORES_AT_ONCE // len(first))
    for start in range(0, len(known), size):
        asked, answers = known[start : start + size, :3], known[start : start + size, 3]
        words, places = np.unique(asked, return_inverse=True)
        scores = analogy_scores(first.unit[words] @ first.unit.T, places.reshape(-1, 3), method)
        np.put_along_axis(scores, asked, -np.inf, 1)
        right += int((scores.argmax(1) == answers).sum())
    return Score(100 * right / len(known) if len(known) else math.nan, len(known), len(questions))


def read_pairs(path: str | os.PathLike[str]) -> list[Pair]:
    r"""Read two words and a score from each line, as in WordSim-353 and SimLex-999.

    Args:
        path: Titles and a header may come first. Among several columns, the header must name the
            score's.

    >>> from pathlib import Path
    >>> _ = Path("pairs.csv").write_text("first,second,score\ngood,fine,8.5\n")
    >>> rntn.read_pairs("pairs.csv")
    [('good', 'fine', 8.5)]
    """
    rows = _rows(Path(path))
    width = max(Counter(len(fields) for _, fields in rows).most_common(1), default=(0, 0))[0]
    titles = list(takewhile(lambda row: len(row[1]) != width, rows))
    rows = rows[len(titles) :]
    header = rows.pop(0)[1] if rows and all(map(_COLUMN_NAME.fullmatch, rows[0][1])) else []
    scored = (row for row in rows if len(row[1]) == width and any(map(NUMBER.fullmatch, row[1])))
    if width < 3 or (first := next(scored, None)) is None:
        raise InputError(f"{path}: no line holds two words and a score")
    if (columns := _columns(first[1], header)) is None:
        raise InputError(
            f"{path}:{first[0]}: cannot tell which column holds the similarity; call it 'score' in "
            "a header"
        )
    for number, fields in [] if header else titles:
        # With no header below it, this is likelier a faulty pair than a title.
        if len(fields) == width - 1 or (len(fields) > 1 and NUMBER.fullmatch(fields[-1])):
            raise InputError(
                f"{path}:{number}: expected two words and a score, found {fields[:6]}; "
                "if this is a title, put '# ' before it"
            )
    pairs = []
    for number, fields in rows:
        a, b, score = (fields[at] if at < len(fields) else "" for at in columns)
        if not (a and b and NUMBER.fullmatch(score)) or len(fields) > width:
            raise InputError(f"{path}:{number}: expected two words and a score, found {fields[:6]}")
        pairs.append((a, b, float(score.replace(",", "."))))
    return pairs


def _columns(first: list[str], header: list[str]) -> list[int] | None:
    """Where the two words and the score are, judging by the first row and the header."""
    numeric = [at for at, field in enumerate(first) if NUMBER.fullmatch(field)]
    named = [at for at in numeric if len(header) == len(first) and _SCORE_COLUMN.search(header[at])]
    if len(first) == 3:
        score = (named or numeric)[-1]
        return [at for at in range(3) if at != score] + [score]
    words = [at for at, field in enumerate(first) if field and at not in numeric]
    if len(words) < 2 or (len(numeric) > 1 and not named):
        return None
    return [*words[:2], (named or numeric)[0]]


def read_questions(path: str | os.PathLike[str]) -> list[Question]:
    r"""Read four words from each line, as in word2vec's questions-words.txt.

    Args:
        path: A line that starts with `:` is the title of a section.

    >>> from pathlib import Path
    >>> _ = Path("questions.txt").write_text(": family\nman king woman queen\n")
    >>> rntn.read_questions("questions.txt")
    [('man', 'king', 'woman', 'queen')]
    """
    questions: list[Question] = []
    for number, fields in _rows(Path(path)):
        if len(fields) != 4 or not all(fields):
            raise InputError(f"{path}:{number}: expected four words, found {fields[:6]}")
        questions.append((fields[0], fields[1], fields[2], fields[3]))
    if not questions:
        raise InputError(f"{path}: no line holds the four words of an analogy")
    return questions


def holds_pairs(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a similarity set, where most lines have a score, or a set of analogies."""
    rows = _rows(Path(path))
    return 2 * sum(any(map(NUMBER.fullmatch, fields)) for _, fields in rows) >= len(rows)


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    rows = read_rows(path, "\t;|,")
    return [(number, fields) for number, fields in rows if not _COMMENT.match(" ".join(fields))]
