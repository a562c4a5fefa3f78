"""The systems of Socher et al. 2013, and published test scores on SST and SICK."""

from rntn.evaluation.probes import PROBES
from rntn.tasks.accuracy import FIGURES

BASELINES = {
    "NB": "classifier=nb",
    "SVM": "classifier=svm",
    "BiNB": "classifier=nb ngrams=2",
}
COMPOSERS = {
    "VecAvg": "model=vecavg",
    "RNN": "model=rnn",
    "MV-RNN": "model=mvrnn",
    "RNTN": "model=rntn",
}

UNCHECKED = "†"
"""Marks a score that has not been checked against its paper or a source that quotes it."""

# Columns: fine all, fine root, binary all, binary root; X but Y, negated positive and negative.
_ROWS = {
    "NB": "67.2† 41.0 82.6† 81.8",
    "SVM": "64.3† 40.7† 84.6† 79.4",
    "BiNB": "71.0 41.9† 82.7† 83.1 27† 19.0† 27.3†",
    "VecAvg": "73.3† 32.7† 85.1† 80.1",
    "RNN": "79.0† 43.2 86.1† 82.4 36† 33.3† 45.5†",
    "MV-RNN": "78.7† 44.4 86.8† 82.9 37† 52.4† 54.6†",
    "RNTN": "80.7 45.7 87.6 85.4 41† 71.4† 81.8†",
    "Tree-LSTM (Tai et al. 2015)": "- 51.0 - 88.0",
    "Tree-LSTM (Looks et al. 2017)": "- 52.3 - 89.4",
    "Ensemble of 30 (Looks et al. 2017)": "- 53.6 - 90.2",
}
PUBLISHED = {
    name: {f: cell for f, cell in zip(FIGURES + PROBES, row.split(), strict=False) if cell != "-"}
    for name, row in _ROWS.items()
} | {"Child-sum Tree-LSTM (Tai et al. 2015)": {"pearson": "0.8676", "mse": "0.2532"}}
