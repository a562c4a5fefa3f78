"""From words to packed rows of pieces, and from their states back to leaves."""

import jax
import numpy as np
import pytest
import texts
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st

import rntn
from rntn.models.encoders import pieces, pretrained, source, transformer

KINDS = texts.of_every_kind(
    ["the", "film", "is", "a", "good", "one"], ["it", "does", "n't", "work", "."]
)
TOKENIZERS = {x: source._literal(tiny.tokenizer(x)) for x in ("bert", "roberta", "xlm-roberta")}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return rntn.Pretrained(rntn.Vocabulary([]), source=str(tiny.bert(tmp_path_factory.mktemp("b"))))


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("It 's not `` bad '' , is n't it ?!", "It's not \"bad\", isn't it?!"),
        ("-LRB- 8\xa01\\/2 -RRB- costs $ 5 ...", "(8 1/2) costs $5..."),
        ('a " b " c " d " .', 'a "b" c "d".'),
        ("the boys ' ` s ' CA N’T", "the boys' 's' CAN'T"),
    ],
)
def test_words_are_joined_as_people_write_them(words, text):
    assert pieces.as_text(words.split(" "))[0] == text


@settings(max_examples=60)
@given(
    st.sampled_from(list(TOKENIZERS)),
    st.lists(st.integers(1, 150), min_size=1, max_size=5),
    st.sampled_from([3, 12, 130, 512]),
)
def test_every_word_gets_its_own_pieces_however_long_the_text(kind, lengths, window):
    tokenizer, rng = TOKENIZERS[kind], np.random.default_rng(lengths)
    sentences = [rng.choice([*tiny.WHOLE, "xyz", "films", "42"], n).tolist() for n in lengths]
    packed = pieces.pack(tokenizer, sentences, window)
    spelt = [""] * sum(lengths)
    for word, place in zip(packed.words, packed.places, strict=True):
        spelt[word] += tokenizer.id_to_token(packed.ids.flat[place]).lstrip("#Ġ▁")
    assert spelt == [word for words in sentences for word in words]
    assert packed.positions.max() < window
    marks = tokenizer.encode("").ids
    for segment in range(1, packed.segments.max() + 1):
        rows, _ = own = np.nonzero(packed.segments == segment)
        assert len(set(rows)) == 1 and packed.ids[own][[0, -1]].tolist() == marks
        assert packed.positions[own].tolist() == list(range(len(rows)))


def test_a_word_of_a_long_text_has_context_on_both_sides():
    packed = pieces.pack(TOKENIZERS["bert"], [["a"] * 1000], 130)
    positions = packed.positions.flat[packed.places][16:-16]
    assert positions.min() > 16 and positions.max() <= 128 - 16


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_a_mark_in_a_text_is_text(kind):
    packed = pieces.pack(TOKENIZERS[kind], [["[SEP]", "</s>", "\ud83d"]], 40)
    end = TOKENIZERS[kind].encode("").ids[-1]
    assert end not in packed.ids.flat[packed.places]
    assert set(packed.words) == {0, 1, 2}


def test_odd_words_have_finite_leaves(encoder):
    words = [["\u200b"], ["x" * 99, "\u200b", "😀", "good"]]
    found = texts.encoded(encoder, rntn.dependency_trees(words, [[0], [0, 1, 2, 3]]))
    assert np.isfinite(found).all()
    assert found.any(1).tolist() == [False, True, False, True, True]


@pytest.mark.parametrize("kind", KINDS)
def test_each_sentence_is_read_alone_and_in_its_true_order(encoder, kind):
    trees, sentences = KINDS[kind]
    alone = [texts.encoded(encoder, texts.chains([words])) for words in sentences]
    np.testing.assert_allclose(texts.encoded(encoder, trees), np.concatenate(alone), atol=1e-5)


def test_frozen_cached_and_fine_tuned_leaves_agree_on_a_large_batch(encoder, monkeypatch):
    monkeypatch.setattr(pretrained, "_CACHED_WORDS", 1000)
    rng = np.random.default_rng(0)
    sentences = [rng.choice(tiny.WHOLE, n).tolist() for n in (5, 600, *[31] * 110)]
    trees = texts.crossing(sentences)
    frozen = texts.encoded(encoder, trees)
    np.testing.assert_allclose(texts.encoded(encoder.clone(freeze=False), trees), frozen, atol=1e-5)
    kept = encoder.inputs(trees, reused=True)(np.argsort(trees.positions), len(frozen))
    np.testing.assert_allclose(kept, frozen, atol=1e-5)
    alone = texts.encoded(encoder, texts.chains(sentences[-1:]))
    np.testing.assert_allclose(frozen[-31:], alone, atol=1e-5)


def test_bfloat16_is_near_float32_and_so_is_its_gradient(encoder, monkeypatch):
    monkeypatch.setattr("rntn.models.encoders.transformer.has_bfloat16", lambda: True)
    trees = KINDS["constituents"][0]
    exact, rough = (
        texts.encoded(encoder.clone(precision=each), trees) for each in ("float32", "bfloat16")
    )
    assert 1e-4 < np.abs(exact - rough).max() < 0.1

    x, kernel, weights = np.random.default_rng(0).standard_normal((3, 8, 8), np.float32)
    grads = jax.jit(jax.grad(lambda *x: (transformer._product(*x) * weights).sum(), (0, 1)))
    np.testing.assert_allclose(grads(x, kernel), [weights @ kernel.T, x.T @ weights], atol=0.05)
