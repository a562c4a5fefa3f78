import errno
import json
import runpy
import shutil
import subprocess
import time
from pathlib import Path

import jax
import numpy as np
import pytest
from support import QUICK, assert_same_weights, chain, command, on_cpu

import rntn
from rntn import InputError, Model, Run
from rntn.cli.main import main
from rntn.config.compose import compose
from rntn.errors import DivergedError
from rntn.runs.job import Planner
from rntn.runs.trials import Trials
from rntn.storage import shipped
from rntn.training import epoch
from rntn.training.step import split


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return rntn.train(*QUICK, f"out={tmp_path_factory.mktemp('run')}")


@pytest.fixture
def copy(finished):
    return Path(shutil.copytree(finished.path, "run"))


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_an_rntn_learns_the_sample_and_a_bag_of_words_cannot():
    scores = {
        model: rntn.train("data=sample", f"model={model}", "train.epochs=4").metrics["test"]
        for model in ("rntn", "vecavg")
    }
    assert scores["rntn"]["fine_root"] > 95 and scores["vecavg"]["fine_root"] < 70


def test_the_folder_tells_one_story(finished):
    data = rntn.load_dataset(*QUICK)
    assert finished.metrics["status"] == "finished"
    assert finished.metrics["data"] == data.hashes
    assert [line["epoch"] for line in finished.history] == [1, 2, 3]
    best = max(finished.history, key=lambda line: line["dev"]["mean"])
    assert (finished.metrics["best_epoch"], finished.metrics["dev"]) == (best["epoch"], best["dev"])
    written = rntn.read_trees(finished.path / "predictions/test.txt")
    assert written.words == data.test.words
    assert (written.labels == Model.load(finished).probabilities(data.test).argmax(1)).all()
    right = 100 * np.mean(written.labels == data.test.labels)
    assert finished.metrics["test"]["fine_all"] == pytest.approx(right)


def test_evaluate_agrees_on_the_stored_and_on_given_trees(finished, capsys):
    Path("test.txt").write_text("\n".join(rntn.format_trees(rntn.load_dataset(*QUICK).test)))
    assert rntn.evaluate(finished, "test.txt").accuracies == rntn.evaluate(finished).accuracies
    main(["evaluate", str(finished.path)])
    rows = [line.split()[:3] for line in capsys.readouterr().out.splitlines()]
    assert ["fine_root", f"{finished.metrics['test']['fine_root']:.2f}", "300"] in rows


@on_cpu
def test_config_yaml_repeats_the_run(finished):
    main(["train", "--config-path", str(finished.path), "out=again é"])
    assert_same_weights(finished, "again é")


def test_no_compilation_after_the_first_epoch(finished):
    before = epoch._steps._cache_size()
    rntn.train(*QUICK, "seed=5", "optimizer.lr=0.02", "regularise.leaf_dropout=0", "train.epochs=6")
    assert epoch._steps._cache_size() == before


def test_a_finished_run_is_kept_unless_overwritten(copy):
    before = snapshot(copy)
    rntn.train(*QUICK, "out=run", "embedding.dim=7")  # A setting that it does not use.
    for change, cause in [
        ("optimizer.lr=0.5", "differs in optimizer.lr"),
        ("train.epochs=2", "3 epochs"),
    ]:
        with pytest.raises(InputError, match=cause):
            rntn.train(*QUICK, "out=run", change)
    assert snapshot(copy) == before
    (copy / "notes.txt").write_text("mine")
    assert len(rntn.train(*QUICK, "out=run", "train.epochs=2", "overwrite=true").history) == 2
    assert (copy / "notes.txt").read_text() == "mine"


def test_a_users_own_files_are_not_replaced():
    Path("config.yaml").write_text("mine: 1")
    with pytest.raises(InputError, match=r"already has a config\.yaml"):
        rntn.train(*QUICK, "out=.")
    assert Path("config.yaml").read_text() == "mine: 1"


@on_cpu
@pytest.mark.parametrize("out", ["out=run", "out=null"])
def test_more_epochs_continue_a_run(finished, out):
    short = rntn.train(*QUICK, out, "train.epochs=2").history
    longer = rntn.train(*QUICK, out)
    assert longer.history[:2] == short
    assert_same_weights(longer, finished)


@on_cpu
def test_a_run_killed_again_and_again_ends_with_the_same_weights():
    arguments = [*QUICK, "train.epochs=60", "optimizer=adam"]
    for lines, delay in [(0, 0.0), (3, 0.003), (25, 0.011)]:
        process = command("train", *arguments, "out=run", start=subprocess.Popen)
        while process.poll() is None and not (
            Path("run/metrics.json").exists() and len(Run("run").history) >= lines
        ):
            time.sleep(0.002)
        time.sleep(delay)
        process.kill()
        process.communicate()
    assert len(Run("run").history) >= 25
    resumed, whole = rntn.train(*arguments, "out=run"), rntn.train(*arguments, "out=whole")
    assert_same_weights(resumed, whole)
    assert [line["loss"] for line in resumed.history] == [line["loss"] for line in whole.history]


@on_cpu
@pytest.mark.parametrize("failing_write", range(1, 12))
def test_a_full_disk_at_any_write_loses_nothing(finished, monkeypatch, failing_write):
    writes, replace = [], Path.replace

    def replace_until_full(scratch, path):
        writes.append(path)
        if len(writes) >= 3 + failing_write:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(scratch, path)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(Path, "replace", replace_until_full)
        rntn.train(*QUICK, "out=run")
    assert not list(Path("run").rglob(".partial*"))
    assert rntn.train(*QUICK, "out=run").metrics["test"] == finished.metrics["test"]
    assert_same_weights("run", finished)


@on_cpu
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-9] + bytes(range(9))]
)
def test_a_damaged_state_is_not_trusted(finished, damage, caplog):
    state = rntn.train(*QUICK, "out=run", "train.epochs=2").path / "state.safetensors"
    state.write_bytes(damage(state.read_bytes()))
    assert_same_weights(rntn.train(*QUICK, "out=run"), finished)
    assert "cannot resume" in caplog.text


def test_a_read_only_cache_costs_nothing_but_time(monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("RNTN_CACHE", "file/cache")
    main(["train", *QUICK, "out=run"])
    assert Run("run").metrics["status"] == "finished"


def test_divergence_fails_the_run_and_keeps_its_last_good_state(copy, finished, monkeypatch):
    healthy = epoch.Trainer.epoch
    monkeypatch.setattr(epoch.Trainer, "epoch", lambda *a: [(healthy(*a)[0][0], float("nan"))])
    with pytest.raises(DivergedError):
        rntn.train(*QUICK, "out=run", "train.epochs=5")
    extension = Run(copy).metrics["extension"]
    assert (extension["status"], len(Run(copy).history)) == ("failed", 3)
    assert "diverged in epoch 4" in extension["error"]
    assert_same_weights(copy, finished)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model=rnt", "mvrnn"),
        ("model.dims=3", "dim, reconstruction"),
        ("+model.typo=3", "no setting 'model.typo'"),
        ("+typo=3", "no setting 'typo'"),
        ("model.dim=0", "model.dim=0"),
        ("train.select=root", "fine_root"),
        ("regularise.leaf_dropout=1", "less than 1"),
        ("optimizer.lr=fast", "optimizer.lr=fast"),
        ("optimizer.lr=nan", "optimizer.lr=nan"),
        ("seed=1,2", "add -m"),
        ("search=composer", "add -m"),
        ("data.train=mine.txt", "add data=files"),
        ("data.test=mine.txt", "add data=files"),
        ("-m data.train=mine.txt seed=0,1", "add data=files"),
        ("-m split.fold=0,1,2", "add split=kfold"),
        ("embedding.path=glove.txt", "add embedding=file"),
        ("embedding.corpus=reviews.txt", "add embedding=sgns"),
        ("model._target_=os.system", "not a subclass"),
        ("train the model", "key=value"),
    ],
)
def test_a_wrong_setting_fails_before_any_work(override, message):
    with pytest.raises(SystemExit, match=message):
        main(["train", "data=sample", *override.split()])
    assert not list(Path().iterdir())


@pytest.mark.parametrize("model", ["mvrnn", "rntn"])
def test_a_model_too_large_is_refused(model):
    with pytest.raises(InputError, match="over the limit"):
        rntn.train("data=sample", f"model={model}", "model.dim=4000")


def test_own_trees_of_any_size_train_and_a_changed_file_is_a_new_run():
    lines = [chain(5000, 2), "(0 bad)", "(1 (2 a) (-1 (0 b)) (1 c))"] + ["(0 (1 so) (0 bad))"] * 30
    Path("train.txt").write_text("\n".join(lines))
    overrides = (
        *QUICK,
        "split.fraction=1",
        "data=files",
        "data.train=train.txt",
        "data.dev=train.txt",
    )
    run = rntn.train(*overrides, "out=run", "train.batch_size=4")
    assert run.metrics["dev"]["fine_root"] > 90 and "binary_root" not in run.metrics["dev"]
    Path("train.txt").write_text("\n".join(lines[1:]))
    with pytest.raises(InputError, match=r"differs in data\.train"):
        rntn.train(*overrides, "out=run", "train.batch_size=4")


@pytest.mark.parametrize("freeze", [True, False])
def test_unseen_words_keep_their_pretrained_vectors_in_a_saved_model(freeze):
    rng = np.random.default_rng(0)
    vectors = {word: rng.normal(size=11) for word in ("good", "bad", "not", "superb")}
    vectors |= {"splendid": vectors["superb"], "poor": vectors["bad"]}
    rows = (" ".join([word, *map(str, row)]) for word, row in vectors.items())
    Path("vectors.txt").write_text("\n".join(rows))
    run = rntn.train(
        *QUICK, "embedding=file", "embedding.path=vectors.txt", f"embedding.freeze={freeze}"
    )
    Path("vectors.txt").unlink()
    model, trees = Model.load(run), rntn.parse_trees("(2 Splendid) (2 poor) (2 zzz)")
    assert model.knows(trees.words).tolist() == [True, True, False]
    params, tables = split(model.params)
    given = tables["pretrained"][model.vocabulary.ids(trees.words)]
    assert np.corrcoef(given[1], vectors["bad"])[0, 1] == pytest.approx(1) and not given[2].any()
    expected = np.tanh(tables["vector"][0] + given @ params["encoder"]["projection"])
    np.testing.assert_allclose(model.vectors(trees), expected, atol=2e-3)
    superb, copied = tables["pretrained"][model.vocabulary.ids(["superb", "splendid"])]
    assert np.array_equal(superb, copied) == freeze
    np.testing.assert_allclose(model.compacted().vectors(trees), model.vectors(trees), atol=2e-3)


@pytest.mark.parametrize("width", [8, 5])
def test_only_vectors_of_the_models_width_can_do_without_a_projection(finished, width):
    matrix = np.random.default_rng(0).normal(size=(3, width))
    rntn.write_vectors(rntn.WordVectors(["good", "bad", "splendid"], matrix), "vectors.txt")
    given = *QUICK, "embedding=file", "embedding.path=vectors.txt", "embedding.project=false"
    model, trees = rntn.train(*given).model, rntn.parse_trees("(2 splendid)")
    params, tables = split(model.params)
    assert ("projection" in params["encoder"]) == (width != 8)
    pretrained = tables["pretrained"][model.vocabulary.ids(trees.words)]
    added = pretrained @ params["encoder"].get("projection", np.eye(8))
    for each in (model, model.compacted()):
        expected = np.tanh(tables["vector"][0] + added)
        np.testing.assert_allclose(each.vectors(trees), expected, atol=2e-3)

    still = "optimizer.lr=0", "optimizer.word_lr=0", f"train.init={finished.path}"
    trees = rntn.parse_trees("(2 (2 not) (2 (2 splendid) (2 good)))")
    started = rntn.train(*given, *still).model
    np.testing.assert_allclose(started.vectors(trees), finished.model.vectors(trees), atol=1e-5)


def test_training_can_start_from_a_model_with_new_words_and_classes(finished):
    Path("train.txt").write_text("(0 (-1 very) (-1 grim))\n(1 (-1 very) (-1 good))\n" * 5)
    data = (
        "data=files",
        "data.train=train.txt",
        "data.dev=train.txt",
        "split.fraction=1",
        "data.class_names=[negative,other]",
    )
    frozen = "optimizer.lr=0", "optimizer.word_lr=0", f"train.init={finished.path}"
    new, old = rntn.train(*QUICK, *data, *frozen).model, finished.model
    trees = rntn.parse_trees("(2 (2 not) (2 (2 grim) (2 awful)))")
    assert new.knows(trees.words).all() and not old.knows(["grim"])[0]
    np.testing.assert_allclose(new.vectors(trees), old.vectors(trees), atol=1e-5)
    columns = (split(each.params)[0]["head"]["kernel"][:, at] for each, at in [(new, 0), (old, 1)])
    np.testing.assert_allclose(*columns, atol=1e-5)
    with pytest.raises(InputError, match=r"add model=rnn model\.dim=8"):
        rntn.train(*data, f"train.init={finished.path}")


def test_a_model_file_cannot_make_us_import_its_code(copy, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    described = json.loads((copy / "model/model.json").read_text())
    described["composer"]["_target_"] = "planted.Composer"
    (copy / "model/model.json").write_text(json.dumps(described))
    with pytest.raises(InputError, match="RNTN_TRUST=planted"):
        Model.load(copy)
    assert not Path("ran").exists()


def test_a_users_composer_trains_opens_elsewhere_and_goes_stale_when_edited(tmp_path):
    Path("conf/model").mkdir(parents=True)
    Path("conf/model/mine.yaml").write_text("name: mine\n_target_: mine.Mine\ndim: 6\nshift: 0.1")
    Path("weights.py").write_text("LEFT = 0.5")
    Path("mine.py").write_text(
        "from rntn import Composer\nfrom weights import LEFT\n"
        "class Mine(Composer):\n    shift: float = 0.0\n"
        "    def compose(self, b, c):\n        return LEFT * b + c + self.shift\n"
    )
    train = (
        "train",
        "--config-dir",
        "conf",
        "data=sample",
        "model=mine",
        "train.epochs=1",
        "out=run",
    )
    assert command(*train).returncode == 0
    evaluate = "evaluate", tmp_path / "run", "--trees", tmp_path / "run/predictions/dev.txt"
    assert "100.00" in command(*evaluate, cwd="conf").stdout
    Path("weights.py").write_text("LEFT = 0.25")
    assert "differs in source" in command(*train).stderr
    assert "has changed since" in command(*evaluate).stderr


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
@pytest.mark.parametrize("model", ["rnn", "mvrnn", "rntn", "treelstm"])
def test_the_training_step_lowers_for_accelerators(model, platform):
    job = Planner()(compose("train", ["data=sample", f"model={model}"]))
    trial = Trials([job]).of(job)
    exported = jax.export.export(epoch._steps, platforms=[platform])(
        *trial.trainer.arguments(trial.first)
    )
    assert exported.platforms == (platform,) and "stablehlo.while" in exported.mlir_module()


@pytest.mark.parametrize("name", [path.stem for path in (shipped("conf") / "experiment").iterdir()])
def test_every_preset_trains_and_names_itself(name):
    Path("vectors.txt").write_text("good 1 2\nbad 2 1\n")
    Path("trees.txt").write_text("(4 (2 so) (3 good))\n(0 (2 so) (1 bad))\n")
    Path("pairs.txt").write_text("(4.5#PAIR (-1 good) (-1 good))\n(1.5#PAIR (-1 good) (-1 bad))\n")
    file = (
        "pairs.txt"
        if compose("train", [f"experiment={name}"])["task"]["name"] == "pairs"
        else "trees.txt"
    )
    data = "data=files", f"data.train={file}", f"data.dev={file}"
    vectors = "embedding=file", "embedding.path=vectors.txt"
    preset = compose("train", [f"experiment={name}"])
    if preset["data"]["unlabelled"]:
        Path("more.txt").write_text("So very good.\n")
        data += "data.teacher=bundled", "data.unlabelled=more.txt"
    if preset["encoder"]["name"] != "words":
        tiny = runpy.run_path(str(Path(__file__).parents[1] / "encoders" / "tiny.py"))
        data += (f"encoder.name={tiny['bert'](Path('bert'))}",)
    run = rntn.train(f"experiment={name}", *data, *vectors, "train.epochs=2")
    assert run.config["experiment"] == name and run.history[1]["loss"] < run.history[0]["loss"]
