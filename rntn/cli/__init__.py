"""Thin commands over the Python API."""

# Each is a module of this package with a `main(arguments)`, imported only when called.
COMMANDS = {
    "train": "train and evaluate a tree model (Hydra overrides; -m sweeps)",
    "embed": "train word vectors (Hydra overrides; -m sweeps)",
    "evaluate": "score a trained model on labelled trees",
    "predict": "label every phrase of a text with its sentiment",
    "parse": "turn text into binary trees",
    "vectors": "query, score, retrofit, convert and plot word vectors",
    "report": "tables, tests and plots for a sweep",
    "reproduce": "run the studies that rebuild the paper's results",
}
