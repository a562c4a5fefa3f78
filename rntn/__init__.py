"""Compositional sentiment in JAX.

Each public name is imported on first use, so that `import rntn` costs nothing.
"""

import importlib
from typing import Any

_EXPORTS = {
    "Batch": "rntn.trees.batches",
    "batches": "rntn.models.batching",
    "BiLSTM": "rntn.models.encoders.bilstm",
    "Callback": "rntn.training.callbacks",
    "ChildSum": "rntn.models.childsum",
    "Classify": "rntn.tasks.classify",
    "cross_entropy": "rntn.tasks.classify",
    "Dropout": "rntn.models.noise",
    "Encoder": "rntn.models.encoders.words",
    "WordEncoder": "rntn.models.encoders.words",
    "Features": "rntn.models.composer",
    "NaryComposer": "rntn.models.composer",
    "Gold": "rntn.tasks.metrics",
    "Head": "rntn.tasks.heads",
    "Softmax": "rntn.tasks.heads",
    "SpanSoftmax": "rntn.tasks.heads",
    "PairHead": "rntn.tasks.heads",
    "MVRNN": "rntn.models.mvrnn",
    "RNN": "rntn.models.rnn",
    "RNTN": "rntn.models.rntn",
    "SURNN": "rntn.models.surnn",
    "TreeLSTM": "rntn.models.treelstm",
    "VecAvg": "rntn.models.vecavg",
    "Pool": "rntn.models.pool",
    "Pairs": "rntn.tasks.pairs",
    "Pretrained": "rntn.models.encoders.pretrained",
    "Regress": "rntn.tasks.regress",
    "Task": "rntn.tasks.task",
    "TreeModel": "rntn.models.network",
    "Vocabulary": "rntn.text.vocabulary",
    "Composer": "rntn.models.composer",
    "Corpus": "rntn.text.corpus",
    "Ensemble": "rntn.models.ensemble",
    "Evaluation": "rntn.evaluation.scores",
    "InputError": "rntn.errors",
    "Model": "rntn.models.model",
    "Run": "rntn.runs.folder",
    "Parser": "rntn.parsing.parser",
    "Prediction": "rntn.prediction.display",
    "Predictor": "rntn.prediction.predictor",
    "Trees": "rntn.trees.trees",
    "WordVectors": "rntn.embeddings.vectors",
    "accuracies": "rntn.tasks.accuracy",
    "analogy_score": "rntn.evaluation.word_vectors",
    "dependency_trees": "rntn.trees.dependency",
    "embed": "rntn.runs.embed",
    "evaluate": "rntn.runs.evaluate",
    "find_phrases": "rntn.embeddings.phrases",
    "format_trees": "rntn.trees.ptb",
    "load_dataset": "rntn.runs.dataset",
    "paired": "rntn.trees.pairs",
    "parse_trees": "rntn.trees.ptb",
    "plot_vectors": "rntn.evaluation.word_vectors_plot",
    "read_corpus": "rntn.text.corpus",
    "read_lexicon": "rntn.embeddings.retrofit",
    "read_pairs": "rntn.evaluation.word_vectors",
    "read_questions": "rntn.evaluation.word_vectors",
    "predict": "rntn.prediction.predictor",
    "predict_rows": "rntn.prediction.predictor",
    "read_sick": "rntn.data.sick",
    "read_sst": "rntn.data.sst",
    "read_sst_scores": "rntn.data.sst_release",
    "read_trees": "rntn.trees.ptb",
    "read_vectors": "rntn.embeddings.files",
    "report": "rntn.reports.report",
    "reproduce": "rntn.runs.studies.reproduce",
    "retrofit": "rntn.embeddings.retrofit",
    "similarity_score": "rntn.evaluation.word_vectors",
    "sweep": "rntn.runs.train",
    "train": "rntn.runs.train",
    "write_vectors": "rntn.embeddings.files",
    "train_parser": "rntn.runs.parser",
    "unlabelled_f1": "rntn.parsing.brackets",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'rntn' has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
