"""Queries, scores, retrofitting and `rntn vectors`."""

import io
import itertools
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rntn
from rntn import InputError, WordVectors
from rntn.cli.main import main
from rntn.text.nltk_data import MissingDataError

WORDS = [a + b for a in "abcde" for b in "vwxyz"]


@pytest.fixture(scope="module")
def vectors():
    """A word's vector is roughly the sum of its letters', so that some analogies hold."""
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=(2, 5, 8))
    matrix = (first[:, None] + second).reshape(25, 8) + rng.normal(0, 0.5, (25, 8))
    return WordVectors(WORDS, matrix.astype(np.float32))


@pytest.fixture(scope="module")
def peer(vectors, gensim):
    peer = gensim.KeyedVectors(vectors.dim)
    peer.add_vectors(WORDS, vectors.matrix)
    return peer


def test_queries_agree_with_gensim(vectors, peer):
    for ours, theirs in (
        (vectors.neighbors("AV"), peer.most_similar("av")),
        (vectors.analogy("av", "aw", "bv"), peer.most_similar(["aw", "bv"], ["av"])),
        (
            vectors.analogy("av", "aw", "bv", method="3cosmul"),
            peer.most_similar_cosmul(["aw", "bv"], ["av"]),
        ),
    ):
        assert list(dict(ours)) == list(dict(theirs))
        assert dict(ours) == pytest.approx(dict(theirs), abs=1e-4)


def test_scores_agree_with_gensim_and_give_their_coverage(vectors, peer, tmp_path):
    pairs, questions = tmp_path / "pairs.txt", tmp_path / "questions.txt"
    rows = [f"{a.title()}\t{b}\t{n % 7}" for n, (a, b) in enumerate(itertools.pairwise(WORDS))]
    pairs.write_text("\n".join([*rows, "av\tunknown\t3"]))
    score = rntn.similarity_score(vectors, rntn.read_pairs(pairs))
    assert score.value == pytest.approx(peer.evaluate_word_pairs(pairs)[1].statistic)
    assert (score.covered, score.total) == (24, 25)

    rows = [
        f"{a}v {a}{c} {b.upper()}v {b}{c}"
        for a, b in itertools.permutations("abcde", 2)
        for c in "wxyz"
    ]
    questions.write_text("\n".join([": section", *rows]))
    score = rntn.analogy_score(vectors, rntn.read_questions(questions), vocabulary=20)
    assert 0 < score.value < 100
    assert score.value == pytest.approx(100 * peer.evaluate_word_analogies(questions, 20)[0])
    assert (score.covered, score.total) == (48, 80)


@pytest.mark.parametrize(
    "text",
    [
        "old\tnew\t1.5\nCat\tdog\t7\n",
        "\ufeff# a comment\r\nold new 1.5\r\n\r\nCat  dog 7",
        'Word 1,Word 2,Human (mean)\nold,new,1.5\n,,\n"Cat", dog ,7\n',
        "Ratings 2015\n\nfirst;second;score\nold;new;1,5\nCat;dog;7\n",
        "word1\tword2\tPOS\tSimLex999\tconc(w1)\nold\tnew\tA\t1.5\t2.7\nCat\tdog\tN\t7\t4\n",
        ",word1,word2,similarity\n0,old,new,1.5\n1,Cat,dog,7\n",
        "Our ratings\nold,new,1.5\nCat,dog,7\n",
        '"old\n",new,1.5\r\nCat,"dog\r\n",7\r\n',
        "score,word1,word2\n1.5,old,new\n7,Cat,dog\n",
    ],
)
def test_similarity_sets_as_people_save_them(tmp_path, text):
    (tmp_path / "set").write_bytes(text.encode())
    assert rntn.read_pairs(tmp_path / "set") == [("old", "new", 1.5), ("Cat", "dog", 7)]


def test_a_line_break_inside_a_quoted_word_is_a_space(tmp_path):
    (tmp_path / "set").write_text('"ice\ncream",cake,6\nold,"brand\nnew",1\n')
    assert rntn.read_pairs(tmp_path / "set") == [("ice cream", "cake", 6), ("old", "brand new", 1)]


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        ("read_pairs", "a b 1\nc d\ne f 2\n", "set:2: expected two words and a score"),
        ("read_pairs", "a b 1\nc d nan\ne f 2\n", "set:2"),
        ("read_pairs", "a b 1 2\nc d 3 4\n", "set:1: cannot tell"),
        ("read_pairs", "a b n/a\nc d 1\ne f 2\n", "set:1"),
        ("read_pairs", "one,two,score\na,b,\nc,d,1\n", "set:2"),
        ("read_pairs", "", "no line"),
        ("read_pairs", "a,b,\nc,d,1\ne,f,2\n", "set:1: expected two words and a score"),
        ("read_pairs", "a b\nc d 1\ne f 2\n", "set:1: expected two words and a score"),
        ("read_pairs", "ice cream b 3\nc d 1\ne f 2\n", "set:1: expected two words and a score"),
        ("read_pairs", 'a,b,1\n"c,d,2\ne,f,3\ng",h,4\n', "set:2: .* quote"),
        ("read_questions", ": title\na b c d\na b c\n", "set:3: expected four words"),
    ],
)
def test_a_bad_evaluation_set_is_named_with_its_line(tmp_path, reader, text, message):
    (tmp_path / "set").write_text(text)
    with pytest.raises(InputError, match=message):
        getattr(rntn, reader)(tmp_path / "set")


@given(
    st.text('ab1.,;"\t\n\0 :#'), st.sampled_from(["read_pairs", "read_questions", "read_lexicon"])
)
def test_any_text_is_read_or_refused(tmp_path_factory, text, reader):
    (path := tmp_path_factory.getbasetemp() / "fuzzed.csv").write_text(text)
    with suppress(InputError):
        assert all(len(entry) > 0 for entry in getattr(rntn, reader)(path))


def test_retrofitting_equals_the_plain_update(vectors):
    rng = np.random.default_rng(0)
    lexicon = {w: [*rng.choice(WORDS, 3).tolist(), "unknown"] for w in [*WORDS[:15], "other"]}
    start = {word: vectors[word] / np.linalg.norm(vectors[word]) for word in WORDS}
    now = dict(start)
    for _ in range(10):
        before = dict(now)
        for word in WORDS[:15]:
            near = set(lexicon[word]) - {word, "unknown"}
            now[word] = (len(near) * start[word] + sum(before[n] for n in near)) / (2 * len(near))
    np.testing.assert_allclose(
        rntn.retrofit(vectors, lexicon).matrix, list(now.values()), atol=1e-6
    )
    with pytest.raises(InputError, match="links no two words"):
        rntn.retrofit(vectors, {"av": ["unknown"]})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffPolish  slavic\r\n\r\npolish\tshine\r\nPolish a\xa0b slavic"),
        ("a.txt", "Polish, slavic, a\xa0b\npolish, shine"),
        ("a.csv", "Polish;slavic;a\xa0b\n;;\npolish;shine;\n"),
    ],
)
def test_a_lexicons_entries_are_merged_and_keep_their_case(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    lexicon = rntn.read_lexicon(tmp_path / name)
    assert lexicon == {"Polish": ["slavic", "a\xa0b"], "polish": ["shine"]}
    cased = WordVectors(["Polish", "polish", "slavic", "shine"], np.eye(4, dtype=np.float32))
    moved = rntn.retrofit(cased, lexicon).matrix[:2]
    np.testing.assert_allclose(moved, [[0.5, 0, 0.5, 0], [0, 0.5, 0, 0.5]])


@pytest.mark.slow
def test_wordnet_gives_synonyms():
    try:
        lexicon = rntn.read_lexicon("wordnet")
    except MissingDataError:
        pytest.skip("WordNet is not installed")
    from nltk.corpus import wordnet

    for word in ("film", "good", "galore", "quickly"):
        synonyms = {name for lemma in wordnet.lemmas(word) for name in lemma.synset().lemma_names()}
        assert set(lexicon[word]) == synonyms - {word}


def test_the_commands(vectors, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rntn.write_vectors(vectors, "vectors.txt")
    (tmp_path / "pairs").write_text("av aw 9\nav ez 1\nav bv 5\nno pe 2\n")
    (tmp_path / "questions").write_text("av aw bv bw\n")
    (tmp_path / "lexicon").write_text("av ez\n")
    (tmp_path / "corpus").write_text("Las Vegas\n" * 10 + "and so on " * 2000)

    def run(line):
        main(["vectors", *line.split()])
        return [row.split("\t") for row in capsys.readouterr().out.splitlines()]

    assert [row[1] for row in run("neighbors . -n 3 av")] == list(dict(vectors.neighbors("av", 3)))
    monkeypatch.setattr("sys.stdin", io.StringIO("av aw bv\n\n"))
    best = vectors.analogy("av", "aw", "bv", method="3cosmul")[0]
    assert run("analogy vectors.txt --method 3CosMul")[0][1:] == [best[0], f"{best[1]:.4f}"]
    assert [row[3] for row in run("evaluate . pairs questions")] == ["covered", "3/4", "1/1"]
    run("convert vectors.txt v.bin.gz")
    np.testing.assert_array_equal(rntn.read_vectors("v.bin.gz").matrix, vectors.matrix)
    run("retrofit v.bin.gz lexicon near.txt")
    assert rntn.read_vectors("near.txt").neighbors("av")[0][0] == "ez"
    assert run("phrases corpus") == [["las vegas", "10", "301.0"]]
    run("plot . map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    for line, message in {
        "neighbors . nowhere": "'nowhere' is not among",
        "analogy . av aw": "three words",
        "retrofit . lexicon vectors.txt": "is an input",
        "retrofit . wordnett x.txt": "named lexicons",
        "plot . map.png av": "3 to",
        "convert missing.txt x.txt": "missing.txt",
    }.items():
        with pytest.raises(SystemExit, match=message):
            run(line)


def test_a_lexicon_may_be_typed_with_no_break_spaces(tmp_path):
    (tmp_path / "lexicon").write_text("good\xa0fine\xa0nice\n8\xa01/2 film\n", encoding="utf-8")
    assert rntn.read_lexicon(tmp_path / "lexicon") == {
        "good": ["fine", "nice"],
        "8\xa01/2": ["film"],
    }


def test_escape_codes_in_words_do_not_reach_the_terminal(tmp_path, capsys):
    path = tmp_path / "v.txt"
    rntn.write_vectors(WordVectors(["a", "b", "c", "\x1b[2J\tx"], np.eye(4) + 1), path)
    main(["vectors", "neighbors", str(path), "a"])
    main(["vectors", "analogy", str(path), "a", "b", "c"])
    shown = capsys.readouterr().out
    assert "\x1b" not in shown
    assert shown.count("\t\\x1b[2J x\t") == 2


def test_words_in_a_plot_stay_text(tmp_path):
    words = ["$\\frac$", "<script>", "a&b"]
    rntn.plot_vectors(WordVectors(words, np.eye(3)), words, tmp_path / "map.svg", "pca")
    assert "<script>" not in (tmp_path / "map.svg").read_text()
