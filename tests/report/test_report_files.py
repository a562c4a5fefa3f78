"""The page, the plots and the LaTeX."""

import csv
import io
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from made_up import write_run
from support import command

import rntn
from rntn.cli.main import main
from rntn.reports import charts, plots
from rntn.reports.latex import to_latex
from rntn.reports.tables import Table, to_csv, to_html, to_markdown, to_terminal

HOSTILE = '=a|b_ <script>$x$ \\input{y} 5%\n\x1b[2J ~^&#}{ -- "q" `é ß ą 好 😀 ]'


def test_users_text_stays_text_in_every_format():
    table = Table(HOSTILE, [{"name": HOSTILE, HOSTILE: "1.0 ± 0.1"}], HOSTILE, {HOSTILE: HOSTILE})
    for write in (to_terminal, to_markdown, to_latex, to_html):
        assert "\x1b" not in write(table)
    assert r"| =a\|b\_ \<script\>\$x\$ \\input{y} 5% " in to_markdown(table)
    assert r"\$x\$ \textbackslash{}input\{y\} 5\%" in to_latex(table)
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(to_html(table))
    assert "td" in tags
    assert "script" not in tags
    [row] = csv.DictReader(io.StringIO(to_csv([{"name": HOSTILE, "change": -1.5}])))
    assert row["name"].startswith("'=a")
    assert row["change"] == "-1.5"


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    """A higher rate helps one model and hurts the other, whose loss is a hundred times larger."""
    folder = tmp_path_factory.mktemp("grid")
    for name, loss, rights in (("rnn", 1, (40, 60)), ("rntn", 100, (70, 50))):
        for lr, right in zip((0.01, 0.1), rights, strict=True):
            for seed in range(2):
                settings = {"model__name": name, "optimizer__lr": lr, "train__loss": loss}
                write_run(folder, right + seed, seed=seed, **settings)
    return folder


def test_a_settings_effect_is_drawn_for_each_value_of_the_others(grid):
    report = rntn.report(grid)
    _, rates = charts.effects(report.rankings, report.varied).plots
    assert rates.lines == {
        "model=rnn": {0.01: [40, 41], 0.1: [60, 61]},
        "model=rntn": {0.01: [70, 71], 0.1: [50, 51]},
    }


def test_losses_of_different_sizes_have_their_own_axes(grid):
    _, *losses = charts.learning_curves(rntn.report(grid).rankings).plots
    assert [{name.split()[0] for name in plot.lines} for plot in losses] == [
        {"model=rnn"},
        {"model=rntn"},
    ]


def test_lines_differ_by_more_than_colour():
    lines = {str(n): {1: [n], 2: [n]} for n in range(plots.MAX_LINES)}
    with plots._drawn(plots.Plot("curves", lines, "x", "y")) as figure:
        looks = {(line.get_marker(), line.get_linestyle()) for line in figure.axes[0].lines}
    assert len(looks) == len(lines)


@pytest.mark.slow
def test_a_reader_that_has_gone_does_not_cost_the_files(grid, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    options = ["--columns", "optimizer.lr,dev_fine_all,fine_root", "--label", "tab:rates"]
    done = command("report", grid, "--out", tmp_path, *options, stdout=writer)
    os.close(writer)
    assert "Traceback" not in done.stderr
    assert (tmp_path / "report.md").read_text().startswith("model=rntn optimizer.lr=0.01 is best")
    for stem in ("curves", "effects"):
        assert (tmp_path / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
    with (tmp_path / "effects.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["others"] == "model=rntn"]
    assert [(row["value"], row["mean"]) for row in rows] == [("0.01", "70.5"), ("0.1", "50.5")]
    scores = (tmp_path / "report.tex").read_text().split(r"\end{table}")[0]
    assert r"\begin{tabular}{lrrr}" in scores and r"\label{tab:rates}" in scores
    assert re.findall(r"boldmath ([\d.]+)", scores) == ["70.5", "70.5"]


def test_an_unknown_column_gets_the_choices(grid):
    with pytest.raises(SystemExit, match="no column 'f1'; choose from fine_all"):
        main(["report", str(grid), "--columns", "runs,f1"])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
@pytest.mark.slow
def test_the_latex_compiles_with_hostile_names(packages, tmp_path):
    sweep = tmp_path / "50% {é}"
    for number in range(25):
        write_run(sweep, 1 + number, model__name=HOSTILE, model__dim=number)
    write_run(sweep, seed=1, notes={"status": "failed", "error": HOSTILE})
    names = [{"name": f"[{c}*", c: "-1.0"} for c in HOSTILE[::4]]
    tables = [*rntn.report(sweep).tables, Table(HOSTILE, names, bold=[(0, "=")])]
    body = "".join(to_latex(table, f"tab:{at}") for at, table in enumerate(tables))
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}"
    (tmp_path / "paper.tex").write_text(preamble + body + r"\end{document}", "ascii")
    arguments = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Float too large" not in done.stdout
    assert "graphicx" not in packages or "Overfull" not in done.stdout
