"""Trees whose labels are read as a table's are: as names, or as numbers on any scale."""

from collections.abc import Sequence

from rntn.errors import InputError
from rntn.text.labels import NO_LABEL, POLARITIES, Key, label_key
from rntn.trees.labels import LabelReader, Tag
from rntn.trees.trees import UNLABELLED

# Short forms are left out, since POS and NEG are syntactic categories too.
_SENTIMENTS = [
    name.replace(" ", joint)
    for name in POLARITIES
    if name.endswith(("negative", "neutral", "positive"))
    for joint in "_-"
]


class Speller(LabelReader):
    """Numbers the distinct labels of a file as they come, whatever they mean.

    Args:
        class_names: In brackets, these and the names of sentiment are labels, not categories.
        refused: A label to raise an error at, so that the file's reader names its line.
    """

    def __init__(self, class_names: Sequence[str], refused: str | None = None):
        super().__init__([*class_names, *_SENTIMENTS])
        self.spellings: list[str] = []
        self._index: dict[Key, int] = {}
        self._refused = refused

    def value(self, text: str) -> Tag:
        if text == self._refused:
            raise InputError("the label is refused")
        if text == "_" or text.casefold() in NO_LABEL:
            return Tag(UNLABELLED, {})
        if (key := label_key(text)) not in self._index:
            self._index[key] = len(self.spellings)
            self.spellings.append(text)
        return Tag(self._index[key], {})

    @property
    def has_only_names(self) -> bool:
        """Whether the labels are names, but for -1, which beside those stands for no label."""
        keys = self._index.keys() - {-1}
        return bool(keys) and all(isinstance(key, str) for key in keys)

    @property
    def has_fractions(self) -> bool:
        return any(isinstance(key, float) and key % 1 for key in self._index)
