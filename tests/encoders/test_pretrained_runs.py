"""Training on a pretrained encoder, and using the model afterwards."""

import gc
import json
import shutil

import jax
import numpy as np
import pytest
import texts
import tiny
from support import assert_same_weights, on_cpu, weights

import rntn
from rntn.cli.main import main
from rntn.errors import InputError
from rntn.models.encoders import pretrained
from rntn.storage import read_arrays
from rntn.training import epoch, stepwise

pytestmark = pytest.mark.slow

TUNED = "encoder.freeze=false", "optimizer.encoder_lr=0.01"
QUERY = "encoder/tuned/query_0/kernel"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A tiny BERT, and trees that are positive if they have the word `good`."""
    folder, rng = tmp_path_factory.mktemp("pretrained"), np.random.default_rng(0)
    for name, count in {"train": 48, "dev": 16}.items():
        lines = []
        for label in np.arange(count) % 2:
            a, b, c = rng.permutation([("bad", "good")[label], *rng.choice(tiny.WHOLE[:4], 2)])
            lines.append(f"({label} (-1 {a}) (-1 (-1 {b}) (-1 {c})))\n")
        (folder / f"{name}.txt").write_text("".join(lines))
    tiny.bert(folder / "bert")
    return folder


@pytest.fixture(scope="module")
def settings(folder):
    data = "data=files", f"data.train={folder}/train.txt", f"data.dev={folder}/dev.txt"
    model = "model=vecavg", "model.dim=8", "encoder=pretrained", f"encoder.name={folder}/bert"
    return (
        *data,
        *model,
        "regularise.leaf_dropout=0",
        "train.batch_size=8",
        "train.epochs=3",
        "train.select=loss",
    )


@pytest.fixture(scope="module", autouse=True)
def several_calls_an_epoch():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(epoch, "_FEW_STEPS", 2)
        yield


@pytest.fixture(scope="module")
def tuned(folder, settings):
    return rntn.train(*settings, *TUNED, f"out={folder}/tuned")


def assert_commands_work(run, folder, capsys):
    trees, probabilities = run.scored("dev")
    found = rntn.Model.load(run.path).predict(trees, trees.scored)
    np.testing.assert_allclose(found, probabilities, atol=1e-3)
    main(["evaluate", str(run.path), "--file", str(folder / "dev.txt")])
    assert "root" in capsys.readouterr().out
    main(["predict", "--model", str(run.path), "--format=json", "Unheard of, isn't it?"])
    assert json.loads(capsys.readouterr().out)["label"] in (0, 1)


def test_frozen_features_are_made_once_and_the_model_names_their_source(
    folder, settings, tmp_path, monkeypatch, capsys
):
    made, make = [], pretrained._of_all
    monkeypatch.setattr(pretrained, "_of_all", lambda *x: made.append(1) or make(*x))
    monkeypatch.chdir(tmp_path)
    tiny.bert(tmp_path / "own", seed=1)
    first, second = rntn.sweep(*settings, "encoder.name=own", "seed=0,1")
    rntn.train(*settings, "encoder.name=own", "seed=2")
    assert len(made) == 2  # for train and for dev
    assert first.history[-1]["loss"] < first.history[0]["loss"] != second.history[0]["loss"]
    assert first.config["encoder"]["name"] == str(tmp_path / "own")
    assert not any("tuned" in name or "assets" in name for name in weights(first.path))
    assert first.model.knows(["zqxjkly"]).all()
    assert_commands_work(first, folder, capsys)

    tiny.bert(tmp_path / "own", seed=2)
    with pytest.raises(InputError, match="the files that it was trained with"):
        rntn.Model.load(first.path)
    assert rntn.train(*settings, "encoder.name=own").history[0]["loss"] != first.history[0]["loss"]
    assert len(made) == 4


def test_a_fine_tuned_model_is_complete(tuned, folder, tmp_path, capsys):
    assert tuned.history[-1]["dev"]["loss"] < 0.5 * tuned.history[0]["dev"]["loss"]
    shutil.move(folder / "bert", tmp_path / "aside")
    try:
        assert_commands_work(tuned, folder, capsys)
        rntn.Model.load(tuned.path).save(tmp_path / "copy")
        assert_same_weights(tuned.path, shutil.move(tmp_path / "copy", tmp_path / "model").parent)
    finally:
        shutil.move(tmp_path / "aside", folder / "bert")


def test_the_encoder_has_its_own_rate(tuned, folder, settings, tmp_path):
    still = rntn.train(*settings, *TUNED, "optimizer.encoder_lr=0", f"out={tmp_path}")
    given = read_arrays(folder / "bert/model.safetensors")[0]
    query = given["bert.encoder.layer.0.attention.self.query.weight"].T
    np.testing.assert_array_equal(weights(still.path)[QUERY], query)
    assert np.abs(weights(tuned.path)[QUERY] - query).max() > 0.01
    assert still.history[-1]["loss"] < still.history[0]["loss"]


def copies_in_checkpoint(folder):
    return sum(name.endswith(QUERY) for name in read_arrays(folder / "state.safetensors")[0])


@on_cpu
@pytest.mark.parametrize("stops", [(2, 7), (6, 6, 1)], ids=str)
def test_it_resumes_within_an_epoch(tuned, settings, tmp_path, monkeypatch, stops):
    taken, step = [], epoch._encoder_steps

    def counted(*arguments):
        if len(taken) >= min(np.cumsum(stops)[len(stopped) :], default=np.inf):
            stopped.append(len(taken))
            raise KeyboardInterrupt
        tables = [x for x in jax.live_arrays() if x.shape == (tiny.WINDOW, tiny.WIDTH)]
        taken.extend([len({x.unsafe_buffer_pointer() for x in tables} - others)] * arguments[4])
        return step(*arguments)

    gc.collect()
    stopped, others = [], {x.unsafe_buffer_pointer() for x in jax.live_arrays() if x.ndim == 2}
    monkeypatch.setattr(stepwise, "SECONDS_BETWEEN_SAVES", 0)
    monkeypatch.setattr(epoch, "_encoder_steps", counted)
    for _ in stops:
        with pytest.raises(KeyboardInterrupt):
            rntn.train(*settings, *TUNED, f"out={tmp_path}")
        gc.collect()
    run = rntn.train(*settings, *TUNED, f"out={tmp_path}")
    assert len(taken) == 18 and max(taken) == 3  # the weights and their two moments
    assert [line["loss"] for line in run.history] == [line["loss"] for line in tuned.history]
    assert_same_weights(tmp_path, tuned.path)


def test_the_best_epoch_is_saved_apart_only_once_training_has_left_it(
    settings, tmp_path, monkeypatch
):
    monkeypatch.setattr(rntn.Classify, "sign", lambda self, name: 1)  # The worst epoch wins.
    first = weights(rntn.train(*settings, *TUNED, "train.epochs=1", f"out={tmp_path}").path)
    assert copies_in_checkpoint(tmp_path) == 3  # the weights and their two moments
    for epochs in (2, 3):
        run = rntn.train(*settings, *TUNED, f"train.epochs={epochs}", f"out={tmp_path}")
        assert (run.metrics["best_epoch"], len(run.history)) == (1, epochs)
        np.testing.assert_array_equal(weights(tmp_path)[QUERY], first[QUERY])
        assert copies_in_checkpoint(tmp_path) == 4


def test_a_fine_tuned_model_can_start_another_run(tuned, settings, tmp_path):
    start = f"train.init={tuned.path}", "train.epochs=1", f"out={tmp_path}"
    with pytest.raises(InputError, match=r"add encoder=pretrained encoder\.name=.*freeze=false"):
        rntn.train(*settings, *start)
    run = rntn.train(*settings, *TUNED, *start)
    assert run.metrics["start"]["loss"] == pytest.approx(tuned.metrics["dev"]["loss"], abs=1e-5)


def test_settings_that_would_do_nothing_are_refused(settings, tmp_path):
    with pytest.raises(InputError, match="uses no word vectors"):
        rntn.train(*settings, "embedding=sgns", f"out={tmp_path}")
    with pytest.raises(InputError, match="needs encoder=pretrained"):
        rntn.train("data=sample", "train.precision=bfloat16", f"out={tmp_path}")


@pytest.mark.parametrize("composer", ["MVRNN", "TreeLSTM", "ChildSum"])
def test_any_composer_takes_its_leaves_in_a_loop_of_ones_own(folder, composer):
    trees = texts.of_every_kind(tiny.WHOLE, tiny.WHOLE[:5])["a pair"][0]
    encoder = rntn.Pretrained(rntn.Vocabulary.of(trees), source=f"{folder}/bert", freeze=False)
    net = rntn.TreeModel(encoder, getattr(rntn, composer)(4), rntn.PairHead(5))
    [batch] = rntn.batches(trees, encoder)
    params = jax.eval_shape(net.init, jax.random.key(0), batch)
    grads = jax.eval_shape(jax.grad(lambda params: net.apply(params, batch).sum()), params)
    assert grads["params"]["adapter"]["kernel"].shape == (tiny.WIDTH, 4)
    with pytest.raises(InputError, match="not its vocabulary"):
        jax.eval_shape(net.apply, params, next(rntn.batches(trees, encoder.vocabulary)))
