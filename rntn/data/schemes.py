"""Matches a file's labels to known classes, where the file may use another scheme of classes."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from rntn.data.classes import Classes, in_order, numbered, numbers_among, shown
from rntn.data.labelled import Labelled
from rntn.data.targets import are_scores
from rntn.errors import InputError
from rntn.text.labels import (
    SCALES,
    Key,
    as_sentiments,
    class_sources,
    is_scale,
    label_key,
    polarity,
)
from rntn.trees.trees import UNLABELLED

log = logging.getLogger(__name__)

# Each is a whole scale, and also the negative end of a longer one.
_AMBIGUOUS = ([0, 1], [0, 1, 2], [1, 2], [1, 2, 3])


class Match(NamedTuple):
    labels: list[int]
    """The class in `class_names` of each of the file's labels; -1 if there is none for it."""
    class_names: Sequence[str]
    """The known classes or, if the file has a coarser scheme, the file's own."""
    sources: list[list[int]] | None
    """For a coarser scheme, the known classes that make up each of its classes."""


def match(file: Labelled, classes: Classes, flags: bool = False) -> Match:
    """Map the labels where their meaning is certain. Otherwise the error names both schemes."""
    names, own = classes.names, in_order(file.counts)
    keys = list(map(label_key, file.counts))
    unknown = [key for key in keys if key not in classes.index]
    if file.has_scores or (2 * len(unknown) > len(keys) and are_scores([file], wanted=False)):
        raise InputError(f"{file.source} has real-valued scores, not the classes {shown(names)}")
    own = _whole_scale(file, own, classes)
    numbers = numbers_among(own)
    index = _index(file, classes, own)
    fits = all(key in index for key in keys)

    def result(to: dict[Key, int], scheme: Sequence[str] = names) -> Match:
        sources = None if scheme is names else class_sources(as_sentiments(names), scheme)
        return Match([to.get(key, UNLABELLED) for key in keys], scheme, sources)

    if not file.indexed and keys == [-1] and not fits:
        return result({})  # GLUE hides a test set's labels in this way.
    if _may_be_coarser(own, names) and not (fits and classes.stated == len(names)):
        first = index.get(label_key(own[0]))
        if numbers in _AMBIGUOUS and (first == 0 or (first is None and not numbers_among(names))):
            coarser = _is_coarser(file, own, classes, flags)
        else:  # Beside "very negative", a plain "negative" means less than it does alone.
            coarser = not fits or (not numbers and len(names) > 3)
        if coarser:
            return result(Classes(own).index, SCALES[len(own)])
    if fits and _may_be_shorter(file, own, classes, index):
        raise _in_doubt(file, own, classes, flags, can_merge=False)
    if fits:
        return result(index)
    if to := _merged(file, own, names):
        log.info("%s: its classes (%s) are read as %s", file.source, shown(own), shown(names))
        return result(to)
    odd = next(label for label in file.counts if label_key(label) not in index)
    advice = ", or list every class in data.class_names"
    if flags:
        advice = ", or say what they mean, as in --class-names sad=negative,glad=positive"
    raise InputError(
        f"{file.place(odd)}: the label {odd if file.indexed else repr(odd[:40])} is none of the "
        f"{len(names)} classes ({shown(names)}), and this file's labels ({shown(own)}) have no "
        f"certain meaning among them; correct it{advice}"
    )


def _whole_scale(file: Labelled, own: list[str], classes: Classes) -> list[str]:
    """The labels, with those that they lack if they may come from a scale of two or three."""
    numbers, names, count = numbers_among(own), classes.names, classes.stated or 3
    if len(names) <= 3 or len(numbers) < len(own) or count > 3 or file.neutral == len(names) // 2:
        return own
    first = 0 if file.indexed else min(numbers_among(names), default=0)
    if numbers == [first, first + 2]:
        count = 3
    elif not (classes.stated and numbers[:1] == [first] and numbers[-1] < first + count):
        return own
    whole = [f"{first + at:g}" for at in range(count)]
    return whole if _may_be_coarser(whole, names) else own


def _index(file: Labelled, classes: Classes, own: list[str]) -> dict[Key, int]:
    """The class of each label that the file may have if it uses the known classes."""
    count, numbers = len(classes.names), numbers_among(own)
    if file.indexed:
        return {float(at): at for at in range(count)}
    if classes.numbers or numbers_among(classes.names) or not 0 < len(numbers) == len(own):
        return classes.index
    # The classes are words and the labels are numbers, but not a whole scale of their own.
    is_part = is_scale(classes.names) and as_sentiments(own) == own and len(own) < count
    if is_part or classes.stated == count:
        return numbered(numbers, count)
    return classes.index


def _merged(file: Labelled, own: list[str], names: Sequence[str]) -> dict[Key, int]:
    """The class of each label of a finer or renamed scheme. Only neutral may have none."""
    numbers, known = numbers_among(own), numbers_among(names)
    if file.indexed and (own == list("01234") or (file.neutral == 2 and own[-1] in ("3", "4"))):
        own = list("01234")
    elif numbers and (file.indexed or (known and (len(numbers) != 3 or numbers[::2] != known))):
        return {}  # Other numbers may be slips, unless they only add neutral, as 2 does to 0 and 4.
    sources = class_sources(as_sentiments(own), names) or []
    to = {label_key(own[old]): new for new, olds in enumerate(sources) for old in olds}
    meanings = dict(zip(map(label_key, own), as_sentiments(own), strict=True))
    return to if all(key in to or polarity(name) == 0 for key, name in meanings.items()) else {}


def _may_be_coarser(own: list[str], names: Sequence[str]) -> bool:
    """Whether the labels make a whole scale of sentiment, into which the classes can be merged."""
    if len(own) not in (2, 3) or len(own) >= len(names):
        return False
    scale = as_sentiments(own)
    return bool(
        class_sources(scale, SCALES[len(own)]) and class_sources(as_sentiments(names), scale)
    )


def _may_be_shorter(
    file: Labelled, own: list[str], classes: Classes, index: dict[Key, int]
) -> bool:
    """Whether a whole scale, such as 1 to 5, fits only as the start of a longer one."""
    count = len(classes.names)
    if count <= 5 or classes.stated == count or len(numbers_among(classes.names)) < count:
        return False
    is_start = [index.get(label_key(label)) for label in own] == list(range(len(own)))
    # A file with only a few labels lacks the higher ones by chance.
    return is_start and as_sentiments(own) != own and sum(file.counts.values()) > 2 * len(own)


def _is_coarser(file: Labelled, own: list[str], classes: Classes, flags: bool) -> bool:
    """Whether labels such as 0 and 1 are a scale of their own, or the file lacks the others."""
    if classes.stated == len(own) or file.neutral == (UNLABELLED if len(own) == 2 else 1):
        return True
    if file.neutral == len(classes.names) // 2:
        return False
    if classes.stated == 2:  # Three classes are to be merged into two.
        return True
    raise _in_doubt(file, own, classes, flags, can_merge=flags)


def _in_doubt(
    file: Labelled, own: list[str], classes: Classes, flags: bool, can_merge: bool
) -> InputError:
    count, setting = len(classes.names), "--classes " if flags else "data.classes="
    advice = f"say {setting}{len(own)}" if can_merge else "relabel it, or train on such classes"
    return InputError(
        f"{file.source}: its labels ({shown(in_order(file.counts))}) may be {len(own)} classes "
        f"({shown(as_sentiments(own))}), or some of the {count} classes ({shown(classes.names)}). "
        f"If they are {len(own)}, {advice}; if they are some of the {count}, say {setting}{count}"
    )
