"""The studies' own logic, with made-up runs in place of training; and one real study."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import rntn
from rntn.cli.main import main
from rntn.data.sample import sample_treebank
from rntn.errors import InputError, RntnError
from rntn.reports.systems import System
from rntn.reports.trials import Predicted
from rntn.runs.studies.claims import beats, reaches, unbeaten
from rntn.runs.studies.reproduce import publish
from rntn.runs.studies.results import STUDIES, page, read_results
from rntn.runs.studies.store import Store
from rntn.runs.studies.study import Study, with_ensembles
from rntn.storage import shipped

pytestmark = pytest.mark.slow

SAMPLE = sample_treebank()


def made_up(seed, skill):
    rng, splits = np.random.default_rng([seed, int(100 * skill)]), {}
    for name in ("dev", "test"):
        gold = SAMPLE[name].labels
        guesses = np.where(rng.random(len(gold)) < skill, gold, rng.integers(0, 5, len(gold)))
        splits[name] = SAMPLE[name], np.eye(5)[guesses]
    return Predicted.of(splits, {"seed": seed}, status="finished", device="abacus", seconds=2)


def system(skill):
    return System(f"skill {skill}", [made_up(seed, skill) for seed in range(4)])


@pytest.fixture
def jobs(monkeypatch):
    """Replaces training, and collects the overrides of each sweep."""
    asked = []

    def trained(overrides):
        asked.append(overrides)
        skill = 0.9 if overrides.get("model") == "rntn" else 0.5
        runs = [made_up(int(seed), skill) for seed in overrides["seed"].split(",")]
        vars(runs[0])["path"] = Path("runs/teacher")
        if "search" in overrides:  # One draw, which is the defaults.
            unsearched = {key: value for key, value in overrides.items() if "search" not in key}
            runs[0].config.update(Store(Path()).config(unsearched))
        return runs

    monkeypatch.setattr(Store, "trained", lambda store, sweeps: list(map(trained, sweeps)))
    return asked


def test_every_file_in_experiments_is_a_listed_study():
    assert {file.stem for file in shipped("experiments").glob("*.py")} == set(STUDIES)


def test_verdicts_follow_the_runs():
    good, close, poor = system(0.9), system(0.89), system(0.1)
    assert beats(good, [poor], "fine_root").outcome == "held"
    assert beats(good, [poor, close], "fine_root").outcome == "not shown"
    assert beats(poor, [good], "fine_root").outcome == "did not hold"
    assert beats(good, [poor, None], "fine_root").outcome == "not tested"
    assert unbeaten(close, [good, poor], "fine_root").outcome == "held"
    assert unbeaten(poor, [good], "fine_root").outcome == "did not hold"
    assert reaches(good, "RNTN", ["fine_root"]).outcome == "held"
    assert reaches(poor, "RNTN", ["fine_root"]).outcome == "did not hold"
    assert reaches(None, "RNTN", ["fine_root"]).outcome == "not tested"
    spread = System("spread", [made_up(0, 0.1), made_up(1, 0.4)])
    assert reaches(spread, "RNTN", ["fine_root"]).outcome == "not shown"


def test_one_seed_settles_no_claim():
    good, poor = (System("one seed", [made_up(0, skill)]) for skill in (0.9, 0.1))
    for verdict in (
        beats(good, [system(0.1)], "fine_root"),
        beats(poor, [system(0.9)], "fine_root"),
        unbeaten(poor, [good], "fine_root"),
        reaches(good, "RNTN", ["fine_root"]),
    ):
        assert verdict.outcome == "not shown"
        assert "one seed of a random method decides nothing" in verdict.evidence


def test_a_study_of_real_valued_scores_names_every_difference(tmp_path):
    rng, trees = np.random.default_rng(0), SAMPLE["test"]
    gold = rng.normal(size=len(trees.labels)).astype(np.float32)
    trees = trees.with_labels(np.full(len(gold), -1)).with_features(target=gold)

    def regressor(name, noise):
        guesses = rng.normal(gold, noise, (4, len(gold)))[..., None]
        splits = [{"dev": (trees, each), "test": (trees, each)} for each in guesses]
        configs = [{"seed": seed, "optimizer": {"lr": noise}} for seed in range(4)]
        return System(name, list(map(Predicted.of, splits, configs, strict=True)))

    good, poor = regressor("good", 0.2), regressor("poor", 1.0)
    published, metrics = "Child-sum Tree-LSTM (Tai et al. 2015)", ("pearson", "mse")
    for metric in metrics:
        assert beats(good, [poor], metric).outcome == "held"
        assert reaches(good, published, [metric]).outcome == "held"
        assert reaches(poor, published, [metric]).outcome == "did not hold"
    study = Study("sick", Store(tmp_path), {}, quick=False)
    systems = with_ensembles({"good": good}) | {"poor": poor}
    study.table("SICK", systems, figures=metrics, against="good", published=[published])
    [block] = study.blocks
    assert block["rows"][0]["mse"].startswith(f"{np.mean(good.scores('test', 'mse')):.4f}")
    assert block["rows"][2]["change in pearson"].startswith("-0.")
    assert (block["rows"][3]["pearson"], block["rows"][3]["mse"]) == ("0.8676", "0.2532")
    assert block["legend"] == {"good": "optimizer.lr=0.2", "poor": "optimizer.lr=1"}


def test_all_rows_of_all_studies_compose_and_inputs_go_only_where_needed(jobs, tmp_path):
    pytest.importorskip("tokenizers", reason="needs the extra `pretrained`")
    corpus, vectors = tmp_path / "corpus.txt", tmp_path / "vectors.txt"
    corpus.touch()
    vectors.touch()
    overrides = [
        "data=sample",
        "seed=3,4",
        f"embedding.corpus={corpus}",
        "data.unlabelled=null",
        f"embedding.path={vectors}",
    ]
    names = [name for name in STUDIES if name not in ("sick", "features")]
    studies = rntn.reproduce(*names, overrides=overrides, out=tmp_path)

    store = Store(tmp_path)
    for job in jobs:
        kind = store.config(job)["embedding"]["name"]
        assert ("embedding.path" in job) == (kind == "file")
        assert ("embedding.corpus" in job) == (kind not in ("file", "random"))
    assert all(claim["outcome"] != "not tested" for study in studies for claim in study["claims"])
    text = (tmp_path / "results.md").read_text()
    assert "| The tensor helps on sentences, all else being equal. | held |" in text
    assert "| SGNS vectors beat random ones. | did not hold |" in text
    assert "| RNTN, published |  | 80.7 | 45.7 | 87.6 | 85.4 |" in text
    assert "--set embedding.path=vectors.txt`" in text
    assert "Seeds: 3, 4. Hardware: abacus. Time: 8 s." in text
    assert "Not run: `sick`, `features`." in text
    assert tmp_path.name not in text + "".join(f.read_text() for f in tmp_path.glob("results/*"))


def test_the_sick_study_runs_on_pairs(tmp_path):
    [results] = rntn.reproduce("sick", quick=True, out=tmp_path)
    ours, average, published = results["blocks"][0]["rows"]
    assert (ours["system"], ours["runs"], average["system"]) == (
        "Child-sum Tree-LSTM",
        "2",
        "Average",
    )
    assert float(ours["mse"].split()[0]) < 2 and published["pearson"] == "0.8676"


def test_set_changes_what_is_held_fixed_but_not_what_varies(jobs, tmp_path):
    rntn.reproduce("dimension", quick=True, overrides=["model=rntn", "model.dim=7"], out=tmp_path)
    assert [(job["model"], job["model.dim"]) for job in jobs] == [("rntn", "10"), ("rntn", "25")]


def test_a_lacking_input_leaves_out_only_its_rows(jobs, tmp_path, monkeypatch):
    monkeypatch.setattr("nltk.data.path", [])
    corpus = [f"embedding.corpus={__file__}"]
    embeddings, treelstm = rntn.reproduce("embeddings", "treelstm", overrides=corpus, out=tmp_path)
    assert len(embeddings["blocks"][0]["rows"]) == 9
    assert (treelstm["blocks"], len(treelstm["left_out"])) == ([], 1)
    text = (tmp_path / "results.md").read_text()
    assert "pretrained, frozen: it needs a vector file: add --set embedding.path=FILE" in text
    assert "python -m nltk.downloader wordnet" in text


def test_a_failed_run_is_an_error_after_the_rest_is_written(monkeypatch, tmp_path):
    failed = Predicted({}, {"seed": 1}, {"status": "failed", "error": str(tmp_path)})
    monkeypatch.setattr(
        Store, "trained", lambda _, sweeps: [[made_up(0, 0.5), failed]] * len(sweeps)
    )
    with pytest.raises(RntnError, match="runs failed in size, supervision"):
        rntn.reproduce("size", "supervision", out=tmp_path)
    text = (tmp_path / "results.md").read_text()
    assert "- roots only: 1 of 2 runs failed" in text
    assert tmp_path.name not in text


def test_publishing_keeps_the_studies_that_were_not_run_again(jobs, tmp_path):
    for folder in ("experiments", "docs"):
        (tmp_path / folder).mkdir()
    for name in ("size", "supervision"):
        rntn.reproduce(name, out=tmp_path / name)
        text = publish(tmp_path / name, tmp_path).read_text()
    assert 0 < text.index("## Sentence labels") < text.index("## Training-set size")
    rntn.reproduce("size", quick=True, out=tmp_path / "size")
    assert json.loads((tmp_path / "size/results/size.json").read_text())["quick"] is False
    with pytest.raises(InputError, match="not for publishing"):
        publish(tmp_path / "size" / "quick", tmp_path)


def test_the_committed_page_is_that_of_the_committed_results():
    committed = Path(__file__).parents[2] / "docs" / "results.md"
    studies = read_results(shipped("experiments") / "results")
    assert committed.read_text(encoding="utf-8") == page(studies, "../experiments/results")


def test_baselines_are_stored_and_a_damaged_one_is_fitted_again(tmp_path):
    def fitted():
        return Store(tmp_path).fitted({"ngrams": "2"}, {"data": "sample"}, sentences=True).metrics

    first = fitted()
    assert fitted() == first
    [file] = (tmp_path / "linear").rglob("*.safetensors")
    file.write_bytes(file.read_bytes()[:100])
    again = fitted()
    assert again["test"] == first["test"]
    assert again["seconds"] != first["seconds"]


def test_real_studies_share_their_runs(tmp_path, capsys):
    out = tmp_path / "café (1)"
    main(["reproduce", "supervision", "--quick", "--out", str(out)])
    assert "roots only" in capsys.readouterr().out
    weights = {file: file.stat().st_mtime_ns for file in out.rglob("history.jsonl")}
    assert len(weights) == 4
    shutil.rmtree(out / "quick" / "results")
    main(["reproduce", "size", "--quick", "supervision", "--out", str(out)])
    assert len(list(out.rglob("history.jsonl"))) == 6
    assert all(file.stat().st_mtime_ns == time for file, time in weights.items())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["mian"], "no study 'mian'.*main, binary"),
        (["size", "--set", "seed"], "write KEY=VALUE"),
        (["size", "--set", "train.epoch=3"], "no setting 'train.epoch'"),
        (["size", "--set", "out=x"], "--out"),
        (["size", "--set", "optimizer.lr=0.1,0.2"], "optimizer.lr"),
    ],
)
def test_mistakes_get_a_message(arguments, message, tmp_path):
    with pytest.raises(SystemExit, match=message):
        main(["reproduce", *arguments, "--quick", "--out", str(tmp_path)])
