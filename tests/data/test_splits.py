"""No split that rntn cuts has a text on both sides."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier

from rntn import InputError, format_trees, parse_trees
from rntn.data.dataset import count_overlap, text_hashes
from rntn.data.splits import hold_out, kfold
from rntn.trees.pairs import paired


def texts(trees):
    return [" ".join(words).lower() for words in trees.sentences()]


def test_texts_are_the_same_whatever_their_case_spacing_quotes_or_tree():
    same = [
        "(1 (2 ``) (2 (2 is) (2 (2 n't) (2 -LRB-))))",
        "(0 (2 (2 “) (2 IS)) (2 n’t) (2 -lrb-))",
        "(0 (2 \") (2 Isn't) (2 -LRB-))",
    ]
    other = ["(1 (2 is) (2 ``))", "(1 (2 ``) (2 is))", "(1 (2 1) (2 23))", "(1 (2 12) (2 3))"]
    assert len(set(text_hashes(parse_trees(same)))) == 1
    assert len(set(text_hashes(parse_trees(same + other)))) == 5


def test_a_pair_is_the_same_in_either_order():
    first, second = parse_trees("(a) (b) (a) (ab)"), parse_trees("(b) (A) (bc) (c)")
    one, swapped, other, shifted = text_hashes(paired(first, second))
    assert one == swapped and len({one, other, shifted}) == 3


@pytest.mark.slow
def test_coin_flips_on_repeated_texts_score_chance():
    flips = np.random.default_rng(0).integers(2, size=1000)
    spellings = ["({} (-1 w{}) (-1 a))", "({} (-1 W{}) (-1 A))", "({} (-1 (-1 w{})) a)"]
    pool = parse_trees([each.format(y, n) for each in spellings for n, y in enumerate(flips)])

    def examples(trees):
        return [[int(words[0][1:])] for words in trees.sentences()], trees.labels[trees.roots]

    for train, dev in (hold_out(pool, 0.3, 0), kfold(pool, 3, 1, 0)):
        assert 0.4 < KNeighborsClassifier(1).fit(*examples(train)).score(*examples(dev)) < 0.6


@given(st.lists(st.integers(0, 15), max_size=40), st.integers(2, 4), st.integers(0, 9))
def test_folds_partition_the_trees_and_share_no_text(numbers, k, seed):
    pool = parse_trees([f"({at % 2} w{n})" for at, n in enumerate([*numbers, *range(k)])])
    folds = [kfold(pool, k, fold, seed) for fold in range(k)]
    assert sorted(x for _, dev in folds for x in format_trees(dev)) == sorted(format_trees(pool))
    for train, dev in folds:
        assert len(train) + len(dev) == len(pool) and not set(texts(train)) & set(texts(dev))


def test_data_with_no_repeats_is_cut_as_the_first_release_cut_it():
    pool = parse_trees([f"(1 w{n})" for n in range(47)])
    words, ranks = np.array(pool.words), np.random.default_rng(3).permutation(47)
    assert hold_out(pool, 0.1, 3)[1].words == words[ranks < 5].tolist()
    assert kfold(pool, 5, 2, 3)[1].words == words[ranks % 5 == 2].tolist()


def test_texts_that_the_starting_model_saw_stay_out_of_dev():
    pool = parse_trees([f"(1 w{n})" for n in range(40)])
    seen = text_hashes(parse_trees([f"(0 W{n})" for n in range(30)]))
    devs = [kfold(pool, 5, fold, 0, seen)[1].words for fold in range(5)]
    assert sorted(word for dev in devs for word in dev) == pool.words[30:]
    train, dev = hold_out(pool, 0.2, 0, seen)  # The share is of all 40 texts.
    assert len(train) == 32 and set(dev.words) < set(pool.words[30:])
    assert hold_out(pool, 0.5, 0, seen)[1].words == pool.words[30:]
    with pytest.raises(InputError, match=r"trained on 40 of the 40 texts.*data.dev"):
        hold_out(pool, 0.5, 0, text_hashes(pool))


def test_overlap_counts_each_pair_of_splits():
    files = {"train": "(0 a) (1 b)", "dev": "(0 B) (1 c) (1 b)", "test": "(0 c) (0 d) (1 C) (1 a)"}
    overlap = count_overlap({name: parse_trees(text) for name, text in files.items()})
    assert overlap == {"dev": 2, "test": 1, "dev_test": 2}
