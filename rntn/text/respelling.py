"""Known words that an unknown one may stand for: `graet`, `sooo`, `#BestDay`, an emoji."""

import re
from collections.abc import Iterator, Mapping
from string import ascii_lowercase

from rntn.text.emoji import meaning

SHORTEST, LONGEST = 4, 40
"""Any short word is one slip from many others, and a very long one is no word."""

_DRAWN_OUT = re.compile(r"([a-z!?.])\1{2,}")
_NEGATORS = frozenset("no non not never un anti less free without nt".split())  # noqa: SIM905


def respelt(form: str, ids: Mapping[str, int]) -> int:
    """The id of the likeliest known word, or 0. Lower ids must be the commoner words.

    >>> known = {"day": 1, "great": 2, "good": 3, "worst": 4, "angry": 5}
    >>> [respelt(each, known) for each in ("graet", "goooood", "#worstday", "😡", "zebra")]
    [2, 3, 4, 5, 0]
    """
    if word := meaning(form):
        return ids.get(word, 0)
    if not 0 < len(form) <= LONGEST:
        return 0
    bare = form.lstrip("#")
    doubled, single = (_DRAWN_OUT.sub(repeat, bare) for repeat in (r"\1\1", r"\1"))
    if found := _commonest(iter([bare]), ids) or _commonest(iter([doubled, single]), ids):
        return found
    if form[0] != "#" and (found := _commonest(_slips(doubled, ids), ids)):
        return found
    # Of a compound's parts, the rarest says most.
    parts = _run_together(bare, ids) if form[0] == "#" else re.split(r"[-/_.\xa0]+", bare)
    return max(ids.get(part, 0) for part in parts) if _NEGATORS.isdisjoint(parts) else 0


def _commonest(words: Iterator[str], ids: Mapping[str, int]) -> int:
    return min(filter(None, map(ids.get, words)), default=0)


def _slips(word: str, ids: Mapping[str, int]) -> Iterator[str]:
    """The words one slip of the fingers away. People seldom mistype the first letter."""
    if len(word) < SHORTEST or not word.replace("-", "").replace("*", "").isalpha():
        return
    # A wrong or extra letter would also turn names and rare words into others, as `Messi` into
    # `mess`. So the shorter the word, the commoner what it becomes must be.
    commonest = 4 ** (len(word) - 1)
    yield word[1] + word[0] + word[2:]
    for at in range(1, len(word) + 1):
        before, letter, after = word[:at], word[at : at + 1], word[at + 1 :]
        yield before + after[:1] + letter + after[1:]
        if letter == before[-1]:
            yield before + after
        yield from (before + lost + letter + after for lost in ascii_lowercase)
        replaced = (before + right + after for right in ("", *ascii_lowercase))
        yield from (each for each in replaced if ids.get(each, 0) <= commonest)


def _run_together(tag: str, ids: Mapping[str, int]) -> list[str]:
    """The cut into known words whose ranks have the least product, which by Zipf's law is the
    likeliest; or else the tag itself."""
    best: dict[int, tuple[int, list[str]]] = {0: (1, [])}
    for stop in range(1, len(tag) + 1):
        cuts = [
            (cost * 10 * ids[word], [*words, word])
            for start, (cost, words) in best.items()
            if (word := tag[start:stop]) in ids
        ]
        if cuts:
            best[stop] = min(cuts)
    return best[len(tag)][1] if tag and len(tag) in best else [tag]
