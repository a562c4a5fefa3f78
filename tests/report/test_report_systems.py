import csv
import io
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import stats

from rntn import parse_trees
from rntn.data.sst import to_binary
from rntn.reports.grouping import group_runs
from rntn.reports.report import Report
from rntn.reports.systems import Predicted, System, compare
from rntn.reports.tables import Table, to_csv, to_html, to_latex, to_markdown, to_terminal


def sentences(count=100, first=0):
    return parse_trees([f"(4 w{at})" for at in range(first, first + count)])


class Trial(Predicted):
    @property
    def identity(self):
        return self.config | {"embedding": self.config.get("embedding", {})}


def trial(right=50, dev=None, trees=None, source="a", data="a", **settings):
    """A run that gets the first `right` test sentences right."""
    trees = trees or sentences()
    config = {"model": {"name": "rnn"}, "seed": 0}
    for key, value in settings.items():
        group, _, name = key.partition("__")
        config[group] = config.get(group, {}) | {name: value} if name else value
    splits = {
        split: (trees, np.eye(5)[np.where(np.arange(len(trees)) < count, 4, 0)])
        for split, count in {"dev": right if dev is None else dev, "test": right}.items()
    }
    return Trial.scored(splits, config, source=source, data=data)


def system(name, *rights):
    return System(name, [trial(right, seed=seed) for seed, right in enumerate(rights)])


def report_on(runs):
    return Report(None, *group_runs(runs), "fine_root", "fine_root", [])


def names(runs):
    return {each.name: len(each.runs) for each in group_runs(runs)[0]}


def test_seeds_and_folds_are_one_system():
    runs = [
        trial(seed=seed, split__fold=fold, out=f"{seed}-{fold}", data=str(fold))
        for seed in range(2)
        for fold in range(3)
    ]
    assert names(runs) == {"model=rnn": 6}


def test_settings_that_come_with_a_choice_do_not_name_a_system():
    runs = [
        trial(model__name=name, optimizer__lr=lr, model__dim=dim)
        for name, lr in (("rntn", 0.1), ("rnn", 0.2))
        for dim in (100, 25)
    ]
    assert list(names(runs)) == [
        f"model={name} model.dim={dim}" for name in ("rnn", "rntn") for dim in (25, 100)
    ]
    assert [row["optimizer.lr"] for row in report_on(runs).rows] == [0.2, 0.2, 0.1, 0.1]


def test_an_ablation_is_named_by_what_it_changed():
    base = {"model__dim": 1, "train__a": 1, "train__b": 1, "train__c": 1}
    runs = [trial(**base), *(trial(**base | {key: 2}) for key in base)]
    ablations = {f"model.dim=1 train.{key}=2" for key in "abc"}
    assert set(names(runs)) == {"model.dim=1", "model.dim=2"} | ablations


def test_a_random_search_shows_every_sampled_setting():
    runs = [trial(optimizer__lr=1 / n, regularise__l2=n) for n in (1, 2, 3)]
    assert group_runs(runs)[1] == ["optimizer.lr", "regularise.l2"]


@pytest.mark.parametrize("changed", ["source", "data"])
def test_runs_from_before_and_after_an_edit_are_not_pooled(changed):
    runs = [trial(seed=0), trial(seed=1), trial(seed=2, **{changed: "b"})]
    assert names(runs) == {f"{changed}_version=1": 2, f"{changed}_version=2": 1}


def test_the_best_is_picked_on_dev_and_for_each_data_set():
    runs = [trial(90, dev=40, model__dim=1), trial(10, dev=60, model__dim=2)]
    assert [each.name for each in report_on(runs).best] == ["model.dim=2"]
    other = trial(5, model__dim=1, data__name="other", trees=sentences(first=100))
    report = report_on([*runs, other])
    assert len(report.best) == 2
    assert len(report.comparisons) == 1


def test_many_systems_are_compared_with_the_best_only():
    assert len(report_on([trial(n, model__dim=n) for n in range(10)]).comparisons) == 45
    comparisons = report_on([trial(n, model__dim=n) for n in range(11)]).comparisons
    assert [row["first"] for row in comparisons] == ["model.dim=10"] * 10


def test_comparisons_agree_with_scipy_and_are_corrected():
    a, b = [71, 72, 73, 74, 75, 76], [50, 53, 52, 51, 49, 55]
    pair = system("a", *a), system("b", *b)
    [alone] = compare([pair], "test", "fine_root")
    assert alone.difference == pytest.approx(np.mean(a) - np.mean(b))
    assert alone.wilcoxon == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert alone.welch == pytest.approx(stats.ttest_ind(a, b, equal_var=False).pvalue)
    assert alone.significant
    corrected, same = compare([pair, (pair[0], pair[0])], "test", "fine_root")
    assert corrected.mcnemar == pytest.approx(2 * alone.mcnemar)
    assert not same.significant


def test_a_difference_that_one_lucky_seed_made_is_not_significant():
    [found] = compare([(system("a", 50, 50, 99), system("b", 50, 51, 49))], "test", "fine_root")
    assert found.mcnemar < 0.001
    assert not found.significant


def test_folds_are_compared_fold_by_fold():
    def folds(name, rights):
        runs = [trial(r, trees=sentences(first=100 * k), split__fold=k) for k, r in rights.items()]
        return System(name, runs)

    [found] = compare(
        [(folds("a", {0: 55, 1: 23, 2: 99}), folds("b", {1: 20, 0: 50}))], "dev", "fine_root"
    )
    assert found.difference == pytest.approx(4)
    assert found.mcnemar == pytest.approx(2 / 2**8)


def test_two_class_and_five_class_models_meet_on_binary_roots():
    trees = parse_trees("(4 a)\n(2 b)\n(0 c)")
    five = Predicted.scored({"test": (trees, np.eye(5)[[4, 0, 0]])}, {})
    two = Predicted.scored({"test": (to_binary(trees), np.eye(2)[[1, 1]])}, {})
    pair = System("five", [five]), System("two", [two])
    assert compare([pair], "test", "binary_root")[0].difference == 50
    assert compare([pair], "test", "fine_root") == []


def test_an_ensemble_needs_the_same_trees():
    assert system("a", 10, 60, 90).ensemble().scores("test", "fine_root") == [60]
    assert system("a", 10).ensemble() is None
    assert System("a", [trial(), trial(trees=sentences(first=1))]).ensemble() is None


def test_users_text_stays_text_in_every_format():
    text = "=a|b_ <script>$x$ \\input{y} 5%\n\x1b[2J"
    table = Table("t", [{"name": text, "score": "1.0 ± 0.1"}])
    assert "\x1b" not in to_terminal(table)
    assert r"| =a\|b\_ \<script\>\$x\$ \\input{y} 5% \\x1b\[2J | 1.0 ± 0.1 |" in to_markdown(table)
    assert r"\$x\$ \textbackslash{}input\{y\} 5\%" in to_latex(table)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(to_html(table))
    assert "td" in tags
    assert "script" not in tags
    [row] = csv.DictReader(io.StringIO(to_csv([{"name": text, "change": -1.5}])))
    assert row["name"].startswith("'=a")
    assert row["change"] == "-1.5"
