import gzip
import time

import nltk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import as_trees, bracketed, chain, forests

from rntn import InputError, format_trees, parse_trees, read_trees
from rntn.text.normal import normalise
from rntn.trees.ptb import MAX_WORDS
from rntn.trees.shapes import reshaped

CLEAN = "(3 (2 a) (4 (3 real) (4 treat)))\n(1 (2 not) (3 good))\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        "\n\n" + CLEAN.replace("\n", "\n \n\n"),
        CLEAN.replace(" (", "\n    ("),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("(", "( ").replace(")", " )"),
        CLEAN.replace(") (", ")("),
        CLEAN.replace("\n", " "),
        "".join(f"( {line} )\n" for line in CLEAN.splitlines()),
        "".join(f"({line})\n" for line in CLEAN.splitlines()),
    ],
)
def test_layout_does_not_matter(tmp_path, text):
    (tmp_path / "trees.txt").write_bytes(text.encode())
    assert format_trees(read_trees(tmp_path / "trees.txt")) == CLEAN.splitlines()


def test_a_compressed_file_reads_the_same(tmp_path):
    (tmp_path / "trees.txt.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert format_trees(read_trees(tmp_path / "trees.txt.gz")) == CLEAN.splitlines()


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("(3 (2 (1 a)))", "(3 a)"),
        ("(3 (0 a) (1 b) (2 c))", "(3 (0 a) (1 b) (2 c))"),
        ("(ROOT (3 (2 a) (4 b)))", "(3 (2 a) (4 b))"),
        ("( (TOP (3#NP (2#DT a) (NN|4 b))))", "(3#NP (2#DT a) (4#NN b))"),
        ("( NP#3 ( DT a ) ( 4|NN b ) )", "(3#NP (DT a) (4#NN b))"),
        ("(ROOT|sentiment=1|prob=0.6 (RB|sentiment=2|prob=1 a) b)", "(1#ROOT (2#RB a) (-1 b))"),
        ("(S-TPC-2 (NP-SBJ=1 (PRP I)) (# #) (3## #))", "(S-TPC (NP-SBJ I) (# #) (3## #))"),
        ("(S (-LRB- -LRB-) (ADVP|PRT up) (: :))", "(S (-LRB- -LRB-) (ADVP|PRT up) (: :))"),
        ("(S (NP (-NONE- *-1)) (VP (V go) (S (-NONE- 0))) (. !))", "(S (VP go) (. !))"),
        ("(1 (0.25 a) (-1 b))", "(1.0 (0.25 a) (_ b))"),
        ("(1.0 (0.0 a) (-1 b))", "(1 (0 a) (-1 b))"),
        ("(3 a b)", "(3 (-1 a) (-1 b))"),
        ("(3 (a) (-1 b))", "(3 (-1 a) (-1 b))"),
        ("(24 (12 7) (2 8\xa01\\/2))", "(24 (12 7) (2 8\xa01\\/2))"),
    ],
)
def test_trees_are_written_as_they_were_given(text, written):
    assert format_trees(parse_trees(text)) == [written]
    assert parse_trees(written).content_hash == parse_trees(text).content_hash


def test_a_wide_node_branches_to_the_right_through_partial_nodes():
    trees = parse_trees("(S (3#VP (0 a) (1 b) (2 c) (NP d)))")
    assert trees.lengths.tolist() == [1, 1, 1, 1, 2, 3, 4]
    assert trees.labels.tolist() == [0, 1, 2, -1, -1, -1, 3]
    assert np.flatnonzero(trees.features["partial"]).tolist() == [4, 5]
    assert trees.features["category"].tolist() == ["", "", "", "NP", "S", "S", "S"]


def test_a_long_unary_chain_over_a_wide_node_takes_linear_time():
    start = time.process_time()
    trees = parse_trees("(S " * 9000 + "(A a) " * 9000 + ")" * 9000)
    assert time.process_time() - start < 2
    assert set(trees.features["category"][~trees.is_leaf]) == {"S"}


def test_plain_trees_keep_the_hash_that_stored_runs_have():
    wrapped = "".join(f"(ROOT {line})" for line in CLEAN.splitlines())
    assert {parse_trees(text).content_hash[:16] for text in (CLEAN, wrapped)} == {
        "641006327d2ddb91"
    }


def test_labels_may_be_names_or_scores():
    named = parse_trees("(Good (bad a) (NP b))", classes=["bad", "good"])
    assert named.labels.tolist() == [0, -1, 1]
    scores = parse_trees("(-2 (7 a) (_ b))", scores=True)
    np.testing.assert_equal(scores.targets, [7, np.nan, -2])
    assert scores.labels.max() == -1
    with pytest.raises(InputError, match=r"write -1\.0 for that score"):
        parse_trees("(-2 (-1 a) (1 b))", scores=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(1 a)\n(2 (1 a)\n (5 b))", "f:2: the label 5 is out of range"),
        ("(1 a)\n\n(2 (1 a) (1 b)\n(1 c)\n", "f:3: this tree has an unclosed bracket"),
        ("(1 a))", "f:1: a closing bracket too many"),
        ("(1 a)\n(1 (3,5 a) (NN cat))", "f:2: the label '3,5' is not a number"),
        ("my trees\n(1 a)", "f:1: 'my' outside any tree"),
        ("(1 (2) (1 a))", r"f:1: the node \(2\) has no word"),
        ("\n", "f: no trees"),
        (chain(MAX_WORDS + 1), "f:1: .* over 20,000 words"),
        ("(" * 100_000, "f:1: .* over 20,000 words"),
    ],
    ids=lambda value: value[:24],
)
def test_errors_name_the_line_where_the_tree_starts(text, message):
    with pytest.raises(InputError, match=message):
        parse_trees(text, "f", classes=5)


def test_other_encodings_are_named(tmp_path):
    (tmp_path / "trees.txt").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match="not UTF-8"):
        read_trees(tmp_path / "trees.txt")


def test_a_tree_5000_deep_round_trips():
    assert format_trees(parse_trees(chain(5000))) == [chain(5000)]


@given(forests())
def test_structure_agrees_with_nltk(forest):
    trees = as_trees(forest)
    assert format_trees(trees) == [bracketed(tree) for tree in forest]
    expected = []
    for tree in map(nltk.Tree.fromstring, map(bracketed, forest)):
        places = [at for at in tree.treepositions("postorder") if not isinstance(tree[at], str)]
        expected += [(int(tree[at].label()), len(at), tree[at].leaves()) for at in places]
    phrases = map(trees.phrase, range(len(trees.labels)))
    assert list(zip(trees.labels, trees.depths, phrases, strict=True)) == expected


@given(st.text("()  \n012-aB#|.\xa0", max_size=40))
def test_any_text_is_refused_or_round_trips(text):
    try:
        trees = parse_trees(text)
    except InputError as error:
        assert str(error).startswith("<text>:")
    else:
        assert parse_trees(format_trees(trees)).content_hash == trees.content_hash


@pytest.mark.parametrize(
    ("treebank", "raw"),
    [("-LRB-", "("), ("1\\/2", "1/2"), ("\\*", "*"), ("n't", "n’t"), ("``", "“"), ("Fun", "fun")],
)
def test_treebank_and_raw_spellings_are_one_word(treebank, raw):
    assert normalise(treebank) == normalise(raw)


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("left", "(4 (-1 (-1 (0 a) (1 b)) (2 c)) (3 d))"),
        ("right", "(4 (0 a) (2 (1 b) (-1 (2 c) (3 d))))"),
        ("balanced", "(4 (-1 (0 a) (1 b)) (-1 (2 c) (3 d)))"),
    ],
)
def test_reshaped_trees_keep_the_labels_of_shared_phrases(shape, expected):
    trees = parse_trees("(4 (0 a) (2 (1 (1 b) (2 c)) (3 d)))")
    assert format_trees(reshaped(trees, shape)) == [expected]


@given(forests())
def test_selection_reorders_whole_trees(forest):
    order = np.random.default_rng(0).permutation(len(forest))
    assert format_trees(as_trees(forest).select(order)) == [bracketed(forest[at]) for at in order]
