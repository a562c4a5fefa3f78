import json
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import nltk
import numpy as np
import pytest

import rntn
from rntn import bundled
from rntn.errors import InputError
from rntn.prediction.style import looks

EXAMPLE = "This movie was actually neither that funny, nor super witty."
ODD = [
    "Good. Bad!",
    "",
    "😀 👍🏽",
    " \t",
    "这部电影很好 فيلم",
    '<script>alert("x")</script> & (a\\b)',
]


def post_order(node):
    return [*(each for child in node["children"] for each in post_order(child)), node]


def test_the_bundled_model_works_with_no_download():
    results = rntn.predict(f"{EXAMPLE}\n\nA wonderful, moving film. I hated the awful ending.")
    assert [(each.line, np.sign(each.label - 2)) for each in results] == [(1, -1), (3, 1), (3, -1)]
    assert results[0].text == EXAMPLE


def test_the_bundled_files_stay_under_25_megabytes():
    files = [bundled.PARSER, *bundled.MODEL.iterdir()]
    assert sum(file.stat().st_size for file in files) < 25_000_000


def test_a_result_converts_to_nltk_and_gives_vectors():
    [result] = rntn.predict("Not (very) good.")
    assert result.to_nltk() == nltk.Tree.fromstring(result.to_ptb())
    assert result.phrases[-1] == "Not ( very ) good ."
    assert len(result.vectors) == len(result.phrases) == 11
    [word] = rntn.predict("good")
    np.testing.assert_allclose(
        result.vectors[result.phrases.index("good")], word.vectors[0], 0, 1e-3
    )


def test_json_has_the_same_fields_at_every_phrase(command):
    text = "A zqxjkly good film."
    record, [result] = json.loads(command("predict", text, "--format=json")), rntn.predict(text)
    nodes = post_order(record["tree"])
    assert (record["text"], record["label"], record["line"]) == (text, result.label, 1)
    assert len({tuple(node) for node in nodes}) == 1
    assert [node["text"] for node in nodes] == result.phrases
    assert [node["text"] for node in nodes if node["unknown"]] == ["zqxjkly"]
    found = [node["probabilities"] for node in nodes]
    np.testing.assert_allclose(found, result.phrase_probabilities, atol=1e-5)


def test_odd_lines_stay_aligned(command):
    text = "\r\n".join([*ODD, "so good and " * 667])
    output = command("predict", "--format=json", stdin=text)
    records = [json.loads(line) for line in output.splitlines()]
    assert [record["line"] for record in records] == [1, 1, 3, 5, 6, 7]
    assert [record["text"] for record in records[2:5]] == [ODD[2], *ODD[4:]]
    numbered = command("parse", "--line-numbers", stdin=text).splitlines()
    assert [line.split("\t")[0] for line in numbered] == list("113567")


@pytest.mark.parametrize("option", ["--tokenized", "--whole-lines"])
def test_where_a_line_is_one_tree_blank_lines_stay(command, option):
    lines = command("parse", option, stdin="\nGo . Now .\n\n( b )\n\n").splitlines()
    words = [line and rntn.parse_trees(line).words for line in lines]
    assert words == ["", ["Go", ".", "Now", "."], "", ["-LRB-", "b", "-RRB-"], ""]


def test_ptb_output_reads_back_to_the_same_labels(command, tmp_path):
    ptb = command("predict", "--format=ptb", stdin="\n".join([EXAMPLE, *ODD]))
    (tmp_path / "trees.txt").write_text(ptb, encoding="utf-8")
    assert command("predict", "--trees", f"--file={tmp_path}/trees.txt", "--format=ptb") == ptb


def test_given_trees_may_have_categories_and_span_lines():
    results = rntn.predict("\n(S\n (NP It)\n (VP (V is) (ADJ good)))\n(9 bad)", trees=True)
    assert [(each.line, each.text) for each in results] == [(2, "It is good"), (5, "bad")]


@pytest.mark.parametrize("form", ["text", "json", "ptb", "html"])
def test_a_tree_deeper_than_the_recursion_limit(command, form):
    tree = "(2 (2 so) " * 1500 + "(3 good)" + ")" * 1500
    assert command("predict", "--trees", f"--format={form}", stdin=tree).count("so") >= 1500


def test_the_terminal_tree_marks_unknown_words_and_obeys_no_escape(command, monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    plain = command("predict", "--tokenized", "good zqxjkly \x1b[2J")
    assert "zqxjkly (unknown word)" in plain
    assert "\x1b" not in plain
    assert len(plain.strip().splitlines()) == 2 + 5
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b[" in command("predict", "good")


def test_the_page_keeps_text_as_text_and_fetches_nothing(command):
    tags, tips, text = set(), [], []

    class Reader(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.add(tag)
            assert not any(name.startswith(("on", "src")) for name, _ in attributes)
            assert dict(attributes).get("href", "#").startswith("#")

        def handle_data(self, data):
            text.append(data)
            if self.lasttag == "i" and "%" in data:
                tips.append(data)

    line = '<script>x</script> "onclick="y'
    Reader().feed(command("predict", "--tokenized", line, "--format=html"))
    assert "script" not in tags
    assert line in text
    assert [tip.count("%") for tip in tips] == [5, 5, 5]


def test_a_notebook_shows_the_first_results():
    results = rntn.predict(["Good."] * 25)
    assert results[0]._repr_html_().count("<figure>") == 1
    assert "and 5 more" in results._repr_html_()
    assert results.to_html().count("<figure>") == 25


@pytest.mark.parametrize(
    "names", [("neg", "pos"), tuple("12345"), tuple(f"c{n}x" for n in range(25))]
)
def test_classes_can_be_told_apart_without_colour(names):
    assert len({look.sign for look in looks(names)}) == len(names)


def test_streaming_reads_only_what_it_needs():
    def endless():
        while True:
            yield " " * 10_000 + "Good."

    assert next(rntn.Predictor().stream(endless())).text == "Good."


@pytest.mark.slow
def test_a_pipe_is_answered_before_it_closes():
    arguments = [sys.executable, "-m", "rntn", "predict", "--format=json"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"A good film.\n")
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["text"] == "A good film."
    assert process.returncode == 0


@pytest.mark.slow
def test_plain_prediction_imports_nothing_that_it_does_not_use():
    code = "import rntn, sys; rntn.predict('It is good. Go!'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"nltk", "hydra", "optax", "sklearn", "matplotlib"} & set(modules)


def test_mistakes_get_a_message(command, tmp_path):
    (tmp_path / "a.txt").write_text("Good.")
    for arguments, message in [
        (["--file", "absent.txt"], "absent.txt: No such file"),
        ([str(tmp_path / "a.txt")], "read it with --file"),
        (["--trees", "(2 (2 a)"], "unclosed bracket"),
        (["Good.", "--model", str(tmp_path)], tmp_path.name),
    ]:
        with pytest.raises(SystemExit, match=message):
            command("predict", *arguments)
    with pytest.raises(InputError, match=r"item 2 .* float"):
        rntn.predict(["Good.", float("nan")])


def test_typed_text_scores_nearly_as_well_as_the_treebanks_trees(real_data, monkeypatch):
    real_data("trainDevTestTrees_PTB.zip")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    from bundling.scores import as_ordinary_text

    gold, model = rntn.read_sst()["test"], rntn.Predictor().model
    probabilities = model.probabilities(gold)
    on_trees = rntn.accuracies(gold, probabilities)
    results = rntn.predict(map(as_ordinary_text, gold.sentences()), whole_lines=True)
    probabilities[gold.roots] = [result.probabilities for result in results]
    on_text = rntn.accuracies(gold, probabilities)
    for figure, least in (("fine_root", 46), ("binary_root", 85)):
        assert on_text[figure] >= max(least, on_trees[figure] - 1.5)
