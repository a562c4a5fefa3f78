"""`data=files`: schemes of classes, scores, distributions, pairs and several files."""

import json

import numpy as np
import pytest

from rntn import InputError, format_trees, load_dataset, parse_trees
from rntn.data import parses
from rntn.data.files import read_gold
from rntn.data.labelled import Reading
from rntn.text.labels import SCALES, class_sources
from rntn.trees.pairs import unpaired

FIVE = "(4 (2 a) (4 (3 real) (4 treat)))\n(0 (2 a) (1 mess))\n(2 (2 the) (2 film))\n(1 slow)"
TWO = "(1 (-1 a) (1 (1 good) (1 treat)))\n(0 (-1 a) (0 (0 slow) (0 mess)))"
THREE = "(2 (1 a) (2 joy))\n(0 (1 the) (0 mess))\n(1 (1 a) (1 film))"
SOMEWHAT = ["negative", "somewhat negative", "neutral", "somewhat positive", "positive"]


@pytest.fixture(autouse=True)
def chain_parser(tmp_path, monkeypatch):
    """Right-branching trees in place of the parser's, which these tests do not depend on."""

    def parse(sentences, required, source):
        return parse_trees([f"(-1 {' '.join(words)})" for words in sentences])

    monkeypatch.setattr(parses, "_parse", parse)
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(tmp_path):
    def load(*overrides, **files):
        for name, text in files.items():
            (tmp_path / f"{name}.txt").write_text(text, encoding="utf-8")
        given = [f"data.{name}={name}.txt" for name in files if name in ("train", "dev", "test")]
        return load_dataset("data=files", *given, *overrides)

    return load


def table(labels):
    return "text,label\n" + "".join(f"text {at},{label}\n" for at, label in enumerate(labels))


def roots(trees):
    return trees.labels[trees.roots].tolist()


@pytest.mark.parametrize(
    ("old", "new", "sources"),
    [
        (SCALES[5], SCALES[2], [[0, 1], [3, 4]]),
        (SCALES[5], "012", [[0, 1], [2], [3, 4]]),
        (SCALES[5], ["POS", "neg"], [[3, 4], [0, 1]]),
        (SCALES[5], SOMEWHAT, [[0], [1], [2], [3], [4]]),
        (SCALES[5], ["very negative", "very positive"], [[0], [4]]),
        (["art", "sport", "tech"], ["Tech", "art"], [[2], [0]]),
        (SCALES[2], SCALES[3], None),
        (SCALES[3], SCALES[5], None),
        (SCALES[5], ["ham", "spam"], None),
        ("01234", "01", None),
        (SCALES[5], [], None),
    ],
)
def test_class_sources(old, new, sources):
    assert class_sources(old, new) == sources


@pytest.mark.parametrize(
    ("train", "dev", "overrides", "labels"),
    [
        (TWO, FIVE, [], [1, 0, 0]),
        (THREE, FIVE, [], [2, 0, 1, 0]),
        (FIVE, "(0 (2 a) (1 bore))\n(1 (2 the) (2 end))", [], [0, 1]),
        (FIVE, "(0 a)\n(4 b)", [], [0, 4]),
        (FIVE, "(0 a)\n(1 b)", ["data.classes=5"], [0, 1]),
        (FIVE, table("54321"), [], [4, 3, 2, 1, 0]),
        (table(["neg", "pos"]), table(SOMEWHAT), [], [0, 0, 1, 1]),
        (table(["neg", "pos"]), table("10"), [], [1, 0]),
        (table("01"), table(["Positive", "Negative"]), [], [1, 0]),
        (table("12345"), table("21"), ["data.class_names=[a,b,c,d,e]"], [1, 0]),
        (table("12345"), table("245"), [], [1, 3, 4]),
        (table(SCALES[3]), table(SCALES[2]), [], [0, 2]),
        (table("04"), table("420"), [], [1, 0]),
        (table("1245"), table("3"), ["data.classes=5"], [2]),
    ],
)
def test_a_dev_file_is_mapped_where_its_meaning_is_certain(load, train, dev, overrides, labels):
    assert roots(load(*overrides, train=train, dev=dev).dev) == labels


@pytest.mark.parametrize(
    ("train", "dev", "message"),
    [
        (FIVE, TWO, r"dev.txt has 2 classes \(negative, positive\).* 5 \(very negative"),
        (FIVE, THREE, r"dev.txt has 3 classes .* 5 \(very negative"),
        (FIVE, table("012"), r"may be 3 classes \(negative, neutral, positive\), or some of the 5"),
        (table("012"), table("01"), "may be 2 classes .* data.classes=3"),
        (table(SCALES[5]), table(SCALES[2]), "has 2 classes"),
        (table("01"), table("012"), r"dev.txt:4: .* 2 classes \(0, 1\).*labels \(0, 1, 2\)"),
        (table("01234"), table("12345"), "dev.txt:6: the label '5'"),
        (table("ab"), table(["a", "b", "\x1b[2J"]), r"'\\x1b\[2J'.*labels \(\\x1b\[2J, a, b\)"),
    ],
)
def test_a_dev_file_in_another_scheme_is_refused_with_both(load, train, dev, message):
    with pytest.raises(InputError, match=message):
        load(train=train, dev=dev)


@pytest.mark.parametrize(
    ("text", "classes", "labels", "sources"),
    [
        (TWO, None, [1, 0], [[0, 1], [3, 4]]),
        (table("210"), 3, [2, 1, 0], [[0, 1], [2], [3, 4]]),
        (table("210"), 5, [2, 1, 0], None),
        (table([1, -1, 0]), None, [2, 0, 1], [[0, 1], [2], [3, 4]]),
        (table(["Positive", "negative"]), None, [1, 0], [[0, 1], [3, 4]]),
        (table("5421"), None, [4, 3, 1, 0], None),
    ],
)
def test_a_model_is_scored_in_a_files_coarser_classes(tmp_path, text, classes, labels, sources):
    (tmp_path / "gold").write_text(text)
    gold = read_gold(tmp_path / "gold", SCALES[5], classes=classes)
    assert (roots(gold.trees), gold.sources) == (labels, sources)
    assert gold.class_names == SCALES[len(sources) if sources else 5]


@pytest.mark.parametrize("hidden", [{"label": -1}, {"label": None}, {}])
@pytest.mark.parametrize("labels", [[0, 1], [0.3, 4.1]])
def test_hidden_test_labels_give_unlabelled_rows_with_their_ids(load, hidden, labels):
    test = "\n".join(json.dumps({"sentence": "Fine.", "idx": f"00{n}", **hidden}) for n in (7, 8))
    data = load(train=table(labels), dev=table(labels), test=test)
    assert not data.test.is_labelled.any() and "-1" not in data.class_names
    assert data.test.features["row"][data.test.roots].tolist() == ["007", "008"]
    assert data.train.features["row"][data.train.roots].tolist() == ["2", "3"]


def test_a_list_of_words_is_not_tokenised_again(load):
    words = ["Don't.", "Go", "New York"]
    data = load(train=table("01"), dev=json.dumps([{"text": words, "label": 1}]))
    assert data.dev.words == ["Don't.", "Go", "New\xa0York"]


def test_several_files_make_one_split_in_one_scheme(load):
    data = load("data.train=[a.txt,b.txt]", a=table("xy"), b=table("yz"), dev=table("z"))
    assert (roots(data.train), data.class_names) == ([0, 1, 1, 2], ["x", "y", "z"])
    with pytest.raises(InputError, match=r"b.txt has 2 classes"):
        load("data.train=[a.txt,b.txt]", a=FIVE, b=TWO)


def test_real_values_are_targets_and_half_stars_are_classes(load):
    data = load(train=table([0.13, -2, '"4,25"']), dev=table([3]))
    assert data.class_names == () and (data.train.labels == -1).all()
    np.testing.assert_allclose(data.train.targets[data.train.is_labelled], [0.13, -2, 4.25])
    assert data.dev.targets[data.dev.roots] == 3
    assert load(train=table([1, 4.5, 5])).class_names == ["1", "4.5", "5"]
    data = load("task=regress", train=table([1, 4.5, 5]), dev="(2 (-3 a) (_ b))")
    assert data.class_names == () and data.train.targets[data.train.roots].tolist() == [1, 4.5, 5]
    np.testing.assert_array_equal(data.dev.targets, [-3, np.nan, 2])
    with pytest.raises(InputError, match=r"train.txt:4: .*'high' is not a number"):
        load(train=table([0.1, 0.2, "high"]))


def test_distributions_come_from_a_list_or_from_several_columns(load):
    votes = "text,no,so-so,yes\nOne,3,1,0\nTwo,0,0.2,0.8\n"
    columns = load("data.label_column=[no,so-so,yes]", train=votes, dev=votes)
    lists = load(train=table(['"[3, 1, 0]"', '"[0, 0.2, 0.8]"']), dev=table("2"))
    assert columns.class_names == ["no", "so-so", "yes"]
    for train in (columns.train, lists.train):
        np.testing.assert_allclose(train.targets[train.roots], [[0.75, 0.25, 0], [0, 0.2, 0.8]])
        assert roots(train) == [0, 2] and train.is_labelled.sum() == 2
    assert lists.dev.targets[lists.dev.roots].tolist() == [[0, 0, 1]]
    with pytest.raises(InputError, match=r"train.txt:3: .* needs 2 numbers"):
        load(train=table(['"[1, 1]"', '"[1, -1]"']))


@pytest.mark.parametrize(
    ("header", "overrides"),
    [
        ("sentence1,sentence2,label", []),
        ("sentence_A,sentence_B,relatedness_score", []),
        ("q,a,label", ["data.text_column=[q,a]"]),
    ],
)
def test_two_text_columns_make_pairs(load, header, overrides):
    rows = f"{header}\na b c d,e f g,1.2\nh,i,3.4\n"
    train = load(
        *overrides, "data.shape=left", "data.supervision=roots", train=rows, dev=rows
    ).train
    first, second = unpaired(train)
    assert first.lengths.tolist() == [1, 1, 2, 1, 3, 1, 4, 1]
    assert second.sentences() == [["e", "f", "g"], ["i"]]
    np.testing.assert_allclose(train.targets[train.roots], [1.2, 3.4])
    assert train.features["row"][train.roots].tolist() == ["2", "3"]


def test_phrase_rows_stay_with_their_sentence(load):
    rows = [
        f"{n},{phrase},{n % 2}"
        for n in range(20)
        for phrase in (
            f"The film s{n} ends",
            f"film s{n}",
            f"s{n}",
            "The film" if n else "the FILM",
        )
    ]
    for fold in range(2):
        text = "SentenceId,Phrase,Sentiment\n" + "\n".join(rows)
        data = load("split=kfold", "split.k=2", f"split.fold={fold}", train=text)
        assert set(data.train.words) & set(data.dev.words) == {"The", "film", "ends"}
        assert (len(data.train), len(data.dev), data.overlap) == (40, 30, {"dev": 0})


def test_dependency_trees_keep_their_labels_when_reshaped_or_parsed(load):
    word = "{}\t{}\t_\tX\t_\t_\t{}\tdep\t_\t_\n".format
    crossing = "".join(map(word, [1, 2, 3, 4], "abcd", [3, 4, 0, 3], strict=True))
    text = f"# label = pos\n{crossing}\n# label = neg\n{word(1, 'e', 0)}"
    for override in ("data.shape=gold", "data.shape=right", "data.trees=parser"):
        data = load("data.class_names=[neg,pos]", override, train=text, dev="(0 A b c d)")
        assert (roots(data.train), data.train.sentences()) == ([1, 0], [list("abcd"), ["e"]])
        assert ("head" in data.train.features) == (override == "data.shape=gold")
        assert data.overlap == {"dev": 1}
    data = load(train=text, dev=text)
    assert (list(data.class_names), roots(data.train)) == (["neg", "pos"], [1, 0])


def test_the_pool_ignores_how_the_data_is_cut(load):
    whole = load(train=FIVE)
    other = load(
        "split=kfold", "split.k=2", "data.shape=left", "data.supervision=roots", train=FIVE
    )
    assert whole.pool == other.pool != load(train=FIVE.replace("slow", "dull")).pool
    assert format_trees(whole.train) != format_trees(other.train)


def test_sick_has_its_published_sizes_in_any_shape(real_data):
    real_data("sick")
    given, chains = load_dataset("data=sick"), load_dataset("data=sick", "data.trees=parser")
    assert [len(each) for each in given.splits.values()] == [4500, 500, 4927]
    assert "head" in given.dev.features and "head" not in chains.dev.features
    assert given.dev.sentences() == chains.dev.sentences()
    np.testing.assert_array_equal(given.dev.targets, chains.dev.targets)


def conllu(labels):
    word = "# label = {}\n1\tword{}\t_\tX\t_\t_\t0\troot\t_\t_\n\n"
    return "".join(word.format(label, at) for at, label in enumerate(labels))


@pytest.fixture
def gold(tmp_path):
    def gold(text, names=SCALES[5], classes=None, **how):
        (tmp_path / "gold.txt").write_text(text)
        return read_gold(tmp_path / "gold.txt", names, Reading(flags=True, **how), classes)

    return gold


@pytest.mark.parametrize(
    "labels", [[1, -1, 0], [5, 1, 2, 3, 4], ["positive", "negative"], ["sport", "art"], [2, -2, -1]]
)
def test_conllu_sentence_labels_mean_what_they_do_in_a_table(load, labels):
    expected = load(train=table(labels), dev=table(labels[:2]))
    data = load(train=conllu(labels), dev=conllu(labels[:2]))
    assert list(data.class_names) == list(expected.class_names)
    assert (roots(data.train), roots(data.dev)) == (roots(expected.train), roots(expected.dev))


def test_conllu_keeps_the_score_minus_one_and_names_the_line_of_an_odd_label(load):
    for scores in ([1, -1, 0], [0.5, -1, -0.5]):
        train = load("task=regress", train=conllu(scores), dev=conllu(scores)).train
        assert train.targets[train.roots].tolist() == scores
    with pytest.raises(InputError, match=r"dev.txt:4: the label 'sprot'"):
        load(train=conllu(["sport", "art"]), dev=conllu(["art", "sprot"]))


def test_names_of_sentiment_in_brackets_are_labels(load, gold):
    text = "(positive (NP (NN Al) (POS 's)) (JJ good))\n(negative (-1 it) (JJ bad))"
    data = load(train=text, dev=text)
    assert list(data.class_names) == ["negative", "positive"]
    assert data.train.labels.tolist() == [-1, -1, -1, -1, 1, -1, -1, 0]
    assert gold(text).sources == gold(conllu(["positive", "negative"])).sources == [[0, 1], [3, 4]]
    with pytest.raises(InputError, match=r"train.txt: .* no labels.*data.class_names"):
        load(train="(sport (a b) (c d))\n(art (a b) (c e))")


def test_parent_pointers_have_five_classes_whichever_occur(load, tmp_path):
    files = {"sents": "a joy\na mess\n", "dparents": "2 0\n2 0\n", "dlabels": "# 1\n# -1\n"}
    data = load("data.train=dparents.txt", "data.dev=dparents.txt", **files)
    assert (tuple(data.class_names), roots(data.train)) == (SCALES[5], [3, 1])
    assert roots(read_gold(tmp_path / "dparents.txt", SCALES[2]).trees) == [1, 0]


@pytest.mark.parametrize(("labels", "names"), [([2, 0], SCALES[5]), ([3, 1], list("12345"))])
def test_the_ends_of_three_classes_are_not_taken_for_some_of_five(gold, labels, names):
    with pytest.raises(InputError, match=r"\(\d, \d\) may be 3 classes .* some of the 5"):
        gold(table(labels), names)
    three = gold(table(labels), names, classes=3)
    assert (roots(three.trees), three.sources) == ([2, 0], [[0, 1], [2], [3, 4]])
    assert roots(gold(table(labels), names, classes=5).trees) == [2, 0]


def test_a_stated_count_settles_a_file_that_lacks_a_class(gold):
    for labels, count in ([1, 0], 3), ([0, 0], 2), ([2, 1, 0], 2):
        found = gold(table(labels), classes=count)
        assert roots(found.trees) == labels
        assert found.sources[0] == [0, 1]


@pytest.mark.parametrize("text", [FIVE, TWO, table([1, 2, 3, 4, 5] * 3)])
def test_a_short_scale_is_not_taken_for_the_start_of_a_long_one(gold, text):
    levels = [str(level) for level in range(1, 26)]
    with pytest.raises(InputError, match=r"may be \d classes .* some of the 25"):
        gold(text, levels)
    assert gold(text, levels, classes=25).sources is None


def test_columns_of_a_distribution_are_matched_to_the_classes_by_name(load, gold):
    text, columns = "text,pos,neu,neg\na,3,1,0\nb,0,0,2\n", ["pos", "neu", "neg"]
    assert gold(text, SCALES[3], label_column=columns).sources == [[2], [1], [0]]
    assert gold(text, label_column=columns).sources == [[3, 4], [2], [0, 1]]
    settings = "data.label_column=[pos,neu,neg]", "data.class_names=[neg,neu,pos]"
    train = load(*settings, train=text, dev=text).train
    assert train.targets[train.roots].tolist() == [[0, 0.25, 0.75], [1, 0, 0]]


def test_scores_given_to_a_classifier_are_called_scores(gold):
    with pytest.raises(InputError, match="real-valued scores, not the classes"):
        gold(table([0.73, 1.2, 0.1]))


def test_only_a_missing_column_is_asked_for(gold):
    with pytest.raises(InputError, match=r"expected columns 'label', .* with --label-column$"):
        gold("id,review,mood\n1,fine,5\n")
