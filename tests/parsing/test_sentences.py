import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rntn.errors import InputError
from rntn.text.lines import MAX_LINE_CHARACTERS, Lines, in_blocks
from rntn.text.sentences import split_sentences
from rntn.text.tokenizers import tokenize


@pytest.mark.parametrize(
    "sentences",
    [
        ["It is good.", "Is it?", "Yes!"],
        ["great cast.", "awful plot."],
        ["Mr. Smith and J. K. Rowling paid $3.50 in the U.S. for it, e.g. at noon."],
        ["“Go away!” he said.", "She left."],
        ["He said “no.”", "(She agreed.)", "The end"],
        ["A big (and loud!) Hollywood film ... that works."],
        [
            "Loved it! 😀",
        ],
        ["Loved it! 😀 Go.", "Now!!!", "Really?!"],
        ["It is the No. 1 film of the year."],
        ["Is it good?", "No.", "It runs 90 min. and never drags, esp. The Duel."],
        ["It runs 2 hrs.", "That is long for the U.S.", "But the U.S. Army liked it."],
        ["I loved the cast, the music, etc.", "Spielberg, Lucas, etc. are good."],
        ["It was bad (really bad!)", "Then it got good."],
        ["Loved it! :D", "The end is weak. #fail http://t.co/Ab.Cd"],
    ],
)
def test_a_paragraph_is_cut_where_a_reader_would(sentences):
    [found] = split_sentences([" ".join(sentences)])
    assert [sentence.text for sentence in found] == sentences


@pytest.mark.parametrize(
    "sentences",
    [
        ["The cast is great.", "The plot is awful!", "Why?", "I give it 3/10.", "Ask Mr.Smith."],
        ["it is great.", "the plot is at www.Plot.Org or with jo.Smith@mail.com"],
    ],
)
def test_a_sentence_ends_where_the_space_after_it_is_missing(sentences):
    [found] = split_sentences(["".join(sentences)])
    assert [sentence.text for sentence in found] == sentences


def test_html_line_breaks_and_blank_paragraphs():
    found = split_sentences(["Good.<br /><br />Bad.", "", " \xa0\t\u200b"])
    assert [[each.words for each in one] for one in found] == [
        [["Good", "."], ["Bad", "."]],
        [],
        [],
    ]


def test_a_no_break_space_in_ordinary_text_is_a_space():
    assert split_sentences(["So\xa0good.\xa0Go."]) == split_sentences(["So good. Go."])


def test_a_tokenised_line_is_one_sentence():
    [[sentence]] = split_sentences(["Do n't . 8\xa01/2 !"], "whitespace")
    assert sentence.words == ["Do", "n't", ".", "8\xa01/2", "!"]


@given(st.text(alphabet="aI.!?\"“”()' 😀。中", max_size=40))
def test_splitting_loses_no_word_and_no_character(text):
    [sentences] = split_sentences([text])
    assert [word for sentence in sentences for word in sentence.words] == tokenize(text)
    # A sentence may end where a space is missing, but any other space stays where it was.
    pattern = " ?".join(re.escape(sentence.text) for sentence in sentences)
    assert re.fullmatch(pattern, " ".join(text.split()))


class Trickle(io.BytesIO):
    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read1(self, size):
        return super().read1(self.step)


@given(st.text(alphabet="a é😀\r\n\x85\u2028"), st.integers(1, 9), st.booleans())
def test_lines_agree_with_a_text_file_however_the_bytes_arrive(text, step, mark):
    data = text.encode("utf-8-sig" if mark else "utf-8")
    expected = [line.rstrip("\n") for line in io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")]
    assert list(Lines(Trickle(data, step), "x")) == expected


def test_a_block_does_not_wait_for_more_input():
    stream = Trickle(b"one\ntwo\n\nthree\n", 9)
    lines = Lines(stream, "x")
    assert next(in_blocks(lines, len, 1000, lines)) == ["one", "two"]
    assert stream.tell() == 9


@pytest.mark.parametrize("is_file", [True, False])
def test_only_a_file_fills_its_blocks_across_reads(is_file):
    stream = io.BytesIO(b"word\n" * 100_000)
    stream.seekable = lambda: is_file
    lines = Lines(stream, "x")
    assert len(list(in_blocks(lines, len, 10**6, lines))) == (1 if is_file else 2)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [(b"caf\xe9", "UTF-8"), (b"a\0b\0", "UTF-8"), (b"a" * 2 * MAX_LINE_CHARACTERS, "at most")],
    ids=["latin-1", "utf-16", "long"],
)
def test_a_bad_line_is_named_after_the_good_ones_are_given(bad, cause):
    lines = Lines(io.BytesIO(b"good\n" + bad + b"\nmore\n"), "x")
    blocks = in_blocks(lines, len, 1000, lines)
    assert next(blocks) == ["good"]
    with pytest.raises(InputError, match=f"x:2: .*{cause}"):
        next(blocks)
