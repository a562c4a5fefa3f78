import bz2
import gzip
import hashlib
import http.server
import io
import lzma
import shutil
import tarfile
import threading
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rntn import InputError, read_corpus, read_sst
from rntn.data import imdb
from rntn.text import corpus as corpora
from rntn.text import corpus_pieces, corpus_text
from rntn.text.normal import normalise
from rntn.text.tokenizers import tokenize

TEXT = "The film isn’t good.<br /><br />Mr. Smith (the lead) is!\n\nA <unk> café, 3\xa01/2 stars\n"
LINES = [
    "the film is n't good . mr. smith ( the lead ) is !",
    "a <unk> café , 3 1/2 stars",
]


def lines_of(corpus):
    text = " ".join([*corpus.words, "\n"][word] for word in corpus.ids)
    return [line.strip(" ") for line in text.split("\n") if line.strip(" ")]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.txt", TEXT.encode()),
        ("a.txt", TEXT.strip().replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.txt", TEXT.replace("\n", "\r").replace(". ", ".\t ").encode()),
        ("a.txt.GZ", gzip.compress(TEXT.encode())),
        ("a.bz2", bz2.compress(TEXT.encode())),
        ("a.xz", lzma.compress(TEXT.encode())),
    ],
    ids=["plain", "windows", "mac", "gz", "bz2", "xz"],
)
def test_however_a_corpus_is_saved(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    corpus = read_corpus(tmp_path / name)
    assert lines_of(corpus) == LINES
    assert (corpus.words[:2], list(corpus.counts[:3])) == (["the", "is"], [2, 2, 1])


def test_no_block_edge_changes_the_tokens(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text(TEXT, encoding="utf-8")
    for size in range(1, 40):
        monkeypatch.setattr(corpus_text, "_BLOCK", size)
        assert lines_of(read_corpus(tmp_path / "a.txt")) == LINES


def test_a_folder_is_its_files_and_none_runs_into_the_next(tmp_path):
    (tmp_path / "b").mkdir()
    for name, text in {
        "a.txt": "one two",
        "b/c": "three",
        ".DS_Store": "\0\0",
        "Thumbs.db": "\0\0",
    }.items():
        (tmp_path / name).write_text(text)
    assert lines_of(read_corpus(tmp_path)) == ["one two", "three"]


@pytest.mark.parametrize(
    ("name", "table", "options"),
    [
        ("a.jsonl", '{"text": "It isn\\u2019t\\nnew.", "label": "x"}\n{"text": "Café"}\n', {}),
        ("a.txt", '{"label": 1, "text": "It isnt new."}\n{"label": 0, "text": "Café"}\n', {}),
        ("a.csv", 'id;body\n1;"It isn’t\r\nnew."\n2;Café\n', {"text_column": "body"}),
        ("a.tsv", "label\ttext\n1\tIt isn’t new.\n2\tCafé\n", {"encoding": "cp1252"}),
        ("a.txt", "It isn’t new.\nCafé\n", {"encoding": "utf-16"}),
    ],
)
def test_a_table_gives_its_text_in_the_encoding_given(tmp_path, name, table, options):
    (tmp_path / name).write_bytes(table.encode(options.get("encoding", "utf-8")))
    assert lines_of(read_corpus(tmp_path / name, **options)) == ["it is n't new .", "café"]


@pytest.mark.parametrize("form", ["gztar", "zip"])
def test_an_archive_is_its_files(tmp_path, form):
    (folder := tmp_path / "texts").mkdir()
    for name, text in {"a.txt": "one two", "b": "three", ".DS_Store": "\0\0"}.items():
        (folder / name).write_text(text)
    archive = shutil.make_archive(tmp_path / "corpus", form, folder)
    assert lines_of(read_corpus(archive)) == ["one two", "three"]
    (folder / "c.jsonl").write_text('{"text": "four"}')
    with pytest.raises(InputError, match=r"c\.jsonl: a table in an archive"):
        read_corpus(shutil.make_archive(tmp_path / "corpus", form, folder))


def test_one_very_long_line_is_whole_and_u0085_ends_none(tmp_path):
    (tmp_path / "text8").write_text("aa bb c " * 400_000 + "d\x85e", encoding="utf-8")
    corpus = read_corpus(tmp_path / "text8", "whitespace").frequent(1)
    assert list(corpus.counts) == [400_000] * 3 + [1, 1]
    assert (corpus.ids[:-1] != corpora.LINE_END).all()


def test_rare_words_go_and_their_neighbours_close_up():
    corpus = corpora.Corpus.from_sentences([["a", "x", "B"], ["y"], ["b", "a", "-LRB-", "("]])
    assert lines_of(corpus.frequent(2)) == ["a b", "b a ( ("]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds no words"),
        (b" \n\n", "holds no words"),
        (b"every word is rare", "lower embedding.min_count"),
        ("café".encode("latin-1"), "not UTF-8"),
        ("some text".encode("utf-16"), "not UTF-8"),
        ("some text".encode("utf-16-le"), "not UTF-8"),
        (b"(3 (2 A) (3 film))", "data.train"),
        (b"x" * 2**21, "no white space"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_useless_corpus_is_refused_with_the_cause(tmp_path, data, message):
    (tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path / "a.txt").frequent(5)


@given(st.lists(st.lists(st.sampled_from([*"ab\0 \t\n\r\x0c\x1cé", "a" * 7])).map("".join)))
def test_pieces_are_numbered_as_a_dictionary_would(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(corpus_pieces, "_SLOT_BITS", 2)  # Nearly every look-up collides.
        number = corpus_pieces.PieceNumbers()
        for text in map(str.encode, texts * 2):
            found = number(text)
            pieces = list(number.numbers)
            assert [pieces[at] for at in found] == text.replace(b"\n", b" \xff ").split()


@given(
    st.lists(st.sampled_from([*"aB1.,'’\"“()-:/&;<>… ", "n't", "Mr.", "<br />"])).map("".join),
    st.sampled_from(["whitespace", "treebank", "tweet"]),
)
def test_a_corpus_has_the_tokens_of_its_text(text, name):
    corpus = corpora.tokenise([text], name)
    found = [corpus.words[word] for word in corpus.ids[:-1]]
    assert found == [normalise(token) for token in tokenize(text, name)]


@pytest.mark.parametrize(
    ("name", "text", "tokens"),
    [
        ("whitespace", "isn't  (it)", "isn't (it)"),
        (
            "treebank",
            "I cannot, won’t; it's the ’60s...",
            "I can not , wo n't ; it 's the '60s ...",
        ),
        (
            "treebank",
            "Bad.Really, J. Doe of the U.S. paid $3.50.",
            "Bad . Really , J. Doe of the U.S. paid $ 3.50 .",
        ),
        (
            "tweet",
            "@you sooooo good :-) #wow don't $10000",
            "@you sooo good :-) #wow do n't $ 10000",
        ),
    ],
)
def test_tokenisers(name, text, tokens):
    assert tokenize(text, name) == tokens.split()


def test_the_treebank_tokeniser_leaves_nearly_all_of_ssts_words_whole(real_data):
    real_data("trainDevTestTrees_PTB.zip")
    words = [normalise(word, lowercase=False) for word in read_sst()["dev"].words]
    whole = {w: [normalise(t) for t in tokenize(w)] == [normalise(w)] for w in set(words)}
    assert np.mean([whole[word] for word in words]) > 0.998


def test_imdb_is_the_training_reviews_of_the_archive(tmp_path, monkeypatch):
    reviews = {"train/pos/1_9.txt": b"good\nfilm", "test/neg/2_1.txt": b"held out"}
    reviews |= {"train/unsup/3_0.txt": b"a film", "train/urls_pos.txt": b"a list"}
    with tarfile.open(tmp_path / "aclImdb_v1.tar.gz", "w:gz") as archive:
        for name, text in reviews.items():
            member = tarfile.TarInfo(f"aclImdb/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    sha256 = hashlib.sha256((tmp_path / "aclImdb_v1.tar.gz").read_bytes()).hexdigest()
    monkeypatch.delenv("RNTN_DATA", raising=False)
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/aclImdb_v1.tar.gz"
        monkeypatch.setattr(imdb, "ARCHIVE", replace(imdb.ARCHIVE, url=url, sha256="0" * 64))
        with pytest.raises(InputError, match="error page"):
            imdb.imdb_reviews()
        assert not list(
            (tmp_path / "cache").rglob(
                "*imdb*",
            )
        )
        monkeypatch.setattr(imdb, "ARCHIVE", replace(imdb.ARCHIVE, sha256=sha256))
        assert imdb.imdb_reviews().read_text() == "good film\na film\n"
        server.shutdown()
