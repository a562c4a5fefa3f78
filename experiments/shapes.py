"""Parse trees against trees that ignore syntax.

A lean ablation: three seeds of the RNN. Only roots are scored, since the other nodes differ between
shapes.
"""

from rntn.runs.studies.study import Study

SHAPES = {shape: f"data.shape={shape}" for shape in ("gold", "balanced", "left", "right")}
TABLES = {
    "phrases": (
        "With phrase labels",
        "A phrase keeps its label where the gold tree has it too, so the other shapes also learn "
        "from fewer labels: the words', the root's and a few more.",
    ),
    "roots": ("With root labels only", "Every shape learns from the same labels."),
}


def run(study: Study) -> None:
    for supervision, (name, note) in study.few(TABLES, "phrases").items():
        rows = study.few(SHAPES, "gold", "right")
        systems = study.train(rows, f"model=rnn data.supervision={supervision}")
        study.table(name, systems, note, ("fine_root", "binary_root"), against="gold")
