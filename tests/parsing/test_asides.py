from itertools import chain

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rntn
from rntn.parsing.asides import parsed_around_asides
from rntn.trees.shapes import reshaped

ASIDES = ["@ann", "@worst_ever", "https://example.com/great", "bob@example.org"]


def balanced(sentences):
    flat = (f"(-1 {' '.join(f'(-1 {word})' for word in each)})" for each in sentences)
    return reshaped(rntn.parse_trees(list(flat)), "balanced")


def phrases(trees):
    kept = ([w for w in trees.phrase(n) if w not in ASIDES] for n in range(len(trees.lengths)))
    return set(filter(None, map(tuple, kept)))


@given(st.lists(st.lists(st.sampled_from([None, None, *ASIDES]), min_size=1), min_size=1))
def test_asides_add_leaves_and_change_no_phrase(shapes):
    sentences = [[w or f"w{i}_{j}" for j, w in enumerate(each)] for i, each in enumerate(shapes)]
    trees = parsed_around_asides(balanced, sentences)
    again = rntn.parse_trees(rntn.format_trees(trees))
    assert again.sentences() == sentences and np.array_equal(again.lengths, trees.lengths)
    bare = [[w for w in each if w not in ASIDES] or each for each in sentences]
    assert phrases(trees) == phrases(balanced(bare))


@pytest.mark.parametrize("text", ["Not bad at all.", "I left early. What a waste of money", "ok"])
def test_a_handle_or_an_address_moves_nothing(text):
    first, _, rest = text.partition(" ")
    forms = ([f"{x} {text}", f"{text} {x}", f"{x} {x} {first} {x} {rest}"] for x in ASIDES)
    plain, *others = rntn.predict([text, *chain(*forms)], whole_lines=True)
    for each in others:
        np.testing.assert_allclose(each.probabilities, plain.probabilities, atol=1e-5)


@pytest.mark.parametrize("composer", [rntn.RNTN(4), rntn.MVRNN(4)], ids=lambda x: type(x).__name__)
def test_any_composer_passes_over_an_aside(composer):
    trees = rntn.parse_trees("(1 (2 not) (3 good)) (1 (2 @ann) (1 (2 (2 not) (2 @bob)) (3 good)))")
    vocabulary = rntn.Vocabulary.of(trees, informal=True)
    assert vocabulary.forms == ["not", "good"]
    net = rntn.TreeModel(rntn.WordEncoder(vocabulary), composer, rntn.Softmax(5))
    [batch] = rntn.batches(trees, vocabulary)
    outputs, _ = jax.jit(net.init_with_output)(jax.random.key(0), batch)
    np.testing.assert_allclose(*outputs[trees.roots], atol=1e-6)
