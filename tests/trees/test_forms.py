"""Dependency trees, pairs, and the files that hold them."""

from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rntn
from rntn import InputError, dependency_trees, format_trees, paired, parse_trees, read_trees
from rntn.data import sick
from rntn.parsing.shapes import join
from rntn.parsing.texts import read_brackets
from rntn.trees.pairs import unpaired
from rntn.trees.shapes import reshaped

CONLLU = """\
# sent_id = 007
# text = It isn't good
# label = 1
1	It	it	PRON	PRP	_	4	nsubj	_	_
2-3	isn't	_	_	_	_	_	_	_	_
2	is	be	AUX	VBZ	_	4	cop	_	SpaceAfter=No
3	n't	not	_	RB	_	4	advmod	_	Sentiment=2|SpaceAfter=No
3.1	so	so	ADV	_	_	_	_	4:advmod	_
4	good	good	ADJ	JJ	_	0	root	_	_

1	#	#	SYM	_	_	0	root	_	Label=2
"""
SAME = dependency_trees(
    [["It", "is", "n't", "good"], ["#"]],
    [[4, 4, 4, 0], [0]],
    [["nsubj", "cop", "advmod", "root"], ["root"]],
    [["PRON", "AUX", "RB", "ADJ"], ["SYM"]],
    [[-1, -1, 2, 1], [2]],
)


@st.composite
def head_lists(draw, count=None):
    """The heads of random trees. Most of the longer ones have crossing arcs."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    sentences = []
    for size in draw(st.lists(st.integers(1, 9), min_size=count or 1, max_size=count or 4)):
        order, heads = rng.permutation(size), [0] * size
        for at in range(1, size):
            heads[order[at]] = int(order[rng.integers(at)]) + 1
        sentences.append(heads)
    return sentences


def from_heads(heads):
    def column(value):
        return [[value(word) for word in range(len(each))] for each in heads]

    columns = column("r:{}".format), column("C{}".format), column(lambda word: word % 5)
    return dependency_trees(column("w{}".format), heads, *columns)


def below(heads, word):
    dependents = (at for at, head in enumerate(heads) if head == word + 1)
    return sorted([word, *(each for at in dependents for each in below(heads, at))])


def write(folder, files):
    for name, text in files.items():
        (folder / name).write_bytes(text.encode())
    return folder


@given(head_lists())
def test_each_word_has_a_node_with_its_head_label_and_phrase(heads):
    trees = from_heads(heads)
    assert trees.sentences() == [[f"w{at}" for at in range(len(each))] for each in heads]
    assert sorted(trees.branches()) == sorted(trees.word_nodes)
    per_sentence = np.split(trees.word_nodes, np.cumsum(list(map(len, heads)))[:-1])
    for own, nodes in zip(heads, per_sentence, strict=True):
        assert trees.parents[nodes].tolist() == [nodes[at - 1] if at else -1 for at in own]
        for word, node in enumerate(nodes):
            phrase = [f"w{at}" for at in below(own, word)]
            assert trees.phrase(node) == trees.subtrees([node]).sentences()[0] == phrase
            assert trees.words[trees.head_words[node]] == f"w{word}"
            assert (trees.labels[node], trees.features["relation"][node]) == (word % 5, f"r:{word}")


@given(head_lists(3), head_lists(3))
def test_pairs_and_joined_texts_keep_their_sentences_and_read_back(first, second):
    first, second = from_heads(first), from_heads(second)
    pairs = paired(first, second, [0, 1, -1])
    assert [each.content_hash for each in unpaired(pairs)] == [
        each.content_hash for each in (first, second)
    ]
    both = zip(first.sentences(), second.sentences(), strict=True)
    assert pairs.sentences() == [a + b for a, b in both]
    joined = join(first, [2, 1])
    assert joined.sentences()[0] == first.sentences()[0] + first.sentences()[1]
    for trees in (first, pairs, joined):
        assert parse_trees(format_trees(trees)).content_hash == trees.content_hash


@given(head_lists(2), head_lists(2), st.sampled_from(["left", "right", "balanced"]))
def test_reshaped_pairs_keep_their_targets_and_the_labels_of_shared_phrases(first, second, shape):
    pairs = paired(from_heads(first), from_heads(second), targets=[1.5, 4])
    new = reshaped(pairs, shape)
    assert new.targets[new.roots].tolist() == [1.5, 4]
    for old, side in zip(unpaired(pairs), unpaired(new), strict=True):
        assert not side.features.keys() & {"head", "partial", "position"}
        assert side.sentences() == old.sentences()
        for at in range(2):
            a, b = old.select([at]), side.select([at])
            gold = {tuple(a.phrase(node)): label for node, label in enumerate(a.labels)}
            expected = [gold.get(tuple(b.phrase(node)), -1) for node in range(len(b.labels))]
            assert b.labels.tolist() == expected


def test_a_head_takes_its_nearest_dependents_first_and_words_stay_in_order():
    trees = dependency_trees([list("abcde")], [[4, 4, 4, 0, 4]])
    phrases = ["".join(trees.phrase(node)) for node in np.flatnonzero(~trees.is_leaf)]
    assert (phrases, trees.words) == (["de", "cde", "bcde", "abcde"], list("abcde"))


def test_a_dependency_chain_5000_deep_round_trips():
    trees = dependency_trees([["a"] * 5000], [range(5000)])
    assert parse_trees(format_trees(trees)).content_hash == trees.content_hash


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ([0, 3, 2], "word [23]: a cycle"),
        ([2, 3, 1], "a cycle.*no root"),
        ([0, 1, 0], "word 3: two roots"),
        ([0, 4, 1], "word 2: the head 4 is not"),
        ([0, 1.5, 1], r"word 2: the head 1\.5 is not"),
        ([0, 1], "3 words, but 2 heads"),
    ],
)
def test_bad_heads_are_refused_with_their_place(heads, message):
    with pytest.raises(InputError, match=f"sentence 2, .*{message}"):
        dependency_trees([["a"], ["a", "b", "c"]], [[0], heads])


@pytest.mark.parametrize("text", [CONLLU, "\ufeff\n" + CONLLU.replace("\n", " \r\n") + "\n\n"])
def test_conllu_is_told_by_its_content(tmp_path, text):
    trees = read_trees(write(tmp_path, {"trees.txt": text}) / "trees.txt")
    assert trees.content_hash == SAME.content_hash
    assert trees.features["row"][trees.roots].tolist() == ["007", ""]


def test_conllu_takes_scores_and_class_names():
    scored = parse_trees(CONLLU.replace("label = 1", "score = 0.25"))
    assert scored.targets[scored.roots].tolist() == [0.25, 2]
    named = parse_trees(CONLLU.replace("label = 1", "label = Bad"), classes=["bad", "so-so", "ok"])
    assert named.labels[named.roots].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4\tcop", "0\tcop", "f:9: two roots"),
        ("4\tcop", "2\tcop", "f:6: a cycle"),
        ("4\tcop", "9\tcop", "f:6: the head 9"),
        ("4\tcop", "_\tcop", "f:6: the head '_'"),
        ("4\tcop", "x\tcop", "f:6: .*'x'"),
        ("\t4\tcop\t_\tSpaceAfter=No", "", "f:6: 6 columns"),
        ("\n\n", "\n", "f:10: .*a blank line must end each sentence"),
        ("label = 1", "label = 7", "f:3: the label 7 is out of range"),
    ],
)
def test_conllu_errors_name_the_line(old, new, message):
    with pytest.raises(InputError, match=message):
        parse_trees(CONLLU.replace(old, new), "f", 5)


TREE_LSTM = {
    "sents.txt": "fun\r\nnot 8\xa01/2 good\r\n\r\n",
    "parents.txt": "0\n5 4 4 5 0\n",
    "labels.txt": "2\n0 # 1 1 -2\n",
    "dparents.txt": "0\n3 3 0\n",
    "dlabels.txt": "2\n0 # -1\n",
    "rels.txt": "root\nneg num root\n",
}


def test_parent_pointers_in_both_forms(tmp_path):
    write(tmp_path, TREE_LSTM)
    binary = parse_trees("(4 fun) (0 (2 not) (3 (-1 8\xa01/2) (3 good)))")
    for path in (tmp_path, tmp_path / "parents.txt"):
        assert read_trees(path).content_hash == binary.content_hash
    relations, labels = [["root"], ["neg", "num", "root"]], [[4], [2, -1, 1]]
    expected = dependency_trees(binary.sentences(), [[0], [3, 3, 0]], relations, labels=labels)
    assert read_trees(tmp_path / "dparents.txt").content_hash == expected.content_hash


def test_parent_pointers_with_wide_and_unary_nodes(tmp_path):
    write(
        tmp_path, {"x.toks": "a b c d", "x.cparents": "6 6 6 5 6 7 0", "x.labels": "# 0 0 1 2 1 #"}
    )
    expected = parse_trees("(3 a (2 b) (2 c) (4 d))")
    assert read_trees(tmp_path / "x.toks").content_hash == expected.content_hash


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("parents.txt", "0\n5 4 4 4 0", "parents.txt:2: a cycle"),
        ("parents.txt", "0\n4 5 4 5 0", "parents.txt:2: the words under node 4 are not next"),
        ("parents.txt", "0\n5 4 4 x 0", "parents.txt:2: the parent 'x'"),
        ("parents.txt", "0", "parents.txt:2: nothing here"),
        ("labels.txt", "2\n0 0 0 0 4", "labels.txt:2: the label '4' is not -2 to 2"),
        ("labels.txt", "2\n0", "labels.txt:2: 1 labels for 5 nodes"),
    ],
)
def test_parent_pointer_errors_name_the_file_and_line(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        read_trees(write(tmp_path, TREE_LSTM | {name: text}))


def test_parent_pointer_pairs(tmp_path):
    files = {"a.toks": "a b\nc", "a.parents": "2 0\n0", "b.toks": "d\ne f", "b.parents": "0\n0 1"}
    trees = read_trees(write(tmp_path, files | {"sim.txt": "4\n1", "id.txt": "07\n9"}))
    first = dependency_trees([["a", "b"], ["c"]], [[2, 0], [0]])
    second = dependency_trees([["d"], ["e", "f"]], [[0], [0, 1]])
    assert trees.content_hash == paired(first, second, targets=[4, 1]).content_hash
    assert trees.features["row"][trees.roots].tolist() == ["07", "9"]


def test_trees_to_score_keep_their_features_but_not_their_labels(tmp_path):
    [block] = read_brackets(CONLLU.replace("label = 1", "label = anything"))
    assert (block.lines, block.texts) == ([4, 11], ["It is n't good", "#"])
    assert block.trees.content_hash == SAME.with_labels(SAME.labels * 0 - 1).content_hash
    [block] = read_brackets(write(tmp_path, TREE_LSTM) / "dparents.txt")
    assert (block.trees.features["relation"][-1], block.trees.labels.max()) == ("root", -1)
    [block] = read_brackets("( (S (NP (-NONE- *-1))\n (VP (V Go) (SBAR (-NONE- 0))) (. !)))")
    assert block.texts == ["Go !"]


def test_sick(real_data):
    folder = real_data("sick")
    (splits, names), (entailment, classes) = rntn.read_sick(), rntn.read_sick("entailment")
    assert ([len(each) for each in splits.values()], names) == ([4500, 500, 4927], ())
    # The folder's own sim.txt and id.txt are not the files that read_sick takes these from.
    dev, from_folder = splits["dev"], read_trees(folder / "dev")
    assert dev.content_hash == from_folder.content_hash
    assert dev.features["row"].tolist() == from_folder.features["row"].tolist()
    labels = entailment["dev"].labels[dev.roots]
    assert [classes[label] for label in labels[:2]] == ["contradiction", "neutral"]


def test_sst_scores_agree_with_the_five_classes(real_data):
    real_data("sst-release-partial.zip"), real_data("trainDevTestTrees_PTB.zip")
    splits, levels = rntn.read_sst_scores()
    scored, gold = splits["dev"], rntn.read_sst()["dev"]
    assert ([len(each) for each in splits.values()], len(levels)) == ([8544, 1101, 2210], 25)
    np.testing.assert_equal(scored.lengths, gold.lengths)
    known = scored.is_labelled
    assert known[scored.roots].all()
    classes = np.searchsorted([0.2, 0.4, 0.6, 0.8], scored.targets[known])
    np.testing.assert_equal(classes, gold.labels[known])
    assert np.abs(scored.labels[known] / 24 - scored.targets[known]).max() <= 1 / 48


def test_sick_downloads_files_that_share_a_name_and_checks_each(tmp_path, monkeypatch):
    table = "pair_ID\ta\tb\tscore\tjudgement\r\n1\tx\ty\t2.5\tNEUTRAL\r\n"
    texts = {"txt": table, "parents": "0", "rels": "root"}
    files = {name: texts.get(name.split(".")[1], name) for name in sick.SHA256}
    for split in ("train", "dev", "test"):
        (tmp_path / "site" / split).mkdir(parents=True)
    handler = partial(SimpleHTTPRequestHandler, directory=write(tmp_path / "site", files))
    hashes = {name: sha256(text.encode()).hexdigest() for name, text in files.items()}
    monkeypatch.delenv("RNTN_DATA", raising=False)
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(sick, "URL", f"http://127.0.0.1:{server.server_port}")
        try:
            with pytest.raises(InputError, match=r"could not download sick/SICK_train\.txt"):
                rntn.read_sick()
            monkeypatch.setattr(sick, "SHA256", hashes)
            rntn.read_sick()
        finally:
            server.shutdown()
    for split, pairs in rntn.read_sick()[0].items():
        assert pairs.words == [f"{split}/a.toks", f"{split}/b.toks"]
