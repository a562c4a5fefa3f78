"""Which runs are pooled, which systems are compared, and what a report says of them."""

import pytest
from made_up import edit_json, write_run

import rntn
from rntn.reports.latex import to_latex
from rntn.reports.tables import to_html, to_markdown, to_terminal

both_formats = pytest.mark.parametrize("version", [1, 2])
KFOLD = {"split__name": "kfold"}


def sizes(folder):
    return {system.name: len(system.runs) for system in rntn.report(folder).systems}


def seeds(folder, *rights, **settings):
    return [write_run(folder, right, seed=seed, **settings) for seed, right in enumerate(rights)]


@both_formats
def test_seeds_and_folds_are_one_system(tmp_path, version):
    for fold, size in enumerate((100, 100, 99)):
        seeds(tmp_path, 50, 51, split__fold=fold, size=size, version=version, **KFOLD)
    assert sizes(tmp_path) == {"model=rnn": 6}


@both_formats
@pytest.mark.parametrize(
    "other",
    [
        {},
        {"embedding__name": "lsa"},
        {"model__name": "rntn"},
        {"split__fold": 1},
        {"split__seed": 1},
        {"split__seed": 1, "split__fold": 2, "embedding__name": "lsa"},
    ],
    ids=str,
)
def test_nothing_is_pooled_or_compared_across_an_edit_to_the_data(tmp_path, version, other):
    common = KFOLD | {"version": version, "embedding__name": "random"}
    seeds(tmp_path, 10, 11, 12, text="small", size=12, **common)
    seeds(tmp_path, 70, 71, 72, text="large", size=240, **common | other)
    report = rntn.report(tmp_path)
    assert [row["runs"] for row in report.rows] == [3, 3]
    assert {row["data_version"] for row in report.rows} == {1, 2}
    assert report.comparisons == []
    assert report.summary[0].startswith("No system is best overall")
    assert "*" not in repr(report)


@both_formats
def test_an_edit_that_keeps_the_size_and_the_dev_set_is_seen(tmp_path, version):
    seeds(tmp_path, 10, 11, version=version)
    seeds(tmp_path, 70, 71, text="relabelled", model__name="rntn", version=version)
    assert rntn.report(tmp_path).comparisons == []


@both_formats
def test_another_training_file_or_a_part_of_one_is_no_edit(tmp_path, version):
    seeds(tmp_path, 10, 11, version=version)
    seeds(tmp_path, 30, 31, split__fraction=0.5, version=version)
    seeds(tmp_path, 70, 71, text="b", data__train="/data/b.txt", version=version)
    report = rntn.report(tmp_path)
    assert (len(report.comparisons), report.varied) == (3, ["split.fraction", "data.train"])
    assert report.best[0].label == "split.fraction=1 data.train=b.txt"


@pytest.mark.parametrize("other", [{}, {"model__name": "rntn"}, {"split__fold": 1}], ids=str)
def test_nothing_is_pooled_or_compared_across_an_edit_to_the_engine(tmp_path, other):
    seeds(tmp_path, 10, 11, **KFOLD)
    seeds(tmp_path, 70, 71, code={"engine": "edited"}, **KFOLD | other)
    report = rntn.report(tmp_path)
    assert [(row["runs"], row["source_version"]) for row in report.rows] == [(2, 1), (2, 2)]
    assert (report.comparisons, len(report.best)) == ([], 2)


@both_formats
def test_each_version_of_a_composer_is_compared_with_one_that_was_not_edited(tmp_path, version):
    gated = {"model__name": "gated", "model___target_": "gated.Gated", "version": version}
    seeds(tmp_path, 10, 11, version=version)
    seeds(tmp_path, 40, 41, **gated)
    seeds(tmp_path, 70, 71, code={"model": "edited"}, **gated)
    assert {(row["first"], row["second"]) for row in rntn.report(tmp_path).comparisons} == {
        (f"model=gated source_version={n}", "model=rnn source_version=1") for n in (1, 2)
    }


def test_in_format_1_an_edit_to_a_built_in_composer_may_be_one_to_the_fold(tmp_path):
    seeds(tmp_path, 10, 11, version=1)
    seeds(tmp_path, 40, 41, version=1, code={"engine": "edited"})
    seeds(tmp_path, 70, 71, version=1, code={"engine": "edited"}, model__name="rntn")
    assert rntn.report(tmp_path).comparisons == []


def test_a_key_that_an_older_format_lacks_is_not_named(tmp_path):
    seeds(tmp_path, 10, 11, version=1)
    seeds(tmp_path, 70, 71, task__name="classify", train__patience=3)
    report = rntn.report(tmp_path)
    assert (report.varied, report.comparisons) == (["source_version"], [])
    assert "patience" not in repr(report)
    seeds(tmp_path, 30, 31, task__name="other", train__patience=3)
    assert "source_version=1" in sizes(tmp_path)


def test_each_version_of_a_users_optimiser_is_compared_with_a_built_in_one(tmp_path):
    for at, (name, code) in enumerate([("sgd", "a"), ("mine", "b"), ("mine", "edited")]):
        seeds(tmp_path, 10 + at, 20, optimizer__name=name, code={"optimizer": code})
    seconds = [row["second"] for row in rntn.report(tmp_path).comparisons]
    assert seconds == ["source_version=1 optimizer=sgd"] * 2


@both_formats
def test_a_renamed_file_does_not_split_a_system(tmp_path, version):
    write_run(tmp_path, 50, version=version)
    write_run(tmp_path, 51, version=version, seed=1, data__train="/elsewhere/b.txt")
    assert sizes(tmp_path) == {"model=rnn": 2}


@pytest.mark.parametrize(
    ("paths", "contents", "runs", "comparisons"),
    [("ab", "xx", [2], 0), ("aa", "xy", [1, 1], 0), ("ab", "xy", [1, 1], 1)],
)
def test_vectors_are_known_by_their_content(tmp_path, paths, contents, runs, comparisons):
    for seed, (path, content) in enumerate(zip(paths, contents, strict=True)):
        folder = write_run(tmp_path, seed=seed, embedding__name="file", embedding__path=path)
        edit_json(
            folder / "identity.json", lambda each, c=content: each["embedding"].update(path=c)
        )
    report = rntn.report(tmp_path)
    assert ([row["runs"] for row in report.rows], len(report.comparisons)) == (runs, comparisons)


@both_formats
@pytest.mark.parametrize("unused", ["split__seed", "embedding__seed"])
def test_runs_whose_seed_had_no_effect_count_once(tmp_path, version, unused):
    for seed in range(3):
        write_run(tmp_path, 20, version=version, **{unused: seed})
        write_run(tmp_path, 80, version=version, model__name="rntn", **{unused: seed})
    report = rntn.report(tmp_path)
    assert [row["runs"] for row in report.rows] == [1, 1]
    assert [row["status"] for row in report.failed] == ["repeated"] * 4
    assert "one seed of a random method decides nothing" in report.summary[0]
    assert [row["verdict"] for row in report.comparisons] == ["undecided: one seed"]


def test_the_best_is_picked_on_dev_and_never_across_dev_sets(tmp_path):
    write_run(tmp_path, 90, dev=40, model__dim=1)
    write_run(tmp_path, 10, dev=60, model__dim=2)
    assert [each.name for each in rntn.report(tmp_path).best] == ["model.dim=2"]
    write_run(tmp_path, 99, model__dim=3, split__name="random", split__seed=1)
    report = rntn.report(tmp_path)
    assert [each.settings["model.dim"] for each in report.best] == [3, 2]
    assert len(report.comparisons) == 1
    assert "model.dim=3" not in " ".join(report.summary)


def test_every_table_in_every_format_names_the_settings_that_came_with_a_choice(tmp_path):
    for name, lr in (("rntn", 0.1), ("rnn", 0.2)):
        for dim in (100, 25):
            seeds(tmp_path, 50, 60, model__name=name, optimizer__lr=lr, model__dim=dim)
    report = rntn.report(tmp_path, ensembles=True)
    assert [each.name for each in report.systems] == [
        f"model={name} model.dim={dim}" for name in ("rnn", "rntn") for dim in (25, 100)
    ]
    assert [row["optimizer.lr"] for row in report.rows] == [0.2, 0.2, 0.1, 0.1]
    scores, comparisons, ensembles = report.tables
    for write in (to_terminal, to_markdown, to_latex, to_html):
        assert "optimizer.lr=0.2" in write(scores) and "optimizer.lr=0.1" in write(scores)
        assert "optimizer.lr" in write(comparisons) and "optimizer.lr" in write(ensembles)


def test_an_ablation_is_named_by_what_it_changed(tmp_path):
    base = {"model__dim": 1, "train__a": 1, "train__b": 1, "train__c": 1}
    for change in ({}, *({key: 2} for key in base)):
        write_run(tmp_path, **base | change)
    ablations = {f"model.dim=1 train.{key}=2" for key in "abc"}
    assert set(sizes(tmp_path)) == {"model.dim=1", "model.dim=2"} | ablations
    assert "Unless named: train.a=1 train.b=1 train.c=1" in repr(rntn.report(tmp_path))


def test_a_random_search_gets_short_names_and_a_legend(tmp_path):
    for n in (3, 7, 9):
        write_run(tmp_path, n, optimizer__lr=1 / n, regularise__l2=n / 11, regularise__average=n)
    scores, comparisons = rntn.report(tmp_path).tables
    assert [row["system"] for row in scores.rows] == ["S1", "S2", "S3"]
    assert {row["first"] for row in comparisons.rows} == {"S1", "S2"}
    assert scores.legend["S3"] == (
        "optimizer.lr=0.333333333333 regularise.l2=0.272727272727 regularise.average=3"
    )


def test_many_systems_are_compared_with_the_best_only(tmp_path):
    for n in range(1, 11):
        write_run(tmp_path, n, model__dim=n)
    assert len(rntn.report(tmp_path).comparisons) == 45
    write_run(tmp_path, 11, model__dim=11)
    assert [row["first"] for row in rntn.report(tmp_path).comparisons] == ["model.dim=11"] * 10


@pytest.mark.parametrize(
    ("rights", "ending"),
    [
        ((80, 81, 82), "and its lead over model=rnn is real (+30.0 in test fine root, p <0.001)."),
        ((50, 52, 54), "but its lead over model=rnn may be chance (+1.0 in test fine root, p"),
        ((20, 21, 22), "but model=rnn is significantly better (-30.0 in test fine root"),
    ],
)
def test_the_opening_sentence_names_the_best_and_judges_its_lead(tmp_path, rights, ending):
    seeds(tmp_path, 50, 51, 52)
    seeds(tmp_path, *rights, dev=90, model__name="rntn")
    opening = f"model=rntn is best by dev fine root (90.0 ± 0.0), {ending}"
    assert repr(rntn.report(tmp_path)).startswith(opening)


@both_formats
def test_overlap_and_the_majority_baseline_are_shown(tmp_path, version):
    write_run(tmp_path, version=version, notes={"overlap": {"dev": 0, "test": 17, "dev_test": 2}})
    report = rntn.report(tmp_path)
    assert "17 of the test texts also occur in train" in repr(report)
    assert "of the dev texts" not in repr(report)
    assert report.tables[0].rows[0]["test majority"] == "100.0"
    assert report.runs[0]["overlap_test"] == 17


def test_a_tasks_own_metric_is_ranked_in_its_direction_and_tested_over_runs(tmp_path):
    seeds(tmp_path, 50, 51, model__name="rntn")
    for dim, errors in ((1, (0.0031, 0.0032, 0.0033)), (2, (0.0011, 0.0012, 0.0013))):
        for seed, error in enumerate(errors):
            scores = {"hinge": error, "hinge_count": 9, "loss": 3.0}
            notes = {"dev": scores, "test": scores, "select": "hinge", "lower_is_better": ["hinge"]}
            write_run(tmp_path, seed=seed, model__dim=dim, notes=notes)
    report = rntn.report(tmp_path)
    assert [ranking.metric for ranking in report.rankings] == ["hinge", "fine_root"]
    assert report.best[0].settings["model.dim"] == 2
    assert "is real (-0.002000 in test hinge, p <0.001, over runs alone)" in repr(report)
    assert "0.001200 ± 0.000100" in repr(report) and "Lower is better for hinge" in repr(report)
