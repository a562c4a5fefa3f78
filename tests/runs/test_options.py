"""Optimisers, schedules, stopping, callbacks and tasks, chosen by config."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score
from sklearn.utils.class_weight import compute_class_weight
from support import QUICK, assert_same_weights, on_cpu

import rntn
from rntn import InputError
from rntn.config.compose import compose
from rntn.reports.trials import flattened
from rntn.storage import shipped
from rntn.training import epoch
from rntn.training.trial import class_weights


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_any_optax_optimiser_trains_at_its_own_rate_and_a_sweep_compiles_once():
    save("conf/optimizer/lion.yaml", "_target_: optax.lion\nlr: 0.03\nb1: 0.9")
    chosen = *QUICK, "optimizer=lion", "schedule=cosine", "optimizer.clip=5"
    run = rntn.train(*chosen, config_dir="conf")
    assert run.config["optimizer"]["word_lr"] is None and run.config["optimizer"]["name"] == "lion"
    assert run.history[-1]["loss"] < 0.7 * run.history[0]["loss"]
    before = epoch._steps._cache_size()
    varied = (
        "optimizer.b1=0.8,0.95",
        "schedule.warmup=0.2",
        "train.label_smoothing=0.1",
        "optimizer.clip=1",
    )
    runs = rntn.sweep(*chosen, *varied, config_dir="conf")
    assert epoch._steps._cache_size() == before and runs[0].score != runs[1].score
    with pytest.raises(InputError, match=r"schedule\.epochs"):  # A schedule cannot be stretched.
        rntn.train(*chosen, "train.epochs=4", f"out={run.path}", config_dir="conf")


def test_an_optimiser_with_a_factored_state_trains():
    save(
        "conf/optimizer/factored.yaml",
        "_target_: optax.adafactor\nlr: 0.05\nmin_dim_size_to_factor: 4",
    )
    history = rntn.train(*QUICK, "optimizer=factored", config_dir="conf").history
    assert history[-1]["loss"] < 0.7 * history[0]["loss"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("+optimizer.momentun=0.9", "momentun"),
        ("+optimizer._target_=optax.nothing", "cannot import optax.nothing"),
        ("train.class_weights=[1,2]", "2 weights for 5 classes"),
        ("train.select=pearson", "has only loss, fine_all"),
        ("task=pairs", "single texts"),
        ("model=surnn", "syntactic categories"),
        ("logger=tensorboard +logger.typo=1", "typo"),
    ],
)
def test_a_wrong_choice_fails_before_any_work(overrides, message):
    with pytest.raises(InputError, match=message):
        rntn.train(*QUICK, *overrides.split())
    assert not Path("outputs").exists()


def test_a_shared_run_cannot_name_a_function_as_its_optimiser():
    from rntn.models.plugins import check_chosen_by

    with pytest.raises(InputError, match="RNTN_TRUST=os"):
        check_chosen_by({"optimizer": {"_target_": "os.system"}}, {})


def test_patience_stops_on_the_selected_metric_and_lower_can_be_better():
    stopping = (
        *QUICK,
        "train.epochs=40",
        "train.patience=2",
        "train.select=loss",
        "optimizer.lr=0.6",
        "regularise.average=0",
        "regularise.word_average=0",
    )
    run = rntn.train(*stopping)
    losses = [line["dev"]["loss"] for line in run.history]
    assert len(losses) == np.argmin(losses) + 3 < 40 and run.score == min(losses)
    assert rntn.train(*stopping).history == run.history
    trees, probabilities = run.predictions("dev")
    assert run.score == pytest.approx(
        -np.log(probabilities[range(len(probabilities)), trees.labels]).mean(), rel=1e-3
    )
    f1 = f1_score(trees.labels[trees.roots], probabilities[trees.roots].argmax(1), average="macro")
    assert run.metrics["dev"]["macro_f1"] == pytest.approx(100 * f1)


def test_balanced_class_weights_are_scikit_learns():
    labels = np.array([0, 0, 0, 0, 2, 2, 3, -1])
    weights = class_weights("balanced", labels, rntn.Classify(class_names=tuple("abcd")))
    expected = compute_class_weight("balanced", classes=np.array([0, 2, 3]), y=labels[:-1])
    np.testing.assert_allclose(weights[[0, 2, 3]], expected, rtol=1e-6)


def test_the_shared_recipe_leaves_only_the_composer_different():
    def rest(*overrides):
        flat = flattened(compose("train", overrides))
        return {
            k: v
            for k, v in flat.items()
            if not k.startswith(("model.", "recipe")) or k == "model.dim"
        }

    for path in (shipped("conf") / "model").glob("*.yaml"):
        assert rest(f"model={path.stem}", "recipe=shared") == rest()
    assert rest("model=rnn") != rest()


def test_callbacks_see_every_epoch_once_across_a_resumption():
    from tensorboardX.proto.event_pb2 import Event

    rntn.train(*QUICK, "train.epochs=2", "logger=tensorboard", "out=run")
    run = rntn.train(*QUICK, "logger=tensorboard", "out=run")
    [data], points = map(Path.read_bytes, Path("run/tensorboard").iterdir()), []
    while data:
        [size] = struct.unpack("<Q", data[:8])
        event, data = Event.FromString(data[12 : 12 + size]), data[16 + size :]
        points += [
            (event.step, x.simple_value) for x in event.summary.value if x.tag == "train/loss"
        ]
    np.testing.assert_allclose(points, [(x["epoch"], x["loss"]) for x in run.history], rtol=1e-6)


def test_a_users_callback_is_given_its_settings_and_each_event(monkeypatch):
    save("conf/logger/mine.yaml", "_target_: watcher.Watcher\nprefix: at")
    save(
        "watcher.py",
        "import rntn\nSEEN = []\nclass Watcher(rntn.Callback):\n"
        "    def __init__(self, prefix): self.prefix = prefix\n"
        "    def epoch(self, line): SEEN.append((self.prefix, line['epoch']))\n"
        "    def end(self, metrics): SEEN.append(metrics['status'])\n",
    )
    rntn.train(*QUICK, "logger=mine", config_dir="conf")
    assert sys.modules.pop("watcher").SEEN == [("at", 1), ("at", 2), ("at", 3), "finished"]


def test_real_valued_labels_train_a_regressor_whatever_their_scale():
    rng, effects = np.random.default_rng(0), {"awful": -2, "dull": -1, "fine": 1, "superb": 2}
    words = rng.choice(list(effects), 200)
    lines = [
        f"({500 + 100 * effects[w] + rng.normal(0, 20):.2f} (-1 w{at}) (-1 {w}))"
        for at, w in enumerate(words)
    ]
    save("train.txt", "\n".join(lines))
    run = rntn.train(
        "data=files", "data.train=train.txt", "model=rnn", "model.dim=8", "train.epochs=8"
    )
    trees, predicted = run.scored("dev")
    gold, predicted, dev = trees.targets[trees.roots], predicted[:, 0], run.metrics["dev"]
    assert (run.config["task"]["name"], run.metrics["select"]) == ("regress", "pearson")
    assert (
        dev["pearson"] == pytest.approx(stats.pearsonr(gold, predicted)[0])
        and dev["pearson"] > 0.95
    )
    assert dev["spearman"] == pytest.approx(stats.spearmanr(gold, predicted)[0])
    assert (
        dev["mse"] == pytest.approx(np.mean((gold - predicted) ** 2))
        and dev["mse"] < 0.2 * gold.var()
    )
    np.testing.assert_allclose(run.model.predict(trees, trees.roots)[:, 0], predicted, rtol=1e-5)


@on_cpu
def test_pairs_of_dependency_trees_train_resume_and_fuse():
    rng = np.random.default_rng(0)
    nouns = rng.choice(["cat", "dog", "car"], (2, 120)).tolist()
    sides = [
        rntn.dependency_trees(
            [[f"w{at % 11}", f"w{at % 13}", noun] for at, noun in enumerate(side)],
            [[3, 3, 0]] * 120,
        )
        for side in nouns
    ]
    pairs = rntn.paired(*sides, targets=np.where(np.equal(*nouns), 4.5, 1.5))
    save("pairs.txt", "\n".join(rntn.format_trees(pairs)))
    chosen = "data=files", "data.train=pairs.txt", "model=childsum", "model.dim=8", "recipe=tuned"
    chosen += (
        "train.batch_size=4",
        "optimizer.lr=0.2",
        "train.epochs=8",
        "regularise.leaf_dropout=0",
        "regularise.l2=0",
    )
    whole = rntn.train(*chosen, "out=whole")
    assert whole.config["task"]["name"] == "pairs" and whole.score > 0.9
    rntn.train(*chosen, "train.epochs=2", "out=resumed")
    assert_same_weights(rntn.train(*chosen, "out=resumed"), whole)
    # AdaGrad's first steps amplify rounding, unless eps is large.
    chosen += "train.epochs=1", "optimizer.lr=1.0", "optimizer.eps=100.0"
    fused, _ = rntn.sweep(*chosen, "seed=0,1", "hydra.launcher.mode=vmap", "out=fused")
    alone = rntn.train(*chosen, "out=alone")
    assert fused.history[0]["loss"] == pytest.approx(alone.history[0]["loss"], rel=1e-4)
