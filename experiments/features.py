"""Features for the linear baselines.

Each row changes one thing in a bag of lower-case unigrams, trained and tested on whole sentences.
The treebank's words are first joined into running text, for the tokenisers to split anew. Features
are selected on the training set alone. Regularisation is chosen on dev for each row, so a change
includes the luck of that choice; the settings column shows it.
"""

from rntn.runs.studies.study import Study

REFERENCE = "treebank tokeniser"
CHANGES = {
    REFERENCE: "",
    "whitespace tokeniser": "tokenizer=whitespace",
    "sentiment-aware (tweet) tokeniser": "tokenizer=tweet",
    "Porter stemmer": "stemmer=porter",
    "Lancaster stemmer": "stemmer=lancaster",
    "WordNet lemmas": "stemmer=wordnet",
    "with part-of-speech tags": "tags=true",
    "with the opinion lexicon": "lexicon=opinion",
    "with SentiWordNet": "lexicon=sentiwordnet",
    "with bigrams": "ngrams=2",
    "best 5,000 by chi-squared": "selection=chi2 keep=5000",
    "best 5,000 by mutual information": "selection=mutual_information keep=5000",
}
FIGURES = ("fine_root", "binary_root")


def run(study: Study) -> None:
    classifiers = {"Naive Bayes": "nb", "Logistic regression": "logistic"}
    for name, classifier in study.few(classifiers, "Logistic regression").items():
        base = f"classifier={classifier} tokenizer=treebank"
        rows = {label: f"{base} {change}" for label, change in CHANGES.items()}
        systems = study.fit(rows, sentences=True)
        study.table(name, systems, figures=FIGURES, against=REFERENCE, tested=FIGURES)
