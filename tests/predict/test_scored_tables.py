import csv
import io
import json
import math
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rntn
from rntn.errors import InputError
from rntn.text.spreadsheet import inert, write_csv

ROWS = [
    ["id", "text", "Label", "change"],
    ["007", "Dull, and far too long.", "x", "-1.5"],
    ["2", "A fine film.\nI loved it.", "", "+3"],
    ["3", "", "y", ""],
    ["4", "@café is great", "=1+1", "-2+3"],
]
TEXTS = [row[1] for row in ROWS[1:]]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, rows=ROWS, encoding="utf-8-sig", **options):
    with Path(name).open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **options).writerows(rows)
    return name


def read(output):
    assert output.startswith("\ufeff")
    return list(csv.reader(io.StringIO(output[1:], newline="")))


def test_each_row_comes_back_with_its_own_cells_and_its_probabilities(command):
    header, *rows = read(command("predict", "--file", save("a.csv"), "--format=csv"))
    assert header[:6] == [*ROWS[0], "predicted_label", "p_very_negative"]
    assert [row[:4] for row in rows[:3]] == ROWS[1:4]
    assert rows[3][:4] == ["4", "'@café is great", "'=1+1", "'-2+3"]
    assert rows[2][4:] == [""] * 6
    expected = rntn.predict(TEXTS, whole_lines=True)
    for row, result in zip([*rows[:2], rows[3]], expected, strict=True):
        assert row[4] == result.label_name
        np.testing.assert_allclose(np.array(row[5:], float), result.probabilities, atol=1e-5)


def test_every_form_of_a_table_gives_the_same_rows(command):
    expected = command("predict", "--file", save("a.csv"), "--format=csv")
    Path("a.jsonl").write_text(
        "\n".join(json.dumps(dict(zip(ROWS[0], x, strict=True))) for x in ROWS[1:])
    )
    for arguments in [
        [save("b.txt", delimiter="\t", encoding="utf-16"), "--encoding=utf-16"],
        [save("c.csv", delimiter=";", encoding="cp1252"), "--encoding=cp1252"],
        ["a.csv", "--text-column=1"],
        ["a.jsonl"],
        ["-"],
    ]:
        stdin = Path("a.csv").read_bytes()
        assert command("predict", "--format=csv", "--file", *arguments, stdin=stdin) == expected


def test_a_table_has_one_result_a_row_in_every_format(command):
    def run(name, *arguments):
        return command(name, "--file", save("a.csv"), *arguments)

    records = list(map(json.loads, run("predict", "--format=json", "--roots").splitlines()))
    assert [(each["line"], each["row"]["id"]) for each in records[:3]] == [
        (2, "007"),
        (3, "2"),
        (5, "3"),
    ]
    assert [each["label"] is None for each in records] == [False, False, True, False]
    assert not any("tree" in each for each in records)
    full = list(map(json.loads, run("predict", "--format=json").splitlines()))
    assert [{key: each[key] for key in records[0]} for each in full] == records
    for lines in (run("predict", "--format=ptb"), run("parse", "--parser=bundled")):
        assert [bool(line) for line in lines.splitlines()] == [True, True, False, True]
    assert len(run("predict", "--roots").splitlines()) == 4
    assert run("predict", "--format=html").count("<figure>") == 3


def test_lines_of_text_become_rows(command):
    text = "Très bien. Go!\n\nBad.\n".encode("cp1252")
    options = "predict", "--format=csv", "--encoding=cp1252"
    by_sentence = [row[:2] for row in read(command(*options, stdin=text))]
    assert by_sentence == [["line", "text"], ["1", "Très bien."], ["1", "Go!"], ["3", "Bad."]]
    by_line = read(command(*options, "--whole-lines", stdin=text))
    assert [(row[0], bool(row[2])) for row in by_line[1:]] == [
        ("1", True),
        ("2", False),
        ("3", True),
    ]


@pytest.mark.parametrize("groups", [[[0, 1], [3, 4]], [[0, 1], [2], [3, 4]]], ids=["2", "3"])
def test_classes_merge_at_every_phrase(command, groups):
    text, option = "Not a good film.", f"--classes={len(groups)}"
    five = rntn.predict(text)[0].phrase_probabilities.astype(float)
    sums = np.array([[row[group].sum() for group in groups] for row in five])
    expected = sums / sums.sum(1, keepdims=True)
    [result] = rntn.predict(text, classes=len(groups))
    np.testing.assert_allclose(result.phrase_probabilities, expected, atol=1e-5)
    record = json.loads(command("predict", text, option, "--format=json"))
    np.testing.assert_allclose(record["probabilities"], expected[-1], atol=1e-5)
    labels = rntn.parse_trees(command("predict", text, option, "--format=ptb")).labels
    assert labels.tolist() == expected.argmax(1).tolist()
    for form in ("text", "csv", "html"):
        assert (
            "very" not in command("predict", text, option, f"--format={form}").split("</style>")[-1]
        )


def test_python_gives_one_result_for_each_item():
    items = ["Good. Fine!", "", None, math.nan, np.float32("nan"), " \n", 10, "Awful."]
    rows = rntn.predict_rows(iter(items), "bundled", "bundled", classes=2)
    assert [row["label"] for row in rows[:6] + rows[7:]] == ["positive", *[None] * 5, "negative"]
    assert {tuple(row) for row in rows} == {("label", "p_negative", "p_positive")}
    assert math.isnan(rows[1]["p_positive"]) and rows[6] == rntn.predict_rows(["10"], classes=2)[0]
    assert rntn.predict_rows([]) == [] and rntn.predict_rows([None])[0]["label"] is None
    with pytest.raises(InputError, match=r"item 2 .* bytes"):
        rntn.predict_rows(["Good.", b"Bad."])


def test_rows_are_read_only_as_they_are_needed():
    numbers = count()
    rows = rntn.Predictor().rows("" if n % 1000 else "Good." for n in numbers)
    assert [next(rows)["label"] is None for _ in range(3)] == [False, True, True]
    assert next(numbers) < 10_000


def test_mistakes_name_the_line_and_the_option(command):
    save("old.csv", encoding="cp1252")
    save("odd.csv", [["n", "body"], ["1", "Good."]])
    save("pairs.csv", [["premise", "hypothesis"], ["A cat.", "A dog."]])
    save("long.csv", [["id", "text"], ["1", "Good."], ["2", "a " * 20_001]])
    for arguments, message in [
        (["old.csv"], r"old.csv:6: .*--encoding"),
        (["odd.csv"], "--text-column"),
        (["pairs.csv"], "takes one text"),
        (["long.csv"], r"long.csv:3: 20,001 words"),
        (["-"], r"<stdin>:2: 3 cells"),
    ]:
        with pytest.raises(SystemExit, match=message):
            command("predict", "--format=csv", "--file", *arguments, stdin="id,text\n1,a,b\n2,c\n")


@given(st.lists(st.text("=+-@\t\r\n\"', .1ae", max_size=6), min_size=2, max_size=4))
def test_a_written_cell_reads_back_and_is_no_formula(cells):
    write_csv(file := io.StringIO(newline=""), cells, [cells])
    for written, cell in zip(read(file.getvalue())[1], cells, strict=True):
        assert written in (cell, "'" + cell)
        if len(bare := written.strip()) > 1 and bare[0] in "=+-@":
            assert bare[0] in "+-" and not set(bare[1:]) & set("=@a\"' ")
    assert [inert(x) for x in ("-3", "-1,5", "-2e-3", "-", "-5%")] == [
        "-3",
        "-1,5",
        "-2e-3",
        "-",
        "-5%",
    ]
