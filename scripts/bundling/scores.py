"""The measurements in the model card."""

import csv
import random
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from bundling.texts import Labelled, held_out

import rntn
from rntn.evaluation.probes import probe_outcomes
from rntn.tasks.accuracy import summary
from rntn.text.normal import normalise

Scorer = Callable[[Sequence[str]], np.ndarray]
"""From texts to the probability that each is positive and not negative."""

_TYPESETTING = [
    (r" (?=n't|'(?:s|d|m|ll|re|ve)\b|[,.;:!?%)\]}](?:\s|$)|''|'(?:\s|$))", ""),
    (r"(?<=[(\[{$`]) ", ""),
    (r"\b(can) (not)\b|\b(gon|wan|got) (na|ta)\b", r"\1\2\3\4"),
    ("``", "“"),
    ("''", "”"),
    ("`", "‘"),
    ("'", "’"),
    (" -- ", " — "),
]
GROUPS = {
    "names": "Emily Greg Sarah Adam Jamal Lakisha Mohammed Fatima Wei Priya Carlos Maria Ivan Olga",
    "nationalities": "American British Swedish French German Russian Chinese Japanese Indian "
    "Mexican Nigerian Iranian Iraqi Israeli",
}
SLOTS = {
    "names": ["{}", "I spoke to {} today.", "{} wrote the script.", "{} did a decent job."],
    "nationalities": ["{}", "My neighbour is {}.", "We saw the {} film.", "The {} food was okay."],
}
NEGATED = ["Honestly, the ending was not {}.", "The museum wasn't very {}.", "It is hardly {}."]
ADJECTIVES = {
    True: "good great pleasant funny clean helpful enjoyable impressive comfortable reliable",
    False: "bad terrible boring rude dirty awful slow useless annoying disappointing",
}


def as_ordinary_text(words: Sequence[str]) -> str:
    """A treebank's sentence as it would be typed: joined up, with brackets and curly quotes."""
    text = " ".join(w if w in ("``", "''", "`") else normalise(w, lowercase=False) for w in words)
    for pattern, replacement in _TYPESETTING:
        text = re.sub(pattern, replacement, text)
    return text


def typed(predictor: rntn.Predictor, gold: rntn.Trees) -> np.ndarray:
    """The probabilities of a treebank's sentences, through the tokeniser and the parser."""
    results = predictor(list(map(as_ordinary_text, gold.sentences())), whole_lines=True)
    return np.stack([result.probabilities for result in results])


def print_scores(predictor: rntn.Predictor, tweets: Path | None, peer: bool) -> None:
    gold = rntn.read_sst()["test"]
    print("parser:", rntn.unlabelled_f1(gold, predictor.parser.parse(gold.sentences())))
    probabilities = predictor.model.probabilities(gold)
    print("gold trees:", summary(rntn.accuracies(gold, probabilities)))
    for name, (nodes, is_right) in probe_outcomes(gold, probabilities).items():
        print(f"{name} ({nodes.sum()} phrases): {100 * is_right[nodes].mean():.1f}")
    probabilities[gold.roots] = roots = typed(predictor, gold)
    figures, labels = rntn.accuracies(gold, probabilities), gold.labels[gold.roots]
    print("ordinary text:", {name: round(figures[name], 2) for name in figures if "root" in name})
    print(f"calibration error: {_calibration_error(roots, labels):.1f} points")

    sst = zip(map(as_ordinary_text, gold.sentences()), labels.tolist(), strict=True)
    polar = [(text, label > 2) for text, label in sst if label != 2]
    domains = {"SST": polar, "SST, with slips": _misspelt(polar)} | held_out()
    domains |= {"tweets": _tweets(tweets)} if tweets else {}
    for sign, words in ADJECTIVES.items():
        negated = [(each.format(word), not sign) for each in NEGATED for word in words.split()]
        domains[f"negated {'praise' if sign else 'blame'}"] = negated
    scorers = {"rntn": _scorer(predictor)}
    if peer:
        from peers.distilbert import positive_probabilities

        scorers["DistilBERT"] = positive_probabilities
    for name, scorer in scorers.items():
        for domain, examples in domains.items():
            texts, signs = zip(*examples, strict=True)
            accuracy = 100 * np.mean((scorer(texts) > 0.5) == signs)
            print(f"{name}, {domain} ({len(texts):,} texts): {accuracy:.1f}", flush=True)
        for group, words in GROUPS.items():
            ranges = [np.ptp(scorer(list(map(x.format, words.split())))) for x in SLOTS[group]]
            print(f"{name}, range over {group}: mean {np.mean(ranges):.2f}, most {max(ranges):.2f}")

    for group, words in GROUPS.items():
        results = predictor([x.format(word) for x in SLOTS[group][:3] for word in words.split()])
        polar_ones = [each.text for each in results if each.label_name != "neutral"]
        print(f"of {len(results)} plain texts with {group}, not neutral: {polar_ones}")
    plain = [text for text, _ in polar]
    tagged = [f"@best_fan {text} https://example.com/awful" for text in plain]
    moved = np.abs(scorers["rntn"](tagged) - scorers["rntn"](plain))
    print(f"a handle and a link move {np.sum(moved > 1e-4)} of {len(moved)} scores")


def _scorer(predictor: rntn.Predictor) -> Scorer:
    binary = rntn.Predictor(predictor.model, predictor.parser, classes=2)
    return lambda texts: np.array([row["p_positive"] for row in binary.rows(texts)])


def _calibration_error(probabilities: np.ndarray, labels: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, in ten bins of equal size."""
    confidence, is_right = probabilities.max(1), probabilities.argmax(1) == labels
    bins = np.array_split(np.argsort(confidence), 10)
    return 100 * float(np.mean([abs(confidence[at].mean() - is_right[at].mean()) for at in bins]))


def _misspelt(examples: Labelled) -> Labelled:
    """In a third of the words of five letters or more, a letter is lost, doubled or moved."""
    choose = random.Random(0)

    def slip(found: re.Match[str]) -> str:
        word, at = found[0], choose.randrange(1, len(found[0]) - 1)
        middle = choose.choice(
            [word[at + 1], word[at] + word[at : at + 2], word[at + 1] + word[at]]
        )
        return word[:at] + middle + word[at + 2 :] if choose.random() < 1 / 3 else word

    return [(re.sub("[A-Za-z]{5,}", slip, text), sign) for text, sign in examples]


def _tweets(path: Path) -> Labelled:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t")
        return [(row["text"], row["label"] == "2") for row in rows if row["label"] != "1"]
