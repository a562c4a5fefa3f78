"""`rntn.evaluate`: run a trained model on labelled trees or a table, and score it."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from rntn.data.dataset import text_hashes
from rntn.data.files import Gold, read_gold
from rntn.data.labelled import Labelled, Reading, of_trees, read_labelled
from rntn.data.renaming import renamed
from rntn.errors import InputError
from rntn.evaluation.scores import Evaluation
from rntn.models.ensemble import AnyModel, ModelSource, load_model
from rntn.prediction.fitting import check_can_parse, check_trees, checked_row
from rntn.runs.folder import Run
from rntn.tasks.schemes import listing, merged, scale_of
from rntn.text.columns import Columns
from rntn.trees.batches import has_target
from rntn.trees.trees import UNLABELLED, Trees

# Another device or precision moves a typical prediction by less than this share of its size.
_ROUNDING = 0.005


def evaluate(
    run: ModelSource,
    trees: Trees | str | os.PathLike[str] | None = None,
    *,
    text_column: Columns = "text",
    label_column: Columns = "label",
    encoding: str = "utf-8",
    parser: str | os.PathLike[str] | None = None,
    classes: int | None = None,
    class_names: Sequence[str] | Mapping[str, str] = (),
) -> Evaluation:
    """Run a model on labelled data, and score it.

    Args:
        run: A run, a `Model`, an `Ensemble`, the folder of one, `bundled`, or a list to average.
        trees: `Trees`, or a file of trees, or a table. By default the run's own test set, or else
            its dev set.
        text_column: A table's column of text, by name or by position from 0; two for pairs.
        label_column: Its column of labels.
        encoding: The file's encoding.
        parser: The parser for a table's texts; by default the bundled one.
        classes: How many classes to score. It settles what labels such as 0, 1 and 2 mean, and
            merges finer classes into 2 or 3.
        class_names: What the file's labels mean: a name for each of its numbers in order, or a
            mapping from its labels to names.

    Raises:
        InputError: If the labels have no certain meaning among the model's classes, or if a run's
            weights are not the ones that made its stored predictions.

    >>> trees = rntn.parse_trees("(1 superb) (0 awful)")
    >>> rntn.evaluate("bundled", trees, classes=2).accuracies["binary_root"]
    100.0
    """
    sources: list[Any] = list(run) if isinstance(run, list | tuple) else [run]
    model, texts, stored = load_model(sources), {}, None
    if trees is None:
        if class_names or parser or (text_column, label_column) != ("text", "label"):
            raise InputError("columns, class names and a parser describe a file: give --file")
        source, own, stored = _stored(sources)
        gold = Gold(own, model.class_names, None)
    else:
        how = Reading(
            text_column, label_column, encoding, os.fspath(parser or "bundled"), flags=True
        )
        file = _labelled(trees, model, how, class_names)
        source, gold = file.source, read_gold(file, model.class_names, how, classes)
        ids = Counter(row.id for row in file.rows)
        texts = {row.id: row.texts for row in file.rows if ids[row.id] == 1}
    if not gold.trees.is_labelled.any():
        raise InputError(f"{source}: no node has a label; `rntn predict` gives labels")
    check_trees(model, gold.trees)

    found: dict[str, float]
    if gold.sources:
        found, outputs = {}, merged(model.predict(gold.trees, gold.trees.scored), gold.sources)
    else:
        found, outputs = model.scored(gold.trees)
    if not gold.class_names and outputs.shape[1] > 1:
        raise InputError(
            f"task={model.task.name} gives {outputs.shape[1]} scores for a node, and only one can "
            "be evaluated here; `rntn report` and Model.metrics give the task's own metrics"
        )
    if stored is not None and not _agree(outputs, stored):
        raise InputError(
            f"{', '.join(map(os.fspath, sources))}: the weights in model/ are not this run's, "
            f"since they do not give its stored {source} predictions. Put the run's own model/ "
            "back, or train it again with overwrite=true"
        )
    result = Evaluation(source, list(gold.class_names), gold.trees, outputs, found)
    if not gold.sources and (targets := model.task.targets(gold.trees)).ndim == 1:
        # A task may make its own targets of the labels, as a regressor does of classes.
        result = _relabelled(result, targets)
    if classes and classes != len(result.class_names):
        result = _coarser(result, classes)
    is_merged = len(result.class_names) != len(model.class_names)
    seen = int(np.isin(text_hashes(result.gold), model.trained_on).sum())
    return replace(
        result, seen=seen, texts=texts, merged_from=model.class_names if is_merged else ()
    )


def _labelled(
    given: Trees | str | os.PathLike[str],
    model: AnyModel,
    how: Reading,
    names: Sequence[str] | Mapping[str, str],
) -> Labelled:
    if isinstance(given, Trees):
        file = of_trees(given, "trees")
    else:
        known = model.class_names
        file = read_labelled(Path(given), how, known, scores=not known)
    if file.rows:
        checked_row(model, file.rows[0])
        check_can_parse(model)
    return renamed(file, names) if names else file


def _stored(sources: Sequence[Any]) -> tuple[str, Trees, Float[np.ndarray, "scored outputs"]]:
    """The name and the trees of the runs' test or dev set, and their mean stored prediction."""
    runs = [Run(Path(each)) for each in sources if isinstance(each, str | os.PathLike)]
    if len(runs) < len(sources) or not all((run.path / "metrics.json").exists() for run in runs):
        raise InputError("only a run has a test set of its own: give trees or a table with --file")
    for run in runs:
        if "dev" not in run.metrics:
            status = run.metrics.get("status")
            raise InputError(f"{run.path} is not a finished run: its status is {status}")
    split = "test" if all("test" in run.metrics for run in runs) else "dev"
    trees, rows = zip(*(run.scored(split) for run in runs), strict=True)
    if len({each.content_hash for each in trees}) > 1:
        raise InputError(f"these runs have different {split} sets: give one with --file")
    return split, trees[0], np.mean(rows, axis=0)


def _agree(outputs: np.ndarray, stored: np.ndarray) -> bool:
    if outputs.shape != stored.shape:
        return False
    return bool(np.abs(outputs - stored).sum() <= _ROUNDING * np.abs(stored).sum(dtype=float))


def _relabelled(result: Evaluation, targets: np.ndarray) -> Evaluation:
    """The result against other classes or scores. Only nodes that were scored can have them."""
    gold = result.gold
    features = {name: values for name, values in gold.features.items() if name != "target"}
    labels = np.full_like(gold.labels, UNLABELLED)
    if not result.class_names:
        features["target"] = np.full(len(labels), np.nan, np.float32)
        features["target"][gold.scored] = np.where(has_target(targets), targets, np.nan)[
            gold.scored
        ]
    else:
        labels[gold.scored] = np.nan_to_num(targets, nan=UNLABELLED)[gold.scored]
    new = replace(gold, labels=labels, features=features)
    if not new.is_labelled.any():
        raise InputError(
            f"{result.source}: no node has a label among {listing(result.class_names)}"
        )
    rows = (
        gold.scored.searchsorted(new.scored) if len(new.scored) < len(gold.scored) else slice(None)
    )
    return replace(result, gold=new, outputs=result.outputs[rows])


def _coarser(result: Evaluation, classes: int) -> Evaluation:
    """The result with both labels and probabilities merged. Neutral labels may be left out."""
    names, sources = scale_of(result.class_names, classes)
    labels = np.full_like(result.gold.labels, UNLABELLED)
    for new, old in enumerate(sources or ()):
        labels[np.isin(result.gold.labels, old)] = new
    outputs = merged(result.outputs, sources)
    coarse = replace(result, class_names=list(names), outputs=outputs, task_metrics={})
    return _relabelled(coarse, labels)
