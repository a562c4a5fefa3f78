"""The rows of a table that can be trained on or scored."""

import logging
import math
from pathlib import Path

from rntn.errors import InputError
from rntn.text.columns import Columns
from rntn.text.labels import label_key
from rntn.text.tables import Record, open_table

log = logging.getLogger(__name__)


def read_table(
    path: Path,
    text_column: Columns = "text",
    label_column: Columns = "label",
    encoding: str = "utf-8",
    *,
    needs_label: bool = True,
    flags: bool = False,
) -> list[Record]:
    """The rows that have both a text and a label. Those with only one are counted in the log.

    Without `needs_label`, a table with no labels at all gives every row that has a text.
    """
    with open_table(
        path, text_column, label_column, encoding, needs_label=needs_label, flags=flags
    ) as table:
        rows = [row._replace(cells=[]) for row in table.records if any(row.texts + row.labels)]
    if _ends_in_total(rows):
        log.info("%s:%d: left out the row of totals", path, rows.pop().line)
    chosen = [table.header[at].strip() for at in table.places.texts + table.places.labels]
    if [name.casefold() for name in chosen] != ["text", "label"]:
        log.info("%s: reading the columns %s", path, ", ".join(map(repr, chosen)))
    # SNLI writes a dash where its annotators disagreed. Beside a plus sign, a dash is a class.
    missing = {""} if any(row.label == "+" for row in rows) else {"", "-", "?"}
    labelled = [bool(row.labels) and missing.isdisjoint(row.labels) for row in rows]
    if not needs_label and not any(labelled):
        rows, labelled = [row._replace(labels=[]) for row in rows], [True] * len(rows)
    usable = [has_label and all(row.texts) for row, has_label in zip(rows, labelled, strict=True)]
    if not any(usable):
        raise InputError(f"{path}: no row has both a text and a label")
    if not all(usable):
        message = "%s: left out %d rows with no text or no label, the first on line %d"
        log.warning(message, path, usable.count(False), rows[usable.index(False)].line)
    return [row for row, keep in zip(rows, usable, strict=True) if keep]


def _ends_in_total(rows: list[Record]) -> bool:
    """Whether the last row is a spreadsheet's sum of the labels above it."""
    if len(rows) < 3 or rows[-1].text.casefold().rstrip(":") not in ("total", "sum"):
        return False
    *above, last = (label_key(row.label) for row in rows)
    total = sum(value for value in above if isinstance(value, float))
    return isinstance(last, float) and math.isclose(last, total)
