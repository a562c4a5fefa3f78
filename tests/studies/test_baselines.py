from collections import Counter

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_selection import mutual_info_classif

from rntn import InputError, accuracies, parse_trees
from rntn.data.sample import sample_treebank
from rntn.data.sst import FIVE_CLASSES, TWO_CLASSES, to_binary
from rntn.evaluation.baselines import Baseline, fit_baseline, mutual_information, selected_features
from rntn.evaluation.features import Features, running_text
from rntn.text.nltk_data import MissingDataError, require

NAMES = {2: TWO_CLASSES, 5: FIVE_CLASSES}


@pytest.fixture(scope="module")
def sample():
    return {name: trees.select(range(200)) for name, trees in sample_treebank().items()}


def needs(*packages):
    try:
        require(*packages)
    except MissingDataError as error:
        pytest.skip(str(error))


def test_naive_bayes_agrees_with_counting():
    train = [(1, "good fun fun"), (1, "good plot"), (0, "bad plot")]
    splits = {
        "train": parse_trees([f"({label} {text})" for label, text in train]),
        "dev": parse_trees("(1 good fun)\n(0 bad unseen plot)"),
    }
    fitted = fit_baseline(Baseline(), splits, NAMES[2])
    alpha, joint = fitted.chosen["alpha"], []
    for label in (0, 1):
        texts = [text for each, text in train if each == label]
        counts = Counter(word for text in texts for word in set(text.split()))
        likelihoods = [(counts[w] + alpha) / (counts.total() + 4 * alpha) for w in ("bad", "plot")]
        joint.append(len(texts) * np.prod(likelihoods))
    np.testing.assert_allclose(fitted.probabilities["dev"][-1], joint / sum(joint), rtol=1e-5)


@pytest.mark.parametrize("classifier", ["nb", "svm", "logistic"])
@pytest.mark.parametrize("classes", [2, 5])
def test_each_classifier_beats_the_majority(sample, classifier, classes):
    splits = {name: to_binary(t) if classes == 2 else t for name, t in sample.items()}
    fitted = fit_baseline(Baseline(classifier=classifier, ngrams=2), splits, NAMES[classes])
    np.testing.assert_allclose(fitted.probabilities["test"].sum(1), 1, rtol=1e-5)
    labels = splits["test"].labels[splits["test"].labels >= 0]
    figures = accuracies(splits["test"], fitted.probabilities["test"])
    majority = 100 * np.bincount(labels).max() / len(labels)
    assert figures["binary_all" if classes == 2 else "fine_all"] > majority + 5


def test_nothing_is_learnt_or_chosen_from_the_test_set(sample):
    baseline = Baseline(ngrams=2, selection="chi2", keep=40)
    other = sample | {"test": parse_trees("(0 (0 superb) (0 novel))")}
    first, second = (fit_baseline(baseline, splits, NAMES[5]) for splits in (sample, other))
    assert first.chosen == second.chosen
    assert first.chosen["features"] == 40
    np.testing.assert_array_equal(first.probabilities["dev"], second.probabilities["dev"])


def test_a_class_that_training_lacks_keeps_its_column():
    trees = parse_trees("(0 bad)\n(4 good)")
    fitted = fit_baseline(Baseline(classifier="svm"), {"train": trees, "dev": trees}, NAMES[5])
    assert fitted.probabilities["dev"].argmax(1).tolist() == [0, 4]


def test_one_class_is_refused():
    trees = parse_trees("(1 a)\n(1 b)")
    with pytest.raises(InputError, match="two or more classes"):
        fit_baseline(Baseline(), {"train": trees, "dev": trees}, NAMES[2])


def test_mutual_information_agrees_with_scikit_learn_and_both_rankings_find_the_signal():
    rng = np.random.default_rng(0)
    y, dense = rng.integers(0, 3, 300), rng.random((300, 12)) < 0.3
    dense[:, 7] = y == 1
    x = sparse.csr_array(dense.astype(float))
    expected = mutual_info_classif(dense, y, discrete_features=True)
    np.testing.assert_allclose(mutual_information(x, y), expected, atol=1e-9)
    for selection in ("chi2", "mutual_information"):
        assert selected_features(Baseline(selection=selection, keep=1), x, y).tolist() == [7]


def test_tokenisers_see_running_text():
    words = ["It", "is", "n't", "-LRB-", "sooooo", "-RRB-", "bad", "."]
    assert running_text(words) == "It isn't (sooooo) bad."
    assert list(Features(tokenizer="whitespace").of(words)) == ["it", "isn't", "(sooooo)", "bad."]
    assert Features(tokenizer="treebank").of(words) == Features().of(words)
    assert "sooo" in Features(tokenizer="tweet").of(words)


def test_bigrams_and_stemmers():
    words = ["Maximum", "movies"]
    assert list(Features(ngrams=2).of(words)) == ["maximum", "movies", "maximum movies"]
    assert list(Features(stemmer="porter").of(words)) == ["maximum", "movi"]
    assert list(Features(stemmer="lancaster").of(words)) == ["maxim", "movy"]


def test_features_from_nltk_data():
    needs("wordnet", "sentiwordnet", "opinion_lexicon", "averaged_perceptron_tagger_eng")
    words = ["the", "movies", "were", "awful", "and", "dull"]
    assert list(Features(stemmer="wordnet").of(words))[:3] == ["the", "movie", "be"]
    assert "movies\tNNS" in Features(tags=True).of(words)
    assert Features(lexicon="opinion").of(words)["\tnegative"] == 2
    bag = Features(lexicon="sentiwordnet").of(words)
    assert bag["\tnegative"] > bag["\tpositive"]


def test_missing_nltk_data_names_the_command(monkeypatch, tmp_path):
    (tmp_path / "corpora" / "wordnet").mkdir(parents=True)
    monkeypatch.setattr("nltk.data.path", [str(tmp_path)])
    with pytest.raises(MissingDataError, match=r"python -m nltk\.downloader sentiwordnet$"):
        require("wordnet", "sentiwordnet")
