"""Adaptive search, and the ranges that it shares with random search."""

import math
import statistics
from pathlib import Path

import pytest
import yaml
from support import expand

import rntn
from rntn import InputError
from rntn.config.search import SearchSettings

optuna = pytest.importorskip("optuna")

SEARCH = "hydra/sweeper=optuna", "optimizer.lr=tag(log,interval(1e-6,100))"


def rates(configs):
    return [each["optimizer"]["lr"] for each in configs]


def best(folder="outputs"):
    return yaml.safe_load(Path(folder, "best.yaml").read_text())


@pytest.mark.parametrize("lower_is_better", [False, True])
@pytest.mark.slow
def test_later_trials_are_nearer_the_optimum(toy, lower_is_better):
    toy.lower_is_better = lower_is_better
    rntn.sweep(*SEARCH, "search.samples=32")
    misses = [abs(math.log(rate / 0.03)) for rate in rates(toy.trained)]
    assert statistics.median(misses[8:]) < 4  # Random draws miss by 4.6 in the median.
    assert abs(best()["value"]) == pytest.approx(min(misses) ** 2)


def test_a_trial_is_the_mean_over_seeds_and_rounds_are_launched_whole(toy):
    rntn.sweep(*SEARCH, "search.samples=6", "seed=0,3", "model=rnn,rntn")
    assert toy.batches == [8, 4]
    nearest = min(math.log(rate / 0.03) ** 2 for rate in rates(toy.trained))
    assert best()["value"] == pytest.approx(1.5 - nearest) and len(best()["runs"]) == 2


def test_a_killed_search_goes_on_as_if_it_had_not_been(toy):
    search = *SEARCH, "search.samples=14", "hydra.sweeper.random_trials=4"
    rntn.sweep(*search, "out=whole")
    whole, toy.trained = rates(toy.trained), []

    def kill_in_the_third_round(config):
        if len(toy.trained) == 10:
            raise KeyboardInterrupt

    toy.fails = kill_in_the_third_round
    with pytest.raises(KeyboardInterrupt):
        rntn.sweep(*search)
    toy.fails = lambda config: False
    rntn.sweep(*search)
    assert rates(toy.trained) == whole and best()["overrides"] == best("whole")["overrides"]


def test_a_trial_with_a_failed_job_is_told_as_failed(toy, monkeypatch):
    study = []
    create = optuna.create_study
    monkeypatch.setattr(optuna, "create_study", lambda **o: study.append(create(**o)) or study[0])
    toy.fails = lambda config: config["seed"] == 1 and config["optimizer"]["lr"] > 0.1
    rntn.sweep(*SEARCH, "search.samples=8", "seed=0,1")
    failed = [trial.state == optuna.trial.TrialState.FAIL for trial in study[0].trials]
    assert failed == [trial.params["optimizer.lr"] > 0.1 for trial in study[0].trials]
    assert 0 < sum(failed) < 8


def test_a_search_needs_its_size(toy):
    with pytest.raises(InputError, match=r"search\.samples"):
        rntn.sweep(*SEARCH)


def test_draws_from_a_narrow_range_stay_in_it_and_differ():
    jobs = expand(["average=interval(0.999,0.9999)"], SearchSettings(30))
    drawn = {float(each.partition("=")[2]) for [each] in jobs}
    assert len(drawn) > 25 and min(drawn) >= 0.999 and max(drawn) <= 0.9999
