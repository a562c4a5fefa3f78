"""N-ary and dependency trees, features and tasks, against plain recursion in float64."""

from functools import cache
from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import pytest
from engine import (
    FIVE,
    IDS,
    VOCABULARY,
    assert_close,
    assert_gradients,
    hyper,
    packed,
    randomised,
    run,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import affine, lstm, sigmoid
from scipy.special import log_softmax, softmax, xlogy

import rntn

pytestmark = pytest.mark.slow

CATEGORIES, RELATIONS = ["NP", "VP", "PP"], ["nsubj", "obj"]
RULES = [f"{a} {b}" for a in CATEGORIES for b in CATEGORIES][:-2]  # Two pairs are unseen.
WORDS = rntn.Vocabulary(
    VOCABULARY.forms, features={"category": CATEGORIES, "relation": RELATIONS, "rule": RULES}
)
seeds = given(seed=st.integers(0, 2**32 - 1))
few = settings(max_examples=5)


class Node(NamedTuple):
    label: int
    category: str
    relation: str
    word: str | None
    children: list


def random_node(rng, depth, headed, most=4):
    count = int(rng.integers(1 if headed else 2, most + 1)) if depth and rng.random() < 0.8 else 0
    children = [random_node(rng, depth - 1, headed, most) for _ in range(count)]
    word = f"w{rng.integers(12)}" if headed or not children else None
    return Node(int(rng.integers(5)), rng.choice(CATEGORIES), rng.choice(RELATIONS), word, children)


def random_forest(seed, headed, most=3, trees=2):
    rng = np.random.default_rng(seed)
    return [random_node(rng, 2 + (most == 2), headed, most) for _ in range(trees)]


def post_order(node):
    return [*(each for child in node.children for each in post_order(child)), node]


def as_trees(forest, seed=0):
    """The trees, and the index in them of each of the forest's nodes in post-order."""
    if any(tree.word is None for tree in forest):

        def bracketed(node):
            inside = node.word or " ".join(map(bracketed, node.children))
            return f"({node.label}#{node.category} {inside})"

        trees = rntn.parse_trees([bracketed(tree) for tree in forest])
        return trees, np.flatnonzero(~trees.feature("partial"))
    # Words are put in a random order, so arcs cross.
    rng, columns, places = np.random.default_rng(seed), [], []
    for nodes in map(post_order, forest):
        order = rng.permutation(len(nodes))
        place = {id(nodes[node]): at for at, node in enumerate(order)}
        head = {id(child): place[id(node)] + 1 for node in nodes for child in node.children}
        ordered = [nodes[at] for at in order]
        rows = [(n.word, head.get(id(n), 0), n.relation, n.category, n.label) for n in ordered]
        columns.append([list(column) for column in zip(*rows, strict=True)])
        places += [len(places) + place[id(node)] for node in nodes]
    trees = rntn.dependency_trees(*zip(*columns, strict=True))
    return trees, trees.word_nodes[places]


class Syntactic(rntn.NaryComposer):
    """A user's composer that reads every feature, and has an unnamed layer in two methods."""

    @nn.compact
    def message(self, word, child, features):
        gate = self.param("gate", nn.initializers.zeros, (features.relations, self.dim))
        return nn.Dense(self.dim)(child) * gate[features.relation] + word * features.head

    @nn.compact
    def compose(self, word, messages, features):
        kinds = self.param("kinds", nn.initializers.zeros, (features.categories, self.dim))
        mixed = nn.Dense(self.dim)(messages / features.length + word)
        return jnp.tanh(mixed + kinds[features.category] + 0.1 * features.head_id)


def childsum(params, x, children, node, headed):
    gates = np.zeros(12) if x is None else x @ params["W"]["kernel"]
    h_sum = sum((h for h, _ in children), np.zeros(3))
    remembered = sum(sigmoid(gates[9:] + affine(params["U_f"], h)) * c for h, c in children)
    return lstm(*np.split(gates[:9] + affine(params["U"], h_sum), 3), remembered)


def syntactic(params, x, children, node, headed):
    x = np.zeros(3) if x is None else x
    total = np.zeros(3)
    for child, (h, child_x) in zip(node.children, children, strict=True):
        relation = RELATIONS.index(child.relation) + 1 if headed else 0
        total += affine(params["Dense_0"], h) * params["gate"][relation] + np.tanh(x) * child_x
    length = sum(each.word is not None for each in post_order(node))
    mixed = affine(params["Dense_0@compose"], total / length + np.tanh(x))
    return np.tanh(
        mixed + params["kinds"][CATEGORIES.index(node.category) + 1] + 0.1 * IDS.get(node.word, 0)
    ), x


def surnn(params, x, children, node, headed):
    if not children:
        return np.tanh(x), None
    both, rule = (
        np.concatenate([h for h, _ in children]),
        " ".join(c.category for c in node.children),
    )
    change = params["W_BC"][RULES.index(rule) + 1] if rule in RULES else np.zeros((6, 3))
    return np.tanh(affine(params["W"], both) + both @ change), None


COMPOSERS = {childsum: rntn.ChildSum(3), syntactic: Syntactic(3), surnn: rntn.SURNN(3)}


def vectors_of(compose, params, tables, tree, headed):
    """Each node's vector, in post-order."""
    found = []

    def visit(node):
        children = [visit(child) for child in node.children]
        x = tables["vector"][IDS[node.word]] if node.word else None
        found.append(state := compose(params["composer"], x, children, node, headed))
        return state

    visit(tree)
    return np.array([state[0] for state in found])


@cache
def network_of(compose, head=None, paired=False):
    network = rntn.TreeModel(rntn.WordEncoder(WORDS), COMPOSERS[compose], head or rntn.Softmax(5))
    trees = rntn.parse_trees("(1#NP w1)")
    return network, randomised(
        network, packed(rntn.paired(trees, trees) if paired else trees, WORDS)
    )


@pytest.mark.parametrize(
    ("compose", "headed"),
    [(childsum, True), (childsum, False), (syntactic, True), (syntactic, False), (surnn, False)],
)
@few
@seeds
def test_outputs_and_gradients_match_recursion(compose, headed, seed):
    network, weights = network_of(compose)
    forest = random_forest(seed, headed, most=2 if compose is surnn else 3)
    trees, nodes = as_trees(forest, seed)
    headed = "head" in trees.features
    labels = [node.label for tree in forest for node in post_order(tree)]

    def expected():
        vectors = np.vstack([vectors_of(compose, *weights, tree, headed) for tree in forest])
        logits = vectors @ weights[0]["head"]["kernel"] + weights[0]["head"]["bias"]
        return logits, -log_softmax(logits, 1)[range(len(labels)), labels].sum()

    logits, loss, grads = run(network, *weights, packed(trees, WORDS), hyper())
    assert_close((logits[nodes], loss), expected())
    assert_gradients(weights, grads, lambda: expected()[1])


@pytest.mark.parametrize("headed", [True, False])
@few
@seeds
def test_the_order_of_the_children_does_not_change_the_child_sum(headed, seed):
    def shuffled(node):
        order = np.random.default_rng(seed).permutation(len(node.children))
        return node._replace(children=[shuffled(node.children[at]) for at in order])

    network, weights = network_of(childsum)
    [tree] = random_forest(seed, headed, trees=1)
    roots = []
    for at, each in enumerate([tree, shuffled(tree)]):
        trees, _ = as_trees([each, each], at)
        roots.append(run(network, *weights, packed(trees, WORDS), hyper())[0][trees.roots[0]])
    assert_close(*roots)


def scores_loss(z, score):
    p = np.zeros(5)
    p[int(score) - 1], p[int(score)] = int(score) + 1 - score, score - int(score)
    return xlogy(p, p).sum() - p @ log_softmax(z)


@pytest.mark.parametrize("classes", [0, 3])
@few
@seeds
def test_pairs_match_recursion(classes, seed):
    task = rntn.Pairs(class_names=tuple("abc")) if classes else rntn.Pairs(low=1, high=5)
    network, weights = network_of(childsum, task.head(), paired=True)
    rng = np.random.default_rng(seed)
    sides = [
        [Node(0, "NP", "obj", "w0", [tree]) for tree in random_forest(seed + side, True)]
        for side in (0, 1)
    ]
    gold = {"labels": rng.integers(3, size=2)} if classes else {"targets": rng.uniform(1, 4.9, 2)}
    pairs = rntn.paired(*(as_trees(forest)[0] for forest in sides), **gold)

    def expected():
        logits, head = [], weights[0]["head"]
        for pair in zip(*sides, strict=True):
            a, b = (vectors_of(childsum, *weights, tree, True)[-1] for tree in pair)
            compared = np.concatenate([a * b, abs(a - b), a - b][: 3 if classes else 2])
            logits.append(affine(head["output"], sigmoid(affine(head["hidden"], compared))))
        if classes:
            return np.array(logits), -log_softmax(logits, 1)[[0, 1], gold["labels"]].sum()
        return np.array(logits), sum(map(scores_loss, logits, gold["targets"], strict=True))

    batch = packed(pairs, WORDS, targets=task.targets(pairs))
    logits, loss, grads = run(network, *weights, batch, hyper(), task=task)
    assert_close((logits[pairs.roots], loss), expected())
    assert_gradients(weights, grads, lambda: expected()[1])
    if not classes:
        scores = softmax(expected()[0], 1) @ np.arange(1, 6)
        assert_close(task.predict(logits[pairs.roots])[:, 0], scores)


@pytest.mark.parametrize(
    "task", [rntn.Regress(centre=2.0, spread=3.0), FIVE], ids=["scores", "distributions"]
)
@few
@seeds
def test_real_valued_targets_match_recursion(task, seed):
    network, weights = network_of(childsum, task.head())
    forest, rng = random_forest(seed, False), np.random.default_rng(seed)
    trees, nodes = as_trees(forest)
    known = rng.random(len(nodes)) < 0.7
    given = (
        rng.dirichlet(np.ones(5), known.sum()) if task is FIVE else rng.normal(2, 3, known.sum())
    )
    targets = np.full((len(trees.labels), *given.shape[1:]), np.nan, np.float32)
    targets[nodes[known]] = given
    trees = trees.with_labels(np.full_like(trees.labels, -1)).with_features(target=targets)

    def expected():
        vectors = np.vstack([vectors_of(childsum, *weights, tree, False) for tree in forest])
        z = (vectors @ weights[0]["head"]["kernel"] + weights[0]["head"]["bias"])[known]
        if task is FIVE:
            return -np.sum(given * log_softmax(z, 1))
        return np.sum(((2 + 3 * z[:, 0] - given) / 3) ** 2) / 2

    _, loss, grads = run(
        network, *weights, packed(trees, WORDS, targets=task.targets(trees)), hyper(), task=task
    )
    assert_close(loss, expected())
    assert_gradients(weights, grads, expected)


def test_leaves_know_their_sentence_and_their_place_in_it():
    crossing = rntn.dependency_trees([["w0", "w1", "w2", "w3"], ["w4"]], [[3, 4, 0, 3], [0]])
    pairs = rntn.paired(crossing, crossing.select([1, 0]))
    batch = packed(pairs)
    assert batch.sentences[:11].tolist() == [0, 0, 0, 0, 1, 2, 3, 3, 3, 3, -1]
    assert batch.positions[:10].tolist() == [int(word[1]) % 4 for word in pairs.words]
