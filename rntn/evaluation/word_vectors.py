"""Scoring word vectors against people's similarity judgements and against analogies."""

import csv
import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rntn.embeddings.vectors import Analogy, WordVectors, analogy_scores, unit_rows
from rntn.errors import InputError
from rntn.storage import reading

Pair = tuple[str, str, float]
Question = tuple[str, str, str, str]

ANALOGY_VOCABULARY = 30_000
_SCORES_AT_ONCE = 2**22
_SCORE_COLUMN = re.compile(r"sim|score|human|mean|rating|gold", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Score:
    value: float
    """Spearman's correlation, or the percentage of right answers; NaN if too little is covered."""
    covered: int
    """The items all of whose words have a vector. Only these are scored."""
    total: int


def similarity_score(vectors: WordVectors, pairs: Sequence[Pair]) -> Score:
    """Spearman's correlation between cosines and people's scores."""
    from scipy.stats import spearmanr

    known = [pair for pair in pairs if pair[0] in vectors and pair[1] in vectors]
    value = math.nan
    if len({pair[2] for pair in known}) > 1:
        a, b = (unit_rows(np.stack([vectors[pair[side]] for pair in known])) for side in (0, 1))
        value = float(spearmanr((a * b).sum(1), [pair[2] for pair in known]).statistic)
    return Score(value, len(known), len(pairs))


def analogy_score(
    vectors: WordVectors,
    questions: Sequence[Question],
    method: Analogy = "3cosadd",
    vocabulary: int = ANALOGY_VOCABULARY,
) -> Score:
    """The share of analogies answered rightly from the first words, ignoring letter case."""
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
    """Two words and a score a line, as in WordSim-353 and SimLex-999.

    Titles and a header may come first. Among several columns, the header must name the score's.
    """
    pairs: list[Pair] = []
    header: list[str] = []
    column = 2
    for number, fields in _rows(Path(path)):
        if not pairs:
            numeric = [at for at in range(2, len(fields)) if _NUMBER.fullmatch(fields[at])]
            if not numeric:
                header = fields
                continue
            named = [at for at in numeric if _SCORE_COLUMN.search("".join(header[at : at + 1]))]
            if (len(numeric) > 1 and not named) or fields[0].isdigit() and len(fields) > 3:
                raise InputError(
                    f"{path}:{number}: cannot tell the columns apart; put the two words first, and "
                    "call the column of similarities 'score' in a header"
                )
            column = (named or numeric)[0]
        if len(fields) <= column or not all(fields[:2]) or not _NUMBER.fullmatch(fields[column]):
            raise InputError(f"{path}:{number}: expected two words and a score, found {fields[:6]}")
        pairs.append((fields[0], fields[1], float(fields[column].replace(",", "."))))
    if not pairs:
        raise InputError(f"{path}: no line holds two words and a score")
    return pairs


def read_questions(path: str | os.PathLike[str]) -> list[Question]:
    """Four words a line, as in word2vec's questions-words.txt. Lines with `:` first are titles."""
    questions: list[Question] = []
    for number, fields in _rows(Path(path)):
        if fields[0].startswith(":"):
            continue
        if len(fields) != 4 or not all(fields):
            raise InputError(f"{path}:{number}: expected four words, found {fields[:6]}")
        questions.append((fields[0], fields[1], fields[2], fields[3]))
    if not questions:
        raise InputError(f"{path}: no line holds the four words of an analogy")
    return questions


def holds_pairs(path: str | os.PathLike[str]) -> bool:
    """Whether a file is a similarity set, where most lines have a score, or a set of analogies."""
    scored = [any(map(_NUMBER.fullmatch, fields[2:])) for _, fields in _rows(Path(path))]
    return 2 * sum(scored) >= len(scored)


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered lines that are not blank or comments, cut at the separator that most have."""
    with reading(path) as file:
        lines = [(n, line) for n, line in enumerate(file, 1) if not line.startswith("# ")]
    separator = max("\t;|, ", key=lambda s: 2 * sum(t.count(s) >= 2 for _, t in lines) > len(lines) / 2)
    rows = []
    for number, line in lines:
        try:
            cut = separator != " " and separator in line
            fields = next(csv.reader([line], delimiter=separator)) if cut else line.split()
        except csv.Error as error:
            raise InputError(f"{path}:{number}: {error}") from error
        fields = [field.strip() for field in fields]
        while fields and not fields[-1]:
            fields.pop()
        if fields:
            rows.append((number, fields))
    return rows
