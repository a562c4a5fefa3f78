"""Every output shows the nodes that were given, and none that binarising added."""

import json

import nltk
import numpy as np

import rntn


def conllu(words, heads):
    rows = zip(words.split(), heads, strict=True)
    return "".join(f"{n}\t{w}\t_\tX\t_\t_\t{h}\tdep\t_\t_\n" for n, (w, h) in enumerate(rows, 1))


def shape(node):
    return node["text"], [shape(child) for child in node["children"]]


def test_a_node_with_three_children(command):
    text = "(NP (DT a) (JJ good) (NN film))"
    [result] = rntn.predict(text, trees=True)
    assert result.phrases == ["a", "good", "film", "a good film"]
    binary = rntn.Model.load("bundled").predict(rntn.parse_trees("(2 (2 a) (2 (2 good) (2 film)))"))
    np.testing.assert_allclose(result.phrase_probabilities, binary[[0, 1, 2, 4]], atol=1e-5)
    assert len(result.vectors) == 4
    assert len(result.to_nltk()) == 3 and result.to_nltk() == nltk.Tree.fromstring(result.to_ptb())
    root = json.loads(command("predict", "--format=json", stdin=text))["tree"]
    assert shape(root) == ("a good film", [("a", []), ("good", []), ("film", [])])
    assert [node["category"] for node in (root, *root["children"])] == ["NP", "DT", "JJ", "NN"]


def test_a_dependency_tree_whose_arcs_cross(command):
    text = conllu("a zqxjkly works today here", [2, 3, 0, 3, 2])
    root = json.loads(command("predict", "--trees", "--format=json", stdin=text))["tree"]
    assert shape(root) == (
        "a zqxjkly works today here",
        [("a zqxjkly here", [("a", []), ("here", [])]), ("today", [])],
    )
    found = [(x["word"], x["relation"], x["unknown"]) for x in (root, *root["children"])]
    assert found == [("works", "dep", False), ("zqxjkly", "dep", True), ("today", "dep", False)]
    [result] = rntn.predict(text, trees=True)
    assert len(result.phrases) == len(list(result.to_nltk().subtrees())) == 5
    assert rntn.parse_trees(result.to_ptb()).sentences() == [root["text"].split()]
