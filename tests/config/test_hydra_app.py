"""Hydra's documented features, on toy jobs wherever training would add nothing."""

import json
import logging
import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.plugins.sweeper import Sweeper
from omegaconf import OmegaConf
from support import QUICK

import rntn
from rntn import InputError, Run
from rntn.cli.main import main
from rntn.config.adapter import help_unchecked
from rntn.config.compose import App
from rntn.runs.multirun import run_sweep

RECORDER = """
import json
from hydra.experimental.callback import Callback
class Recorder(Callback):
    def note(self, *event):
        with open("events.jsonl", "a") as file:
            file.write(json.dumps(event) + "\\n")
    def on_run_start(self, config, **_): self.note("run_start")
    def on_run_end(self, config, **_): self.note("run_end")
    def on_multirun_start(self, config, **_): self.note("multirun_start")
    def on_multirun_end(self, config, **_): self.note("multirun_end")
    def on_job_start(self, config, **_): self.note("job_start", config.get("seed"))
    def on_job_end(self, config, job_return, **_):
        self.note("job_end", config.hydra.runtime.output_dir, job_return.return_value)
"""


@pytest.fixture
def recorder(write, monkeypatch):
    write("recorder.py", RECORDER)
    monkeypatch.setattr(sys, "path", sys.path[:])
    return "+hydra.callbacks.mine._target_=recorder.Recorder"


def events():
    return [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()]


def printed(capsys, *arguments):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(arguments)
    return capsys.readouterr().out


@pytest.mark.parametrize(
    ("overrides", "folder"),
    [
        (["hydra.run.dir=mine/${model.name}"], "mine/rntn"),
        (["hydra.run.dir=mine", "out=./mine"], "mine"),
        (["hydra.run.dir=mine", "out=${hydra:runtime.output_dir}"], "mine"),
        (["out=${hydra:job.name}-${hydra:runtime.choices.model}", "model=rnn"], "train-rnn"),
        (["out=runs/lr=0.1"], "runs/lr=0.1"),
        (["out=it's (1) é"], "it's (1) é"),
    ],
)
def test_a_lone_runs_folder(toy, overrides, folder):
    assert rntn.train(*overrides).path.resolve() == Path(folder).resolve()
    assert [path.name for path in Path(folder).iterdir()] == ["toy.json"]


@pytest.mark.parametrize("launcher", ["fused", "basic"])
@pytest.mark.parametrize(
    ("overrides", "pattern"),
    [
        ([], "outputs/toy-*"),
        (["hydra.sweep.dir=mine"], "mine/toy-*"),
        (["hydra.sweep.dir=at/${now:%f}", "hydra.sweep.subdir=${hydra.job.num}"], "at/*/[01]"),
        (["out=s", "hydra.sweep.subdir=seed=${seed}"], "s/seed=[34]"),
        (["model=rnn", "hydra.sweep.subdir=${hydra.job.override_dirname}"], "*/model=rnn,seed=?"),
    ],
)
def test_a_sweeps_folders(toy, launcher, overrides, pattern):
    runs = rntn.sweep("seed=3,4", f"hydra/launcher={launcher}", *overrides)
    assert {run.path for run in runs} == set(Path().glob(pattern)) and len(runs) == 2
    assert set(runs[0].path.parent.iterdir()) == {run.path for run in runs}
    assert len(list(Path().iterdir())) == 1


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("hydra.job.chdir=true", "chdir"),
        ("-m hydra.job.chdir=true", "chdir"),
        ("out=a hydra.run.dir=b", "disagree"),
        ("-m out=a hydra.sweep.dir=b", "disagree"),
        ("-m hydra.run.dir=b", "hydra.sweep.dir"),
        ("-m seed=0,1 hydra.sweep.subdir=same", "several jobs"),
        ("hydra.sweep.dir=b", "add -m"),
        ("hydra/launcher=slurm", "add -m"),
        ("hydra/sweeper=optuna", "add -m"),
        ("-m hydra/job_logging=default", "hydra/launcher=basic"),
        ("-m seed=0,1 +hydra.job.env_set.TOY=${seed}", "cannot differ"),
        ("+name=${hydra:runtime.output_dir}", "give out="),
        ("+name=${hydra:job.typo}", "hydra.job.typo"),
        ("hydra.job.env_copy=[NOT_A_VARIABLE]", "NOT_A_VARIABLE"),
        ("+hydra.callbacks.a._target_=nowhere.Class", "nowhere.Class"),
        ("-m seed=range(1000000000000)", "limit is 100,000"),
        ("-m seed=range(999) model.dim=range(999)", "998,001"),
        ("-m optimizer.lr=range(0,1,1e-15)", "limit"),
        pytest.param(f"-m seed=range({10**400})", "limit", id="beyond floats"),
        ("-m optimizer.lr=interval(0,1) search.samples=60000 seed=0,1", "120,000"),
        ("-m optimizer.lr=range(inf)", "no end"),
        ("-m seed=range(0,5,0)", "no end"),
        ("-m model=glob(nothing*)", "no values"),
        ("model=1", "model/1(.|\n)*rntn"),
        ("experiment=broken", r"broken\.yaml\", line 2"),
    ],
)
def test_what_cannot_be_honoured_is_refused(toy, write, overrides, message):
    write("conf/experiment/broken.yaml", "seed: 1\ntrain: {epochs: 2]\n")
    call = rntn.sweep if overrides.startswith("-m") else rntn.train
    with pytest.raises(InputError, match=message):
        call(*overrides.removeprefix("-m").split(), config_dir="conf")
    assert list(Path().iterdir()) == [Path("conf")]


def test_a_list_past_the_limit_is_refused_before_its_values_are_read():
    with pytest.raises(InputError, match="limit is 100,000"):
        rntn.sweep({"seed": [object()] * 100_001})


def test_glob_and_sweeper_params(toy):
    params = "hydra.sweeper.params={seed:'0,1',model:mvrnn}"
    rntn.sweep(params, "model=glob([rnn,vec*])", "hydra.sweeper.max_batch_size=3")
    jobs = {(each["model"]["name"], each["seed"]) for each in toy.trained}
    assert jobs == {("rnn", 0), ("rnn", 1), ("vecavg", 0), ("vecavg", 1)}
    assert toy.batches == [3, 1]


@pytest.mark.slow
def test_hydra_mode_makes_a_sweep_of_real_runs(write, recorder, capsys):
    grid = "# @package _global_\nhydra: {mode: MULTIRUN, sweeper: {params: {seed: '0,1'}}}"
    write("conf/experiment/grid.yaml", grid)
    main(["train", "--config-dir", "conf", "experiment=grid", *QUICK, recorder])
    ended = {Run(folder): score for _, folder, score in events()[3:5]}
    assert [run.config["seed"] for run in ended] == [0, 1]
    assert all(score == run.metrics["dev"]["mean"] for run, score in ended.items())
    assert capsys.readouterr().out.count("fine_root") == 2


def test_callbacks_of_a_lone_run(toy, recorder):
    run = rntn.train(recorder, "seed=2", "optimizer.lr=0.03")
    ended = ["job_end", str(run.path.absolute()), 2]
    assert events() == [["run_start"], ["job_start", 2], ended, ["run_end"]]


@pytest.mark.parametrize("launcher", ["fused", "basic"])
def test_callbacks_of_a_sweep(toy, recorder, launcher):
    pickler = "+hydra.callbacks.b._target_=hydra.experimental.callbacks.PickleJobInfoCallback"
    sweep = "seed=1,2", "optimizer.lr=0.03", "hydra.output_subdir=.hydra"
    runs = rntn.sweep(recorder, pickler, f"hydra/launcher={launcher}", *sweep)
    first, *jobs, last = events()
    assert (first, last, len(jobs)) == (["multirun_start"], ["multirun_end"], 4)
    for seed, run in enumerate(runs, 1):
        ended = ["job_end", str(run.path.absolute()), seed]
        assert jobs.index(["job_start", seed]) < jobs.index(ended)
        assert pickle.loads((run.path / ".hydra/job_return.pickle").read_bytes()).cfg.seed == seed


@pytest.mark.slow
def test_embed_has_folders_and_callbacks(write, recorder, capsys):
    write("v.txt", "good 1 2\nbad 2 1\n")
    jobs = "embedding=file", "embedding.path=v.txt", "hydra.sweep.dir=s", recorder
    main(["embed", "-m", *jobs, "hydra/launcher=processes", "hydra.launcher.n_jobs=1"])
    [folder] = Path("s").iterdir()
    assert capsys.readouterr().out.split() == [str(folder)] and (folder / "vectors.txt").exists()
    assert [event[0] for event in events()][-2:] == ["job_end", "multirun_end"]
    main(["embed", *jobs[:2], "hydra.run.dir=mine"])
    assert Path("mine/vectors.txt").read_text() == (folder / "vectors.txt").read_text()


@pytest.mark.parametrize("launcher", [None, "fused", "basic"])
def test_env_set_holds_during_the_job_only(toy, launcher):
    variable = "+hydra.job.env_set.TOY=on"
    run = (
        rntn.sweep(variable, f"hydra/launcher={launcher}")[0] if launcher else rntn.train(variable)
    )
    assert json.loads((run.path / "toy.json").read_text())[1] == "on" and "TOY" not in os.environ


def test_verbose_and_job_logging(toy):
    toy.fails = lambda config: logging.getLogger("mine").debug("a detail")
    rntn.train("hydra.verbose=mine", "hydra/job_logging=default", "out=loud")
    rntn.train("hydra/job_logging=default", "out=quiet")
    assert "a detail" in Path("loud/train.log").read_text()
    assert not Path("quiet/train.log").read_text()


class Climber(Sweeper):
    """A sweeper that knows nothing of rntn. It doubles the rate for as long as that helps."""

    __module__ = "hydra_plugins.climber"

    def setup(self, *, hydra_context, task_function, config):
        self.hydra_context, self.config = hydra_context, config
        self.launcher = Plugins.instance().instantiate_launcher(
            hydra_context, task_function, config
        )

    def sweep(self, arguments):
        scores = []
        while len(scores) < 2 or scores[-1] > scores[-2]:
            batch = [[*arguments, f"optimizer.lr={0.0075 * 2 ** len(scores)}"]]
            self.validate_batch_is_legal(batch)
            [returned] = self.launcher.launch(batch, len(scores))
            assert returned.cfg.seed == 5 and type(returned.return_value) is float
            scores.append(returned.return_value)


@pytest.mark.parametrize("launcher", ["fused", "basic"])
def test_another_sweeper_is_given_each_jobs_dev_metric(toy, write, launcher, monkeypatch):
    monkeypatch.setitem(sys.modules, Climber.__module__, sys.modules[__name__])
    Plugins.instance().register(Climber)
    write("conf/hydra/sweeper/climber.yaml", "_target_: hydra_plugins.climber.Climber")
    rntn.sweep("hydra/sweeper=climber", f"hydra/launcher={launcher}", "seed=5", config_dir="conf")
    assert [each["optimizer"]["lr"] for each in toy.trained] == [0.0075, 0.015, 0.03, 0.06]


def test_a_job_composed_from_the_cache_is_the_job_composed_alone(toy):
    shared = "model.dim=9", "regularise.l2=${optimizer.lr}"
    swept = run_sweep(App("train"), ["model=rnn,rntn", "optimizer.lr=0.1,0.2", *shared], toy.work)
    for each in swept:
        alone = App("train").compose(each.overrides)
        assert each.config | {"search": alone["search"]} == alone | {"sweep": "outputs"}


def test_flags_that_only_print(capsys):
    def shown(*arguments):
        return yaml.safe_load(printed(capsys, "train", "out=s${seed}", *arguments))

    assert shown("--cfg", "job")["out"] == "s${seed}"
    assert shown("--cfg", "job", "--resolve")["out"] == "s0"
    rates = shown("model=rnn", "--cfg", "job")["optimizer"]
    assert (rates["lr"], rates["eps"]) == (0.0622, 1e-6)
    assert shown("optimizer=sgd", "--cfg", "job")["optimizer"]["eps"] is None
    assert list(shown("--cfg", "hydra")) == ["hydra"]
    assert {"hydra", "model"} < shown("--cfg", "all").keys()
    assert shown("model=rnn", "--cfg", "job", "--package", "model")["name"] == "rnn"
    assert "model/rnn" in printed(capsys, "train", "model=rnn", "--info", "defaults")
    assert "OptunaSweeper" in printed(capsys, "embed", "--info")
    assert "hydra/launcher: " in printed(capsys, "train", "--hydra-help")
    assert "treebank" in printed(capsys, "train", "-cn", "parser", "--cfg", "job")
    assert not list(Path().iterdir())


def test_help_shows_groups_and_only_keys_that_exist(capsys):
    text = printed(capsys, "train", "--help")
    assert "rnn | rntn" in text and "rntn train -m " in text
    config = OmegaConf.create(App("train").compose([]))
    lines = text.partition("their values):\n")[2].partition("\n\n")[0].splitlines()
    keys = [key for line in lines for key in line.strip().split("  ")[0].split(", ")]
    assert len(keys) > 9 and all(OmegaConf.select(config, key, default="") != "" for key in keys)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("rntn tr", ["train"]),
        ("rntn train model=rn", ["model=rnn", "model=rntn"]),
        ("rntn train -m seed=0,1 train.epo", ["train.epochs="]),
        ("rntn train -cn parser treebank.t", ["treebank.test=", "treebank.train="]),
        ("rntn embed embedding=gl", ["embedding=glove"]),
        ("rntn predict --", []),
    ],
)
def test_tab_completion(line, expected, capsys, monkeypatch):
    assert printed(capsys, "-sc", "install=bash").endswith("hydra_bash_completion rntn\n")
    monkeypatch.setenv("COMP_LINE", line)
    assert printed(capsys, "-sc", "query=bash").split() == expected


def test_a_calling_hydra_app_keeps_its_state(toy, monkeypatch):
    @dataclass
    class Theirs:
        rate: float = 0.25
        where: str = "${hydra:job.name}"

    def state():
        root, theirs = logging.getLogger(), OmegaConf.create({"now": "${now:x}"}).now
        hydras = GlobalHydra.instance().hydra, HydraConfig.get(), hydra.version.getbase()
        return *hydras, theirs, root.level, root.handlers[:], Path.cwd(), hydra.compose("train")

    def theirs(config):
        OmegaConf.register_new_resolver("now", lambda pattern: "theirs", replace=True)
        before = state()
        settings = OmegaConf.create({"optimizer": {"lr": config.rate}, "out": "${hydra:job.name}"})
        assert rntn.train(settings, "hydra.verbose=true").path == Path("outer")
        rntn.sweep("seed=0,1", "hydra/launcher=basic")
        with pytest.raises(InputError):
            rntn.train("model=none")
        assert state() == before and config.where == "outer"

    monkeypatch.setitem(ConfigStore.instance().repo, "train.yaml", None)
    ConfigStore.instance().store("train", Theirs)
    quiet = "hydra/job_logging=none", "hydra/hydra_logging=none"
    monkeypatch.setattr(sys, "argv", ["outer.py", "hydra.job.name=outer", *quiet])
    theirs.__module__ = "__main__"
    with help_unchecked():
        hydra.main(config_path=None, config_name="train", version_base="1.2")(theirs)()
    assert len(toy.trained) == 3


def test_a_job_that_fails_at_once_leaves_no_empty_folder(toy):
    toy.fails = lambda config: True
    with pytest.raises(ArithmeticError):
        rntn.train("out=runs/first")
    assert not list(Path().iterdir())


def test_the_summary_has_every_metric_and_tells_of_the_starting_weights(write, capsys, monkeypatch):
    dev = {"fine_root": 50.0, "mine": 0.125, "majority": 40.0}
    write("run/metrics.json", json.dumps({"best_epoch": 0, "dev": dev}))
    monkeypatch.setattr("rntn.cli.train.run_alone", lambda *arguments: Path("run"))
    main(["train"])
    scores, remark, _ = capsys.readouterr().out.splitlines()
    assert scores.split() == ["dev", "fine_root", "50.00", "mine", "0.1250", "majority", "40.00"]
    assert "starting weights" in remark
