"""Compositional sentiment in JAX.

Each public name is imported on first use, so that `import rntn` costs nothing.
"""

import importlib
from typing import Any

_EXPORTS = {
    "Composer": "rntn.models.composer",
    "Ensemble": "rntn.evaluation.ensemble",
    "Model": "rntn.training.model",
    "Run": "rntn.runs.folder",
    "evaluate": "rntn.runs.evaluate",
    "load_dataset": "rntn.runs.dataset",
    "report": "rntn.runs.report.report",
    "reproduce": "rntn.runs.studies.reproduce",
    "sweep": "rntn.runs.train",
    "train": "rntn.runs.train",
    "InputError": "rntn.errors",
    "Trees": "rntn.trees.trees",
    "accuracies": "rntn.evaluation.accuracy",
    "format_trees": "rntn.trees.ptb",
    "parse_trees": "rntn.trees.ptb",
    "read_sst": "rntn.data.sst",
    "read_trees": "rntn.trees.ptb",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'rntn' has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
