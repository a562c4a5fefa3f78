import csv
import json
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

import rntn
from rntn.errors import InputError
from rntn.storage import read_arrays, write_arrays

pytestmark = pytest.mark.slow

TEXTS = [
    *(
        "An awful, boring mess.",
        "I hated it",
        "=It is dull",
        "It is a film.",
        "We saw it on Monday",
    ),
    *("A wonderful film!", "Truly great", "What a treat", "Good fun", "A superb mess"),
]
GOLD = [0, 0, 2, 1, 0, 2, 0, 2, 2, 2]
NAMES = ["negative", "neutral", "positive"]
SENTENCES = ["a good film", "a bad film", "dull and long", "warm and funny", "not good", "so bad"]
TINY = ("data=files", "model=rnn", "model.dim=4", "train.epochs=1")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, *columns, header=("text", "label")):
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])
    return name


def tweets(labels):
    ids = [f"{n:03}" for n in range(len(TEXTS))]
    return save("tweets.csv", ids, TEXTS, [labels[x] for x in GOLD], header=("id", "text", "label"))


def trained(folder, text, *overrides, name="data.txt"):
    """A run that is trained and scored on one small file."""
    (folder / name).write_text(text)
    files = (f"data.{split}={folder / name}" for split in ("train", "dev"))
    return rntn.train(*TINY, *files, f"out={folder / 'run'}", *overrides)


def flat(label, sentence):
    return f"({label} {' '.join(f'(-1 {word})' for word in sentence.split())})"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    text = "\n".join(flat(n % 3, each) for n, each in enumerate(SENTENCES))
    names = "data.class_names=['\x1b[2Jred',green,blue]"
    return [trained(tmp_path_factory.mktemp("run"), text, names, f"seed={n}") for n in (0, 1)]


def test_three_classes_are_scored_against_merged_probabilities():
    five = np.array([each.probabilities for each in rntn.predict(TEXTS, whole_lines=True)])
    predicted = np.stack([five[:, :2].sum(1), five[:, 2], five[:, 3:].sum(1)]).argmax(0)
    per_class = metrics.precision_recall_fscore_support(
        GOLD, predicted, average=None, zero_division=0
    )
    for labels, options in [
        (NAMES, {}),
        ([-1, 0, 1], {}),
        ([0, 1, 2], {"classes": 3}),
        ([2, 0, 1], {"class_names": ["neutral", "positive", "negative"]}),
        (["sad", "neutral", "glad"], {"class_names": {"sad": "negative", "glad": "positive"}}),
    ]:
        result = rntn.evaluate("bundled", tweets(labels), **options)
        assert result.accuracies["fine_root"] == pytest.approx(100 * np.mean(predicted == GOLD))
        assert result.majority["fine_root"] == 50
        assert result.metrics["macro_f1"] == pytest.approx(100 * per_class[2].mean())
        found = [list(result.by_class[name].values()) for name in NAMES]
        np.testing.assert_allclose(np.divide(found, [100, 100, 100, 1]).T, per_class)
        assert (result.confusion == metrics.confusion_matrix(GOLD, predicted)).all()


def test_labels_in_doubt_are_refused_with_both_schemes_and_the_option(command):
    Path("two.txt").write_text("(1 (-1 good) (-1 fun))\n(0 (-1 dull) (-1 mess))\n")
    with pytest.raises(SystemExit, match=r"0, 1\).*very negative.*--classes 2"):
        command("evaluate", "bundled", "--trees", "two.txt")
    assert rntn.evaluate("bundled", "two.txt", classes=2).accuracies["binary_root"] == 100
    with pytest.raises(SystemExit, match=r"very negative.*glad.*--class-names"):
        command("evaluate", "bundled", "--file", tweets(["sad", "meh", "glad"]))
    names = "--class-names=sad=negative,meh=negative,glad=positive"
    assert "10 texts; 2 classes" in command("evaluate", "bundled", "--file=tweets.csv", names)


def test_five_classes_merge_into_the_binary_figures():
    trees = rntn.parse_trees("(1 (2 not) (3 good)) (2 (2 a) (4 superb)) (4 dull) (3 fun) (0 awful)")
    five, two = (rntn.evaluate(rntn.Model.load("bundled"), trees, classes=n) for n in (None, 2))
    assert two.accuracies == {key: x for key, x in five.accuracies.items() if "binary" in key}
    assert two.majority == {key: x for key, x in five.majority.items() if "binary" in key}
    assert five.majority["binary_all"] == pytest.approx(100 * 4 / 6)
    stars = save("stars.csv", ["awful", "bad", "a film", "dull", "superb"], range(1, 6))
    assert rntn.evaluate("bundled", stars, classes=2).accuracies["binary_root"] == 75


def test_the_command_gives_a_summary_and_the_errors(command):
    output = command("evaluate", "bundled", "--file", tweets(NAMES), "--errors", "out/errors.csv")
    result = rntn.evaluate("bundled", "tweets.csv")
    accuracy = ["fine_root", f"{result.accuracies['fine_root']:.2f}", "10", "50.00"]
    assert accuracy in [line.split() for line in output.splitlines()[:6]]

    with Path("out/errors.csv").open(encoding="utf-8-sig", newline="") as file:
        errors = list(csv.DictReader(file))
    rows = rntn.predict_rows(TEXTS, classes=3)
    wrong = [n for n, row in enumerate(rows) if row["label"] != NAMES[GOLD[n]]]
    wrong.sort(key=lambda n: -rows[n][f"p_{rows[n]['label']}"])
    assert {2, 6} <= set(wrong)
    assert [(x["row"], x["text"], x["gold"], x["predicted"]) for x in errors] == [
        (f"{n:03}", "'" * (n == 2) + TEXTS[n], NAMES[GOLD[n]], rows[n]["label"]) for n in wrong
    ]
    with pytest.raises(SystemExit, match="would replace"):
        command("evaluate", "bundled", "--file=tweets.csv", "--errors=./tweets.csv")


def test_a_run_is_scored_by_running_its_model(runs, command):
    run = Path(shutil.copytree(runs[0], "run"))
    stored = json.loads((run / "metrics.json").read_text())
    (run / "metrics.json").write_text(json.dumps(stored | {"dev": {"fine_root": 1.0}}))
    assert rntn.evaluate(run).metrics == pytest.approx(
        stored["dev"] | rntn.evaluate(run).accuracies
    )
    output = command("evaluate", run)
    assert "trained on 6 of these" in output and "\x1b" not in output and r"\x1b[2Jred" in output

    shutil.copytree(runs[1].path / "model", run / "model", dirs_exist_ok=True)
    with pytest.raises(InputError, match="not the model that this run trained"):
        rntn.evaluate(run)
    with pytest.raises(InputError, match="--file"):
        rntn.evaluate("bundled")


def test_other_weights_are_noticed_in_a_run_of_format_1():
    run = Path(shutil.copytree(Path(__file__).parents[1] / "fixtures" / "format-1", "run"))
    arrays, _ = read_arrays(path := run / "model" / "weights.safetensors")
    write_arrays(path, {name: 1.2 * array for name, array in arrays.items()})
    with pytest.raises(InputError, match="weights in model/ are not this run's"):
        rntn.evaluate(run)


def test_an_ensemble_is_saved_and_used_as_a_model_is(runs, command):
    each = [rntn.predict("a good film", run)[0].phrase_probabilities for run in runs]
    assert np.abs(each[0] - each[1]).max() > 1e-3
    rntn.Ensemble([run.model for run in runs]).save("both")
    for model in ("both", runs, rntn.Ensemble.load("both")):
        [result] = rntn.predict("a good film", model)
        np.testing.assert_allclose(result.phrase_probabilities, np.mean(each, 0), atol=1e-6)
    printed = command("predict", "a good film", "--format=json", "--model=both")
    models = [f"--model={run.path}" for run in runs]
    assert command("predict", "a good film", "--format=json", *models) == printed

    trees, rows = zip(*(run.scored("dev") for run in runs), strict=True)
    right = np.mean(rows, 0).argmax(1) == trees[0].labels[trees[0].roots]
    for result in (rntn.evaluate(runs), rntn.evaluate("both", trees[0])):
        assert result.metrics["fine_root"] == pytest.approx(100 * right.mean())
    with pytest.raises(InputError, match="same classes"):
        rntn.Predictor(["both", "bundled"])
    with pytest.raises(InputError, match="holds a model"):
        rntn.Ensemble.load("both").save(runs[0])
    with pytest.raises(InputError, match="cannot be merged"):
        rntn.Predictor("both", classes=2)


def test_a_task_of_ones_own_gives_its_metrics(runs):
    class Counting(rntn.Classify):
        def metrics(self, predictions, gold):
            return {"roots": gold.is_root.sum()}

    model = replace(runs[0].model, task=Counting(class_names=runs[0].model.task.class_names))
    for each in (model, rntn.Ensemble([model, model])):
        assert rntn.evaluate(each, runs[0].scored("dev")[0]).metrics["roots"] == 6


def test_many_classes_take_memory_only_for_labelled_nodes(runs, monkeypatch):
    monkeypatch.setattr("rntn.prediction.predictor._OUTPUTS_AT_ONCE", 1 << 20)
    network, params = runs[0].model.network, runs[0].model.params["params"]
    rng = np.random.default_rng(0)
    head = {
        name: rng.normal(size=[1000 if n == 3 else n for n in x.shape]).astype("f4")
        for name, x in params["head"].items()
    }
    wide = rntn.Model(network.clone(head=rntn.Softmax(1000)), {"params": params | {"head": head}})
    trees = rntn.parse_trees([flat(8 * n, f"{SENTENCES[n % 6]} " * 20) for n in range(120)])

    def both():
        streamed = [each.probabilities.copy() for each in rntn.Predictor(wide).stream(trees)]
        np.testing.assert_allclose(streamed, rntn.evaluate(wide, trees).outputs, atol=1e-5)

    both()  # Compiling is slow while memory is traced.
    tracemalloc.start()
    both()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.6 * len(trees.labels) * 1000 * 4


def test_a_regressor_gives_scores(tmp_path, command):
    scores = [0.8, 0.1, 0.25, 0.95, 0.3, 0.05]
    run = trained(tmp_path, "\n".join(map(flat, scores, SENTENCES, strict=True)), "task=regress")
    predicted = np.array([row["score"] for row in rntn.predict_rows(SENTENCES, run)])
    result = rntn.evaluate(run, save("scores.csv", SENTENCES, scores))
    assert [result.metrics[name] for name in ("pearson", "spearman", "mse")] == pytest.approx(
        [
            stats.pearsonr(scores, predicted)[0],
            stats.spearmanr(scores, predicted)[0],
            metrics.mean_squared_error(scores, predicted),
        ],
        abs=1e-4,
    )
    assert result.errors[0]["text"] == SENTENCES[np.abs(predicted - scores).argmax()]
    assert "pearson" in command("evaluate", run.path)

    options = "predict", SENTENCES[0], "--model", run.path
    record = json.loads(command(*options, "--format=json"))
    written = rntn.parse_trees(command(*options, "--format=ptb")).targets[-1]
    cell = command(*options, "--format=csv").split(",")[-1]
    for found in (record["score"], record["tree"]["score"], written, float(cell)):
        assert found == pytest.approx(predicted[0], abs=1e-4)


def test_a_model_of_pairs_takes_two_columns(tmp_path, command):
    pairs = list(zip(SENTENCES, SENTENCES[::-1], strict=True))
    table = save(
        "pairs.csv", *zip(*pairs, strict=True), ["yes", "no"] * 3, header=("a", "b", "label")
    )
    run = trained(
        tmp_path, Path(table).read_text(), "task=pairs", "data.text_column=[a,b]", name="data.csv"
    )
    stored, columns = run.scored("dev")[1], ("--text-column=a", "--text-column=b")
    rows = rntn.predict_rows([*pairs, ("a film", None)], run)
    np.testing.assert_allclose([row["p_yes"] for row in rows], [*stored[:, 1], np.nan], atol=1e-5)
    assert rntn.predict(pairs, run)[0].phrases == ["a good film so bad"]
    output = command("predict", "--file", table, "--model", run.path, "--format=json", *columns)
    records = list(map(json.loads, output.splitlines()))
    assert [(each["text"], each["second_text"]) for each in records] == pairs
    trees = command("parse", "--file", table, *columns)
    again = rntn.predict(trees, run, trees=True)
    np.testing.assert_allclose([each.probabilities for each in again], stored, atol=1e-5)
    result = rntn.evaluate(run, table, text_column=["a", "b"])
    assert result.accuracies == rntn.evaluate(run).accuracies
    assert {(each["text"], each["second_text"]) for each in result.errors} <= set(pairs)
    with pytest.raises(SystemExit, match="--text-column A --text-column B"):
        command("predict", "a film", "--model", run.path)
    with pytest.raises(InputError, match="no second"):
        rntn.predict("(1 a) (1 b) (1 c)", run, trees=True)


def test_a_model_of_categories_says_that_the_parser_gives_none(caplog):
    bundled = rntn.Model.load("bundled")
    assert rntn.Predictor(bundled).parser and "category" not in caplog.text
    untied = rntn.Model(bundled.network.clone(composer=rntn.SURNN(4)), bundled.params)
    assert rntn.Predictor(untied).parser and "category" in caplog.text


def test_a_model_of_dependency_trees_refuses_the_parsers_trees(tmp_path):
    words = [each.split() for each in SENTENCES[:2]]
    trees = rntn.dependency_trees(words, [[3, 3, 0]] * 2, labels=[[-1, -1, 1], [-1, -1, 0]])
    run = trained(tmp_path, "\n".join(rntn.format_trees(trees)))
    found = [each.probabilities for each in rntn.predict(trees, run)]
    np.testing.assert_allclose(found, run.scored("dev")[1], atol=1e-5)
    for attempt in (
        lambda: rntn.predict("a good film", run),
        lambda: rntn.predict("(1 (1 good) (1 film))", run, trees=True),
        lambda: rntn.evaluate(run, save("a.csv", SENTENCES[:2], [1, 0])),
    ):
        with pytest.raises(InputError, match="trained on dependency trees"):
            attempt()
