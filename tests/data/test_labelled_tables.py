import csv
import gzip
import io
import json
import tempfile
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rntn.data.classes import find_classes
from rntn.data.labelled import Labelled
from rntn.data.schemes import match
from rntn.data.tables import read_table
from rntn.errors import InputError
from rntn.text.forms import form_of
from rntn.text.tables import open_table

CLEAN = [("Good, really.", "pos"), ("Bad café", "neg")]


def read(folder, name, content, *columns):
    path = Path(folder, name)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return [(row.text, row.label) for row in read_table(path, *columns)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'text,label\n"Good, really.",pos\nBad café,neg'),
        ("a.CSV", '\ufeffText,LABEL\r\n"Good, really.",pos\r\n,\r\n\r\nBad café,neg\r\n'),
        ("a.csv", "sep=;\ntext;label\nGood, really.;pos\nBad café;neg\n"),
        ("a.csv", 'Reviews, 2020\n\n,label, text\n0,pos , "Good, really."\n1,neg,Bad café\n'),
        ("a.csv", 'text,label,,\n"Good, really.",pos,,\ntext,label,,\nBad café,neg\n'),
        ("a.csv", "text\tlabel\nGood, really.\tpos\nBad café\tneg\n"),
        (
            "a.tsv.gz",
            gzip.compress("text\tlabel\nGood, really.\tpos\nBad café\tneg\n".encode(), mtime=0),
        ),
        ("a.txt", "text\tlabel\nGood, really.\tpos\nBad café\tneg\n"),
        ("a.txt", "__label__pos Good, really.\n\nBad café __label__neg\n"),
        ("a.csv", 'text,label\n"Good, really.",pos,\nBad café,neg,\n'),
        ("a.tsv", "sentence\tsentiment\nGood, really.\tpos\nBad café\tneg\n"),
        (
            "a.json",
            '[\n {"text": "Good, really.",\n "label": "pos"},\n'
            '{"text": ["Bad", "café"], "label": "neg"}]',
        ),
        ("a.jsonl", '{"Text":"Good, really.","label":"pos"}\n\n{"label":"neg","text":"Bad café"}'),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, name, content):
    assert read(tmp_path, name, content) == CLEAN
    assert form_of(tmp_path / name) == "table"


@pytest.mark.parametrize(
    ("name", "content", "form"),
    [
        ("a.txt", "(3 (2 a) (3 treat))", "trees"),
        ("a.csv", "\ufeff\n( (S\n  (NP (DT The) (NN film))))", "trees"),
        ("a", "(1 good)\n(0 bad)", "trees"),
        ("a.tsv", "# text = Go\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\r\n", "conllu"),
        ("a.txt", "id,text\n1,Fine", "table"),
        ("a.txt", "(1 star) Awful.", "text"),
        ("a.txt", "(Spoilers ahead)\nHe dies.", "text"),
        ("a.txt", "Good, funny, warm\nA review, of sorts\n[1] {sic}", "text"),
        ("a.txt", "", "text"),
    ],
)
def test_content_decides_a_files_form(tmp_path, name, content, form):
    (tmp_path / name).write_text(content, encoding="utf-8")
    assert form_of(tmp_path / name) == form


@pytest.mark.parametrize("top", ["", "Mood,Nr,Remark\n", "0,1,2\n", "Tweets of May\n\n"])
@pytest.mark.parametrize("separator", ",;\t")
def test_columns_go_by_position_with_or_without_a_header(tmp_path, top, separator):
    content = (top + 'up,7,"Go; see it"\ndown,8,Bad\n').replace(",", separator)
    assert read(tmp_path, "a.txt", content, 2, 0) == [("Go; see it", "up"), ("Bad", "down")]


def test_records_keep_their_cells_ids_and_empty_texts(tmp_path):
    (path := tmp_path / "a.csv").write_bytes(b'ID;text;n\r\n007;"a\r\nb"; 1.50\r\n;;x\r\n')
    with open_table(path) as table:
        assert (table.header, table.separator) == (["ID", "text", "n"], ";")
        assert [(row.line, row.id, row.cells) for row in table.records] == [
            (2, "007", ["007", "a\r\nb", " 1.50"]),
            (4, "4", ["", "", "x"]),
        ]
    path.write_text("text\nGood\n\nBad\n\n")
    with open_table(path) as table:
        assert [row.text for row in table.records] == ["Good", "", "Bad"]


@pytest.mark.parametrize("above", ["text", "My reviews\ntext", "\nReviews, 2024\n\nReview"])
def test_a_table_of_one_column_may_have_a_title(tmp_path, above):
    (tmp_path / "a.csv").write_text(f'{above}\n"Good, really."\ntweet\nBad\n')
    with open_table(tmp_path / "a.csv") as table:
        assert [row.text for row in table.records] == ["Good, really.", "tweet", "Bad"]


@pytest.mark.parametrize("name", ["a.csv", "a.json"])
def test_a_table_streams_in_constant_memory(tmp_path, name):
    text, count = "word " * 400, 15_000  # 30 MB
    one_line = json.dumps([{"text": text}] * count)
    (tmp_path / name).write_text(one_line if "json" in name else "text\n" + f"{text}\n" * count)
    tracemalloc.start()
    with open_table(tmp_path / name) as table:
        assert len({row.id for row in table.records}) == count
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_one_setting(tmp_path, encoding):
    content = 'text,label\n"Good, really.",pos\nBad café,neg'.encode(encoding)
    assert read(tmp_path, "a.csv", content, "text", "label", encoding) == CLEAN
    with pytest.raises(InputError, match=r"a.csv:[13]: not UTF-8.*data.encoding"):
        read(tmp_path, "a.csv", content)


def test_other_columns_can_be_named(tmp_path):
    assert read(tmp_path, "a.csv", "stars,review\n5,Fine\n", "review", "stars") == [("Fine", "5")]


def test_a_cell_with_a_usual_name_is_not_taken_for_the_header(tmp_path):
    (tmp_path / "a.csv").write_text("nr,kind,body\n1,tweet,Good\n2,tweet,Bad\n")
    with pytest.raises(InputError, match="found 'nr,kind,body'"), open_table(tmp_path / "a.csv"):
        pass


def test_a_row_of_totals_is_no_text(tmp_path):
    rows = [("Good", "4"), ("Bad", "1")]
    assert read(tmp_path, "a.csv", "text,label\nGood,4\nBad,1\nTotal,5") == rows
    assert read(tmp_path, "a.csv", "text,label\nGood,4\nBad,1\nTotal,3") == [*rows, ("Total", "3")]


def test_bare_quotation_marks_in_a_tsv_swallow_no_row(tmp_path):
    rows = [('"Go', "1"), ("Stay", "0"), ('Now"', "1")]
    text = "text\tlabel\n" + "".join(f"{text}\t{label}\n" for text, label in rows)
    assert read(tmp_path, "a.tsv", text) == rows
    assert read(tmp_path, "a.tsv", 'text\tlabel\n"Up" is good\t1\n') == [('"Up" is good', "1")]


def test_rows_without_a_label_or_a_text_are_counted(tmp_path, caplog):
    assert read(tmp_path, "a.csv", "text,label\na,1\nb,\nc,NaN\n,0\n") == [("a", "1")]
    assert "left out 3 rows with no text or no label, the first on line 3" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "review,stars\nFine,5\n", "found 'review,stars'.*data.label_column"),
        ("a.csv", 'text,label\n"two\nlines",1\nGood, really,1\n', r"a.csv:4: 3 cells"),
        ("a.csv", "text,label\ntwo\nlines,1\n", r"a.csv:2: 1 cell"),
        ("a.csv", 'text,label\nok,1\n"open,1\nnext,0\n', "a.csv:3: a stray or unclosed"),
        ("a.csv", "text,label,label\na,1,0\n", "two columns are named 'label'"),
        ("a.csv", "text,label\n", "no row"),
        ("a.csv", "", "expected columns"),
        ("a.csv", "text,label\ncafé,1".encode("cp1252"), "not UTF-8"),
        ("a.xlsx", "PK", "save this table as CSV"),
        ("a.jsonl", '{"text":"a","label":1}\n{"text":', "a.jsonl:2: not one JSON object"),
        ("a.jsonl", '{"text":{"a":1},"label":1}', "a.jsonl:1: 'text' must be a string"),
        ("a.csv", "label,text,x\n1,A,b\n0,Good, but dull,\n", "a.csv:3: 4 cells"),
        ("a.csv", "label,text,x\n1,A,b\n0,Good\n", "a.csv:3: 2 cells"),
        ("a.txt", "__label__a One\n__label__a __label__b Two", "a.txt:2: 2 labels"),
        ("a.jsonl", '{"text":"a","stars":1}', "found 'text,stars'"),
        ("a.json", '[{"text":"a","label":1}', "closing bracket is missing"),
        pytest.param("a.jsonl", "[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_table_gets_its_cause_and_place(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


texts = st.text(alphabet="ab é,;|\"'\n😀\u2028", min_size=1).filter(lambda t: t == t.strip())


@given(st.lists(st.tuples(texts, st.sampled_from("01")), min_size=1), st.sampled_from(",;\t"))
def test_what_csv_and_json_write_is_read_back(rows, separator):
    csv.writer(table := io.StringIO(), delimiter=separator).writerows([("text", "label"), *rows])
    records = "\n".join(json.dumps({"text": text, "label": int(label)}) for text, label in rows)
    with tempfile.TemporaryDirectory() as folder:
        assert read(folder, "a.csv", table.getvalue()) == rows
        assert read(folder, "a.jsonl", records) == rows


@given(
    st.sampled_from(["text,label\n", "label\ttext\tphrase\n", '{"text":"a","label":', ""]),
    st.text(alphabet='a1,\t"\n\r\0{}[]:\\ ', max_size=30),
    st.sampled_from(["a.csv", "a.jsonl"]),
)
def test_noise_gives_rows_or_a_message(start, noise, name):
    with tempfile.TemporaryDirectory() as folder:
        try:
            assert all(text and label for text, label in read(folder, name, start + noise))
        except InputError as error:
            assert name in str(error)


def classes(train, dev=(), given=None):
    def file(name, labels):
        return Labelled(name, Counter(labels), None, lambda x: f"{name}:{labels.index(x) + 2}")

    found = find_classes([file("train", train)], list(map(str, given or ())))
    numbers = dict(zip(Counter(train), match(file("train", train), found).labels, strict=True))
    match(file("dev", dev), found)
    return found.names, [numbers[label] for label in train]


@pytest.mark.parametrize(
    ("labels", "given", "names", "numbers"),
    [
        (["5", "1", "3.0", "2", "4,0", "3"], None, list("12345"), [4, 0, 2, 1, 3, 2]),
        (["1", "-1", "0"], None, ["-1", "0", "1"], [2, 0, 1]),
        (["10", "9"], None, ["9", "10"], [1, 0]),
        (["pos", "NEG", "neg", "neg"], None, ["neg", "pos"], [1, 0, 0, 0]),
        (
            ["neutral", "very_negative", "good"],
            None,
            ["very_negative", "neutral", "good"],
            [1, 0, 2],
        ),
        (["été", "e\u0301te\u0301", "ｂ", "b.", "b", "b"], None, ["b", "été"], [1, 1, 0, 0, 0, 0]),
        (
            ["positive", "somewhat negative", "Somewhat positive", "negative"],
            None,
            ["negative", "somewhat negative", "Somewhat positive", "positive"],
            [3, 1, 2, 0],
        ),
        (["sport", "Art"], None, ["Art", "sport"], [1, 0]),
        (["low", "High"], ["low", "mid", "high"], ["low", "mid", "high"], [0, 2]),
        (["1", "2", "3"], ["a", "b", "c"], ["a", "b", "c"], [0, 1, 2]),
        (["0", "2"], ["a", "b", "c"], ["a", "b", "c"], [0, 2]),
        (["1", "3"], ["a", "b", "c"], ["a", "b", "c"], [0, 2]),
        (["1", "5"], [1, 2, 3, 4, 5], list("12345"), [0, 4]),
        ([str(n) for n in range(25)], None, [str(n) for n in range(25)], list(range(25))),
    ],
)
def test_labels_become_ordered_classes(labels, given, names, numbers):
    assert classes(labels, given=given) == (names, numbers)


@pytest.mark.parametrize(
    ("train", "dev", "given", "message"),
    [
        (["pos", "neg"], ["postive"], None, "dev:2: the label 'postive'"),
        (["0", "1", "one"], [], None, "train:4: the labels mix"),
        (["1", "1.0"], [], None, "two classes"),
        ([str(n) for n in range(1001)], [], None, "too many classes"),
        (["1", "2"], [], ["a", "b", "c"], "from 0 or from 1"),
        (["0", "1", "7"], [], ["a", "b"], "train:4: the label '7'"),
        (["0", "1"], ["-1", "0"], ["a", "b", "c"], "dev:2: the label '-1'"),
        (["a"], [], ["a", "A"], "twice"),
    ],
)
def test_doubtful_labels_are_refused(train, dev, given, message):
    with pytest.raises(InputError, match=message):
        classes(train, dev, given)
