import pytest

import rntn
from rntn.data.files import read_gold
from rntn.data.labelled import Reading, read_labelled
from rntn.errors import InputError


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))

    def read(text):
        (tmp_path / "train.csv").write_text(text, encoding="utf-8")
        names = sorted(read_labelled(tmp_path / "train.csv", Reading()).counts)
        return read_gold(tmp_path / "train.csv", names).trees

    return read


def labelled(trees):
    nodes = enumerate(trees.labels.tolist())
    return [(" ".join(trees.phrase(node)), label) for node, label in nodes if label >= 0]


def test_a_text_is_one_tree_labelled_at_its_root_alone(read):
    trees = read("text,label\nIt isn’t good. Skip it!,neg\nWow,pos\nWow,pos\n")
    assert len(trees) == 3
    assert labelled(trees) == [("It is n't good . Skip it !", 0), ("Wow", 1), ("Wow", 1)]
    assert trees.phrase(trees.children[0, trees.roots[0]]) == ["It", "is", "n't", "good", "."]


def test_labelled_phrases_become_nodes(read):
    trees = read(
        "text,label,phrase\n"
        "A good film is very dull.,1,GOOD\n"
        "Bad and bad.,0,bad\n"
        "A good film is very dull.,0,\n"
        "A good film is very dull.,1,film is very\n"
    )
    assert len(trees) == 2
    whole = "A good film is very dull ."
    assert labelled(trees) == [("good", 1), ("film is very", 1), (whole, 0), ("Bad", 0), ("bad", 0)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a b c,1,z", ":3: 'z' is not in the text"),
        ("a b c,1,a b\na b c,1,b c", "partly overlaps"),
        ("Go now. Be good.,1,now. Be", ":3: .* past the end of a sentence"),
        ("a b c,1,a b\na b c,0,a b", ":4: this phrase already has another label"),
        pytest.param("a " * 20_001 + ",1,", ":3: the text has 20,001 words", id="long"),
    ],
)
def test_a_row_that_cannot_be_used_is_named(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(f"text,label,phrase\nfine,0,\n{rows}\n")


def test_parses_are_cached_by_content(read, tmp_path, monkeypatch):
    parse, calls = rntn.Parser.parse, []
    monkeypatch.setattr(rntn.Parser, "parse", lambda *given: calls.append(1) or parse(*given))
    table = "text,label\nIt is good.,1\nIt is bad.,0\n"
    first = read(table)
    assert read(table).content_hash == first.content_hash
    assert labelled(read(table.replace(",1", ",-1")))[0] == ("It is good .", 0)
    assert len(calls) == 1

    [cached] = (tmp_path / "cache" / "parses").glob("*/*.safetensors")
    cached.write_bytes(cached.read_bytes()[:-4] + b"\1\0\0\0")
    assert read(table).content_hash == first.content_hash
    assert "fine" in read(table.replace("good", "fine")).words
    assert len(calls) == 3


def test_a_cache_that_cannot_be_written_stops_nothing(read, tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    assert len(read("text,label\nGood.,1\nBad.,0\n")) == 2
