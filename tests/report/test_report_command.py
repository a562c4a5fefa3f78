import csv
import json
import re
import shutil

import numpy as np
import pytest

import rntn
from rntn.cli.main import main

pytestmark = pytest.mark.slow

TINY = ["data=sample", "model=rnn", "model.dim=4", "train.epochs=2"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "sweep"
    rntn.sweep(*TINY, "optimizer.lr=0.0001,0.05", "seed=0,1,2", f"out={folder}")
    return folder


@pytest.fixture
def sweep(original, tmp_path):
    return shutil.copytree(original, tmp_path / "my <sweep>")


def folders(sweep):
    return sorted(file.parent for file in sweep.rglob("metrics.json"))


def test_the_command_writes_every_format(sweep, capsys):
    main(["report", str(sweep), "--ensembles", "--figure", "fine_all"])
    printed = capsys.readouterr().out
    with (sweep / "report" / "report.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["optimizer.lr"] for row in rows] == ["0.0001", "0.05"]

    runs = [rntn.Run(folder) for folder in folders(sweep)]
    scores = [r.metrics["test"]["fine_all"] for r in runs if r.config["optimizer"]["lr"] == 0.05]
    assert float(rows[1]["test_fine_all_mean"]) == pytest.approx(np.mean(scores))
    cell = f"{np.mean(scores):.1f} ± {np.std(scores, ddof=1):.1f}"
    html, markdown, latex = (
        (sweep / "report" / f"report.{e}").read_text() for e in ("html", "md", "tex")
    )
    assert all(cell in text and "Ensembles" in text for text in (printed, html, markdown))
    assert cell.replace("±", r"$\pm$") in latex
    assert [source[:5] for source in re.findall(r'src="([^"]*)', html)] == ["data:"] * 3
    assert "<sweep>" not in html


def test_an_ensemble_of_predictions_is_that_of_the_models(sweep):
    system = rntn.report(sweep).systems[1]
    trees, probabilities = system.ensemble().runs[0].predictions("test")
    models = rntn.Ensemble([rntn.Model.load(run.path) for run in system.runs])
    np.testing.assert_allclose(models.probabilities(trees), probabilities, atol=2e-3)


def test_bad_runs_are_listed_and_the_others_reported(sweep):
    failed, running, cut, bare, copied, _ = folders(sweep)
    (failed / "metrics.json").write_text(json.dumps({"status": "failed", "error": "loss is NaN"}))
    (running / "metrics.json").write_text(json.dumps({"status": "running"}))
    (cut / "metrics.json").write_text('{"status": "fini')
    (bare / "config.yaml").unlink()
    shutil.copytree(copied, sweep / "copy")
    report = rntn.report(sweep)
    statuses = sorted(row["status"] for row in report.failed)
    assert statuses == ["damaged", "damaged", "failed", "repeated", "unfinished"]
    assert len(report.runs) == 2
    assert "loss is NaN" in (report.write() / "report.html").read_text()


def test_a_sweep_in_which_everything_failed_still_says_why(sweep):
    for folder in folders(sweep):
        (folder / "metrics.json").write_text(json.dumps({"status": "failed", "error": "no memory"}))
    report = rntn.report(sweep)
    assert report.rows == []
    assert (report.write() / "report.md").read_text().count("no memory") == 6


def test_lost_predictions_and_histories_cost_only_the_tests_and_curves(sweep):
    for folder in folders(sweep):
        shutil.rmtree(folder / "predictions")
        (folder / "history.jsonl").write_text("{")
    report = rntn.report(sweep)
    assert (len(report.rows), report.comparisons) == (2, [])
    assert "Accuracy" in (report.write() / "report.html").read_text()


def test_a_single_run_has_no_spread(sweep):
    report = rntn.report(folders(sweep)[0])
    [row] = report.rows
    assert (row["runs"], row["test_fine_root_sd"]) == (1, None)
    assert "Dev mean is the mean of the dev accuracies (fine all, fine root," in repr(report)
    assert "Learning curves" in (report.write() / "report.html").read_text()


def test_mistakes_get_a_message(sweep, tmp_path):
    (tmp_path / "empty").mkdir()
    for arguments, message in [
        ([tmp_path / "absent"], "no such folder"),
        ([tmp_path / "empty"], "no runs"),
        ([sweep, "--metric", "f1"], "choose from fine_all"),
    ]:
        with pytest.raises(SystemExit, match=message):
            main(["report", *map(str, arguments)])
