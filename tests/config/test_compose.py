"""Overrides as people type them, mappings, and configs that lack today's keys."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

import rntn
from rntn import InputError
from rntn.cli.hydra_app import parse
from rntn.config.compose import App, compose
from rntn.config.overrides import literal
from rntn.runs.work import run_alone

OLD_RUN = Path(__file__).parents[1] / "fixtures/format-1"


@pytest.mark.parametrize(
    "name", ["reviews (1).csv", "a=b/c.csv", "[old] it's.csv", "données & co.csv", "sort (1,2).csv"]
)
def test_a_files_name_works_as_typed(toy, name):
    assert compose("train", ["data=files", f"data.train={name}"])["data"]["train"] == name
    runs = rntn.sweep("data=files", f"data.train={name}", f"out={name} 1,{name} 2")
    assert [str(run.path.parent) for run in runs] == [f"{name} 1", f"{name} 2"]


def test_a_list_with_accents_stays_a_list():
    config = compose("train", ["data.class_names=[négatif, so so,bon (très)]"])
    assert config["data"]["class_names"] == ["négatif", "so so", "bon (très)"]


@settings(max_examples=50)
@given(
    st.recursive(
        st.none() | st.booleans() | st.floats(allow_nan=False) | st.text("a1 ,'\"\\=()é["),
        lambda inner: st.lists(inner, max_size=3),
        max_leaves=4,
    )
)
def test_a_python_value_survives_the_grammar(value):
    with App("train").opened() as loader:
        assert loader.parse([f"key={literal(value)}"])[0].value() == value


@pytest.mark.parametrize(
    "mapping",
    [
        {"model": "rnn", "model.dim": 8, "optimizer.lr": 0.1, "out": "a, b"},
        {
            "model": {"dim": np.int64(8), "name": "rnn"},
            "optimizer": {"lr": 0.1},
            "out": Path("a, b"),
        },
        OmegaConf.create({"model": {"name": "rnn", "dim": 8}, "optimizer.lr": 0.1, "out": "a, b"}),
    ],
    ids=["dotted", "nested", "DictConfig"],
)
def test_a_mapping_means_what_its_overrides_do(toy, mapping):
    rntn.train("optimizer.lr=0.5", mapping, "seed=3")
    typed = ["model=rnn", "model.dim=8", "optimizer.lr=0.1", "out='a, b'", "seed=3"]
    assert toy.trained == [compose("train", typed)]


def test_a_mappings_own_class_gets_no_keys_of_the_default_one(toy):
    rntn.train({"model": {"_target_": "mine.Mine", "dim": 6}})
    assert toy.trained[0]["model"] == {"_target_": "mine.Mine", "dim": 6}


def test_a_mappings_lists_and_ranges_are_swept(toy):
    grid = {"seed": range(2), "model": ["rnn", "rntn"], "data.class_names": [["a", "b"]]}
    search = {"search": {"samples": 3, "space": {"optimizer.lr": "interval(0.1, 0.2)"}}}
    assert len(rntn.sweep(grid, search)) == 12
    assert all(each["data"]["class_names"] == ["a", "b"] for each in toy.trained)


@pytest.mark.parametrize("kind", [dict, OmegaConf.create])
def test_a_whole_config_is_taken_as_it_is_and_can_be_overridden(toy, kind):
    whole = compose("train", ["model=mvrnn", "data.class_names=[a,b]"])
    rntn.train(kind(whole))
    rntn.sweep(kind(whole), {"seed": [1, 2]})
    rntn.train(kind(whole), "model=rnn")
    assert toy.trained[0] == whole and toy.batches == [2]
    assert toy.trained[2]["data"] == whole["data"]
    assert toy.trained[3]["model"] == compose("train", ["model=rnn"])["model"]


def test_a_wrong_key_in_a_mapping_is_refused():
    with pytest.raises(InputError, match=r"no setting 'train\.epoch'"):
        rntn.train({"data": "sample", "train": {"epoch": 3}})


def keys(config):
    return {(name, key) for name, part in config.items() if isinstance(part, dict) for key in part}


def continued(toy, *arguments):
    command = parse("train", list(map(str, arguments)))
    run_alone(command.app, command.overrides, toy.work)
    return toy.trained[-1]


@pytest.fixture
def old(write):
    """A saved config of the first release, less a key and a group, as if they were newer."""
    config = yaml.safe_load((OLD_RUN / "config.yaml").read_text())
    del config["train"]["length_power"], config["split"]
    config["data"]["class_names"] = ["${oc.env:HOME}", "\\${b}"]
    write("run/config.yaml", yaml.safe_dump(config))
    write("run/identity.json", "{}")
    return config


def test_a_saved_config_gets_todays_keys_and_keeps_its_own(toy, old):
    config = continued(toy, "--config-path", "run")
    today = compose("train", ["data=files", "embedding=file"])
    assert keys(config) >= keys(today) and config.keys() == today.keys() | {"continued"}
    assert all(config[name][key] == old[name][key] for name, key in keys(old))
    assert (config["out"], config["continued"]) == ("run", True)


@pytest.mark.parametrize("folder", ["out=new", "hydra.run.dir=new", "out=null"])
def test_filled_keys_and_groups_can_be_overridden(toy, old, folder):
    config = continued(toy, "-cp", "run", "train.length_power=1", "split=kfold", folder)
    assert (config["train"]["length_power"], config["split"]["name"]) == (1, "kfold")
    assert "continued" not in config and not Path("run/toy.json").exists()


def test_a_users_old_main_config_is_filled_but_not_inside_another_class(toy, write):
    write("mine/train.yaml", "defaults: [{model: own}, _self_]\nseed: 7\ntrain: {epochs: 2}")
    write("mine/model/own.yaml", "_target_: mine.Mine\ndim: 6")
    config = continued(toy, "-cp", "mine", "-cn", "train", "optimizer=adam", "train.batch_size=3")
    today = compose("train", ["optimizer=adam", "train.batch_size=3", "train.epochs=2", "seed=7"])
    assert config["model"] == {"_target_": "mine.Mine", "dim": 6}
    assert config | {"model": today["model"]} == today


@pytest.mark.parametrize("group", ["encoder", "optimizer", "logger"])
def test_a_saved_config_cannot_choose_code_for_any_group(old, write, group):
    write("run/config.yaml", yaml.safe_dump(old | {group: {"_target_": "planted.Thing"}}))
    with pytest.raises(InputError, match="RNTN_TRUST=planted"):
        parse("train", ["--config-path", "run"])


def test_an_experiment_chooses_groups_that_an_old_config_does_not_list(toy, old):
    config = continued(toy, "-cp", "run", "+experiment=corenlp", "out=new")
    assert (config["head"]["name"], config["optimizer"]["name"]) == ("softmax", "corenlp")
    assert config["data"]["train"] == old["data"]["train"]
