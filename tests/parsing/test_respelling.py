import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk import edit_distance

import rntn
from rntn.text.emoji import meaning

WORDS = "the not day so ever good great well sad happy love worst terrible crafted made".split()  # noqa: SIM905
KNOWN = rntn.Vocabulary(WORDS, informal=True)


def read(word):
    return [None, *WORDS][KNOWN.ids([word])[0]]


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "Terible": "terrible",
        "terrrible": "terrible",
        "GRAET": "great",
        "rgeat": "great",
        "grwat": "great",
        "gooooood": "good",
        "sooo": "so",
        "#happy": "happy",
        "#WorstDayEver": "worst",
        "well-crafted": "crafted",
        "❤️": "love",
        "👍🏿": "great",
        ":D": "happy",
        ":'(": "sad",
        "#nothappy": None,
        "not-good": None,
        "treat": None,
        "sat": None,
        "@happy": None,
        "www.great.com": None,
        "🚗": None,
        "#": None,
        "x" * 100_000: None,
    }.items(),
    ids=lambda value: ascii(value)[:20],
)
def test_an_unknown_word_is_read_as_the_one_it_stands_for(typed, meant):
    assert read(typed) == meant


def test_only_an_informal_vocabulary_respells():
    assert not rntn.Vocabulary(WORDS).ids(["graet", "❤️", "#happy"]).any()


def test_a_name_is_not_taken_for_a_rare_word():
    vocabulary = rntn.Vocabulary([*map(str, range(300)), "mess"], informal=True)
    assert vocabulary.ids(["Messi", "messs", "mses"]).tolist() == [0, 301, 301]


def test_the_commonest_candidate_wins():
    for words in (["grant", "great", "great"], ["great", "grant", "grant"]):
        vocabulary = rntn.Vocabulary.of(words, informal=True)
        assert vocabulary.ids(["graet"]) == vocabulary.ids(words[1:2])


@given(st.sampled_from(WORDS), st.integers(1, 8), st.integers(0, 2), st.text("abcde", max_size=2))
def test_a_respelling_is_one_edit_away(word, at, removed, added):
    typed = word[:at] + added + word[at + removed :]
    near = [each for each in WORDS if edit_distance(typed, each, transpositions=True) <= 1]
    if len(typed) >= 4 and not any(3 * letter in typed for letter in typed):
        assert (read(typed) in near) if near else read(typed) is None


@given(st.text(max_size=50))
def test_any_text_has_an_id(word):
    assert 0 <= KNOWN.ids([word])[0] < len(KNOWN)


def test_the_bundled_model_gives_each_kind_of_emoji_its_sign():
    rows = rntn.predict_rows(
        [f"The delivery {each}" for each in "😀😂❤👍😢😩😒😡👎🤮😴"], classes=2
    )
    assert np.array_equal([row["label"] == "positive" for row in rows], np.arange(11) < 4)
    assert meaning("1/2") is meaning(":30") is meaning("") is None
