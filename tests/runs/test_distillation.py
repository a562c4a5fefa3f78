import logging

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import rntn
from rntn.config.compose import compose
from rntn.data import teaching
from rntn.data.dataset import text_hashes
from rntn.data.unlabelled import read_texts, repeats
from rntn.errors import InputError
from rntn.runs.job import Planner

SMALL = "data=sample", "model=rnn", "model.dim=8"
EXTRA = ["The plot is wonderful.", "A dull zebra. Very bad stripes!", "The acting is not awful"]


@pytest.fixture(scope="module")
def teacher(tmp_path_factory):
    return rntn.train(*SMALL, "train.epochs=6", f"out={tmp_path_factory.mktemp('teacher')}")


@pytest.fixture
def text(tmp_path):
    (tmp_path / "more.txt").write_text("\n".join(EXTRA) + "\n")
    return tmp_path / "more.txt"


def planned(teacher, *overrides):
    return Planner()(compose("train", [*SMALL, f"data.teacher={teacher.path}", *overrides]))


def test_targets_mix_the_teacher_with_the_gold_label_of_the_same_phrase(teacher, text):
    job = planned(teacher, f"data.unlabelled={text}", "data.gold_share=0.25")
    train, trees = job.dataset.train, job.teaching.trees()
    assert "A dull zebra . Very bad stripes !" in map(" ".join, trees.sentences()[len(train) :])
    gold = {}
    for node, label in enumerate(train.labels):
        gold.setdefault(" ".join(train.phrase(node)).lower(), []).append(np.eye(5)[label])
    expected = teacher.model.predict(trees)
    for node in range(len(expected)):
        found = gold.get(" ".join(trees.phrase(node)).lower())
        if node < len(train.labels):
            found = [np.eye(5)[train.labels[node]]]
        if found:
            expected[node] = 0.25 * np.mean(found, 0) + 0.75 * expected[node]
    np.testing.assert_allclose(trees.targets, expected, atol=1e-5)


def test_a_student_learns_from_its_teacher_alone(teacher, text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    taught = f"data.teacher={teacher.path}", "data.unlabelled=[more.txt]", "data.gold_share=0"
    student = rntn.train(*SMALL, *taught, "data.supervision=roots", "train.epochs=6", "out=student")
    dev = rntn.load_dataset("data=sample").dev
    assert np.mean(student.model.labels(dev) == teacher.model.labels(dev)) > 0.85
    assert student.model.knows(["zebra"]).all()
    extra = rntn.predict(EXTRA[1], whole_lines=True)[0].tree
    assert np.isin(text_hashes(extra), student.model.trained_on).all()
    saved = yaml.safe_load((student.path / "config.yaml").read_text())
    assert saved["data"]["unlabelled"] == [str(text.resolve())]


def test_no_dev_or_test_sentence_is_trained_on(teacher, text):
    data = rntn.load_dataset("data=sample")
    held_out = [" ".join(each) for each in data.dev.sentences() + data.test.sentences()]
    disguised = [f"{each.upper().rstrip('. ')}!!" for each in held_out]
    disguised += [f"@bob {each} https://t.co/abc" for each in held_out]
    text.write_text(
        "\n".join([*held_out, *disguised, *(f"Zebra! {x}" for x in disguised), "A zebra"])
    )
    trees = planned(teacher, f"data.unlabelled={text}").teaching.trees()
    assert trees.sentences()[len(data.train) :] == [["A", "zebra"]]


def test_a_long_shared_run_is_a_repeat_however_it_is_tokenised():
    words = "It does n't quite deserve the well-meant praise that it has been given .".split()  # noqa: SIM905
    held_out = rntn.parse_trees(f"(2 {' '.join(f'(2 {each})' for each in words)})")
    texts = [
        "Well , it doesn't quite deserve the well meant praise that it got",
        "It does not",
        "!",
    ]
    assert repeats([[each.split()] for each in texts], held_out).tolist() == [True, False, False]


def test_labelling_resumes_and_happens_once(teacher, text, tmp_path, monkeypatch):
    monkeypatch.setenv("RNTN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(teaching, "TEXTS_A_BLOCK", 100)
    text.write_text("".join(f"Zebra {number} is good\n" for number in range(250)))
    calls, predict = [], rntn.Model.predict

    def counted(model, trees):
        calls.append(trees.words[1] if trees.words[0] == "Zebra" else None)
        if calls[-1] == "200" and calls.count("200") == 1:
            raise KeyboardInterrupt
        return predict(model, trees)

    monkeypatch.setattr(rntn.Model, "predict", counted)
    job = planned(teacher, f"data.unlabelled={text}")
    assert not calls
    with pytest.raises(KeyboardInterrupt):
        job.teaching.trees()
    first = job.teaching.trees()
    again = planned(teacher, f"data.unlabelled={text}", "seed=1", "model=rntn").teaching.trees()
    assert list(filter(None, calls)) == ["0", "100", "200", "200"]
    assert again.content_hash == first.content_hash


def test_a_run_is_known_by_its_teacher_and_its_text(teacher, text):
    given = f"data.unlabelled={text}"
    changes = [], [given], [given, "data.gold_share=1"], [given, "data.teacher=bundled"]
    jobs = [planned(teacher, *each) for each in changes]
    text.write_text("Other words.\n")
    jobs.append(planned(teacher, given))
    assert len({job.folder for job in jobs}) == len({job.data_key for job in jobs}) == 5


def test_a_teacher_of_five_classes_teaches_two(teacher, tmp_path):
    rows = [f"a good film {n},positive\na bad film {n},negative" for n in range(10)]
    (tmp_path / "a.csv").write_text("text,label\n" + "\n".join(rows))
    files = "data=files", f"data.train={tmp_path / 'a.csv'}", "data.gold_share=0"
    trees = planned(teacher, *files).teaching.trees()
    five = teacher.model.predict(trees)
    positive = five[:, 3:].sum(1) / (1 - five[:, 2])
    np.testing.assert_allclose(trees.targets[:, 1], positive, atol=1e-3)


def test_a_teacher_that_saw_the_test_set_is_reported(teacher, tmp_path, caplog):
    data = rntn.load_dataset("data=sample")
    for name, trees in {"train": data.dev, "dev": data.test, "test": data.train}.items():
        (tmp_path / name).write_text("\n".join(rntn.format_trees(trees)))
    files = [f"data.{name}={tmp_path / name}" for name in ("train", "dev", "test")]
    with caplog.at_level(logging.WARNING):
        job = planned(teacher, "data=files", *files)
    assert job.dataset.overlap["test_teacher"] == len(data.train)
    assert "data.teacher was trained on" in caplog.text


def test_a_cut_dev_set_has_nothing_that_the_teacher_saw(teacher):
    dev = planned(teacher, "split=random").dataset.dev
    assert len(dev) and not np.isin(text_hashes(dev), teacher.model.trained_on).any()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("data.teacher=null data.unlabelled=imdb", "add data.teacher=RUN"),
        ("data.unlabelled=nowhere.txt", "nowhere.txt"),
        ("data=sample_pairs", "not pairs"),
        ("task=regress", "predicts 5 classes .* but the data has scores"),
    ],
)
def test_what_cannot_be_taught_is_refused_before_any_work(teacher, overrides, message):
    with pytest.raises(InputError, match=message):
        planned(teacher, *overrides.split())


def test_a_limit_keeps_the_texts_most_like_the_training_ones(text):
    alike = [f"the plot is not {each}" for each in ("good", "bad", "dull")]
    others = [f"quarterly revenue rose {n} percent" for n in range(30)]
    text.write_text("\n".join([*others, "- - - - -", *alike, *alike]))
    train = rntn.load_dataset("data=sample").train
    few, more = (read_texts(str(text), "utf-8", limit, train) for limit in (15, 40))
    assert sorted(" ".join(each) for [each] in few) == sorted(alike) and more[:3] == few


def test_a_table_or_a_windows_file_gives_the_same_texts(text, tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n" + "".join(f"1,{each}\n" for each in EXTRA))
    (tmp_path / "b.txt").write_text("\r\n\r\n".join(EXTRA), encoding="utf-8-sig")
    (tmp_path / "c.txt").write_bytes("\r".join(EXTRA).encode())
    train = rntn.parse_trees("(2 a)")
    for name in ("a.csv", "b.txt", "c.txt"):
        found = read_texts(str(tmp_path / name), "utf-8", None, train)
        assert found == read_texts(str(text), "utf-8", None, train) and len(found) == 3


def test_the_text_column_serves_tables_that_have_no_usual_one(text, tmp_path):
    for name in ("text", "Kommentar"):
        (tmp_path / f"{name}.csv").write_text(f"id,{name}\n" + "".join(f"1,{x}\n" for x in EXTRA))
    train = rntn.parse_trees("(2 a)")
    expected = read_texts(str(text), "utf-8", None, train)
    for path in (text, tmp_path / "text.csv", tmp_path / "Kommentar.csv"):
        assert read_texts(str(path), "utf-8", None, train, "Kommentar") == expected


def test_a_small_limit_passes_over_longer_texts(text):
    text.write_text("the plot is not very good at all\nzebras graze\n")
    train = rntn.load_dataset("data=sample").train
    assert read_texts(str(text), "utf-8", 3, train) == [[["zebras", "graze"]]]


@given(st.lists(st.lists(st.sampled_from("abA"), min_size=1, max_size=6), min_size=1, max_size=5))
def test_phrases_have_one_hash_just_if_they_have_the_same_words(sentences):
    trees = rntn.parse_trees([f"(2 {' '.join(f'(2 {w})' for w in each)})" for each in sentences])
    texts = ["".join(trees.phrase(node)).lower() for node in range(len(trees.lengths))]
    hashes = teaching.phrase_hashes(trees).tolist()
    assert len(set(texts)) == len(set(hashes)) == len(set(zip(texts, hashes, strict=True)))
