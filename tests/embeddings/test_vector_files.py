import gzip
import pickle
import struct
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from rntn import InputError, WordVectors, read_vectors, write_vectors

WORDS = ["the", "Café", "1", "#"]
MATRIX = np.array([[0.5, -1, 2], [1e-5, 0, 3], [4, 5, 6], [7, 8, 9.25]], np.float32)
TEXT = "the 0.5 -1 2\nCafé 1e-05 0 3\n1 4 5 6\n# 7 8 9.25\n"


def binary(end, words=WORDS, matrix=MATRIX):
    records = [
        w.encode() + b" " + row.tobytes() + end for w, row in zip(words, matrix, strict=True)
    ]
    return b"%d %d\n" % matrix.shape + b"".join(records)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vectors")

    def read(data, name="v.txt", **options):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_vectors(folder / name, **options)

    read.folder = folder
    return read


def assert_same(vectors, words=WORDS, matrix=MATRIX):
    assert list(vectors.words) == list(words)
    np.testing.assert_array_equal(vectors.matrix, matrix, strict=True)


SAME = {
    "glove.txt": TEXT,
    "header.txt": "4 3\n" + TEXT,
    "trailing-spaces.txt": ("4 3\n" + TEXT).replace("\n", " \n"),
    "windows.txt": "\ufeff" + ("4 3\n" + TEXT).replace("\n", "\r\n"),
    "blank-lines.txt": "\n" + ("4 3\n" + TEXT).replace("\n", "\n\n"),
    "tabs.txt": TEXT.replace(" ", "\t").strip(),
    "aligned.txt": TEXT.replace(" ", "   "),
    "compressed.txt.gz": gzip.compress(TEXT.encode()),
    "newlines.bin": binary(b"\n"),
    "no-newlines.bin": binary(b""),
    "binary-under-another-name.txt": binary(b""),
    "compressed.bin.gz": gzip.compress(binary(b"\n")),
}


@pytest.mark.parametrize("name", SAME)
def test_every_layout_gives_the_same_vectors(read, name):
    assert_same(read(SAME[name], name))


@pytest.mark.parametrize(
    "word", [". . .", "at name@domain.com", "route 66", "a\xa0b", "\xa0", "\x85"]
)
def test_the_last_fields_are_the_vector(read, word):
    assert_same(read(TEXT.replace("the", word)), [word, *WORDS[1:]])


def test_cut_and_repeated_words_load_and_are_counted(read, caplog):
    vectors = read(b"caf\xc3 1 2\ncaf 3 4\nb 5 6\nb 7 8\n")
    assert_same(vectors, ["caf\ufffd", "caf", "b"], np.float32([[1, 2], [3, 4], [5, 6]]))
    assert "repeated words: 1" in caplog.text
    assert "broken UTF-8: 1" in caplog.text


BAD = {
    "after 4 rows; its header says 5": "5 3\n" + TEXT,
    "after 4 rows; its header says 2": "2 3\n" + TEXT,
    r"v.txt:3: expected 3 numbers, found 2": TEXT.replace("4 5 6", "4 5"),
    r"v.txt:2: expected 3 numbers, found 2": "4 3\n" + TEXT.replace("-1 2", "-1"),
    r"v.txt:1: expected 3 numbers, found 4": TEXT.replace("-1 2", "-1 2 3"),
    r"v.txt:3: '1': expected 3 numbers": TEXT.replace("4 5 6", "4  5"),
    r"v.txt:4: '#': .* NaN": TEXT.replace("8", "nan"),
    r"v.txt:3: '1': .* infinity": TEXT.replace(" 6", " 1e60"),
    r"v.txt:4: '#': expected 3 numbers": TEXT.replace("9.25", "9,25"),
    "record 4 of 4 is cut off": binary(b"")[:-2],
    "record 1: 'the': .* NaN": binary(b"", matrix=MATRIX * np.nan),
    "CR alone": TEXT.replace("\n", "\r", 1),
    "a pickle": pickle.dumps({"the": [1.0]}),
    "fastText": struct.pack("<ii", 793712314, 12) + bytes(50),
    "web page": "\n<!DOCTYPE html>\n<title>404</title>",
    "damaged compressed file or archive": b"PK\x03\x04" + bytes(30),
    "the rows have no words": "0.5\t0.25\t-1.0\n-0.5\t1e-3\t2.0\n0.1\t0.2\t0.3\n",
    "rows have no words": "3 2\n0.5 0.25\n-0.5 1e-3\n0.1 0.2\n",
    "UTF-16": TEXT.encode("utf-16"),
    "no vectors": "\n",
    "a word and then its numbers": TEXT.replace(" ", ","),
    "the limit is": "1 999999999\na 1",
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_named_with_its_place(read, message):
    with pytest.raises(InputError, match=message):
        read(BAD[message])


@pytest.mark.parametrize("header", ["", "4 3\n"])
def test_lines_may_end_in_cr(read, header):
    assert_same(read((header + TEXT).replace("\n", "\r")))


def test_compression_is_found_under_any_name(read):
    assert_same(read(gzip.compress(TEXT.encode())))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("words", [["the", "", "1", "#"], ["", "the", "1", "#"]])
def test_gensims_empty_word_loads_and_is_written_again(gensim, tmp_path, binary, words):
    theirs, path = gensim.KeyedVectors(3), tmp_path / "v.vec"
    theirs.add_vectors(words, MATRIX)
    theirs.save_word2vec_format(str(path), binary=binary)
    assert_same(ours := read_vectors(path), words)
    write_vectors(ours, path)
    assert_same(read_vectors(path), words)


def test_the_head_of_a_file_gives_its_first_rows(tmp_path):
    (path := tmp_path / "head.vec").write_text("2000000 3\n" + TEXT)
    for first in (3, 4):
        assert_same(read_vectors(path, first), WORDS[:first], MATRIX[:first])
    with pytest.raises(InputError, match="ends after 4 rows"):
        read_vectors(path, 5)


def test_rows_that_are_not_wanted_cost_no_memory(read):
    path = read.folder / "long.txt"
    path.write_text("".join(f"w{row}{' 0.125' * 50}\n" for row in range(60_000)))
    tracemalloc.start()
    vectors = read_vectors(path, 2, {"w59999", "w1"}.__contains__)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert vectors.words == ["w0", "w1", "w59999"]
    assert peak < path.stat().st_size / 2


@pytest.mark.parametrize("name", ["g.txt", "g.bin", "g.glove", "g.vec.gz"])
def test_gensim_reads_ours_and_we_read_its(gensim, tmp_path, name):
    path, is_binary, no_header = tmp_path / name, name == "g.bin", name == "g.glove"
    write_vectors(WordVectors(WORDS, MATRIX), path)
    theirs = gensim.KeyedVectors.load_word2vec_format(path, binary=is_binary, no_header=no_header)
    assert_same(WordVectors(theirs.index_to_key, theirs.vectors))
    path.unlink()
    theirs.save_word2vec_format(str(path), binary=is_binary, write_header=not no_header)
    assert_same(read_vectors(path))


def test_what_a_format_cannot_hold_is_refused_and_the_old_file_stays(tmp_path):
    (path := tmp_path / "v.bin").write_text("old")
    with pytest.raises(InputError, match="'a b'"):
        write_vectors(WordVectors(["a b"], MATRIX[:1]), path)
    with pytest.raises(InputError, match="must end in"):
        write_vectors(WordVectors(WORDS, MATRIX), tmp_path / "v.npy")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@settings(max_examples=300)
@given(st.data(), st.sampled_from(["r.txt", "r.bin", "r.glove"]), st.integers(2, 5))
@pytest.mark.slow
def test_round_trips_are_exact(read, data, name, dim):
    letters = st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters=" \ufeff")
    words = data.draw(st.lists(st.text(letters, min_size=1), min_size=1, max_size=5, unique=True))
    finite = st.floats(width=32, allow_nan=False, allow_infinity=False)
    matrix = data.draw(arrays(np.float32, (len(words), dim), elements=finite))
    write_vectors(WordVectors(words, matrix), read.folder / name)
    assert_same(read_vectors(read.folder / name), words, matrix)


@settings(max_examples=400)
@given(
    st.sampled_from([TEXT.encode(), b"4 3\n" + TEXT.encode(), binary(b""), binary(b"\n")]),
    st.lists(
        st.tuples(
            st.integers(0, 70),
            st.integers(0, 9),
            st.binary(max_size=3) | st.sampled_from([b" ", b"\n", b"\r", b"0"]),
        )
    ),
)
def test_a_mangled_file_loads_soundly_or_is_refused(read, data, edits):
    for at, size, new in edits:
        data = data[:at] + new + data[at + size :]
    with suppress(InputError):
        vectors = read(data)
        assert len(set(vectors.words)) == len(vectors.matrix) > 0
        assert np.isfinite(vectors.matrix).all()
