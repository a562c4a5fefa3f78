"""Whether an input is of the kind that a model was trained on: pairs or not, and which trees."""

import logging
from collections.abc import Iterable, Iterator

from rntn.errors import InputError
from rntn.models.ensemble import AnyModel, Ensemble
from rntn.models.model import Model
from rntn.parsing.texts import Block
from rntn.prediction.rows import Row
from rntn.text.tables import Record
from rntn.trees.pairs import paired, unpaired
from rntn.trees.trees import Trees

log = logging.getLogger(__name__)


def checked_row[AnyRow: (Row, Record)](model: AnyModel, row: AnyRow) -> AnyRow:
    """The row itself, which has two texts for a model of pairs, and one for any other."""
    texts = len(row.texts)
    if model.task.pairs and texts != 2:
        raise InputError(
            "this model takes pairs of texts: give a table with --text-column A --text-column B, "
            "or in Python a list of pairs of strings"
        )
    if not model.task.pairs and texts != 1:
        raise InputError(f"this model takes one text, not {texts}: choose one with --text-column")
    return row


def check_can_parse(model: AnyModel) -> None:
    """Raw text is parsed into constituency trees, which mean nothing to some models."""
    if model.needs_dependencies:
        raise InputError(
            "this model was trained on dependency trees, and the parser makes constituency trees: "
            "parse the text with a dependency parser, and give its CoNLL-U with --trees"
        )
    members = model.members if isinstance(model, Ensemble) else [model]
    if any(isinstance(x, Model) and x.network.composer.needs_categories for x in members):
        log.warning(
            "this model composes by syntactic category, and the parser gives none, so only its "
            "shared weights are used; for its full accuracy, give trees with categories"
        )


def check_trees(model: AnyModel, trees: Trees) -> None:
    is_pair = trees.feature("pair")[trees.roots]
    if (is_pair != model.task.pairs).any():
        kinds = ("single sentences", "pairs of sentences")
        raise InputError(
            f"this model takes {kinds[model.task.pairs]}, not {kinds[not model.task.pairs]}"
        )
    if model.needs_dependencies and "head" not in trees.features:
        raise InputError("this model was trained on dependency trees: give those, as CoNLL-U")


def fitted(model: AnyModel, blocks: Iterable[Block]) -> Iterator[Block]:
    """Blocks that the model can take. For a model of pairs, single sentences go two by two."""
    for block in _two_by_two(blocks) if model.task.pairs else blocks:
        check_trees(model, block.trees)
        yield block


def _two_by_two(blocks: Iterable[Block]) -> Iterator[Block]:
    odd: Block | None = None
    for trees, lines, texts in blocks:
        if trees.has_pairs:
            sides = (map(" ".join, side.sentences()) for side in unpaired(trees))
            yield Block(trees, lines, list(map("\t".join, zip(*sides, strict=True))))
            continue
        if odd:
            trees = Trees.concatenate([odd.trees, trees])
            lines, texts = odd.lines + lines, odd.texts + texts
        even = len(trees) - len(trees) % 2
        odd = Block(trees.select([even]), lines[even:], texts[even:]) if lines[even:] else None
        if even:
            pairs = paired(trees.select(range(0, even, 2)), trees.select(range(1, even, 2)))
            joined = map("\t".join, zip(texts[:even:2], texts[1::2], strict=True))
            yield Block(pairs, lines[:even:2], list(joined))
    if odd:
        raise InputError(
            f"this model takes pairs, but the tree on line {odd.lines[0]} has no second"
        )
