"""The report on a sweep: what varied, how each system scored, and which differences are real."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import cast

from rntn.errors import InputError
from rntn.reports import latex, tables
from rntn.reports.finding import distinct, find_runs
from rntn.reports.grouping import group_runs, heading, value_text
from rntn.reports.ranking import Ranking, rankings
from rntn.reports.scoreboard import Scoreboard
from rntn.reports.systems import SPLITS, System
from rntn.reports.tables import Row, Table
from rntn.reports.trials import Settings, repeat_of
from rntn.runs.folder import Run
from rntn.storage import printable, replacing, write_text


def report(
    folder: Path | str,
    metric: str | None = None,
    ensembles: bool = False,
    columns: Sequence[str] | None = None,
    *,
    figure: str | None = None,
) -> "Report":
    """Read the runs under a folder, group them into systems, and test their differences.

    `pandas.DataFrame(rntn.report("sweep").rows)` has a row for each system.

    Args:
        folder: A sweep, a run, or any folder above some runs.
        metric: What to rank and compare by. By default, the runs' `train.select`.
        ensembles: Whether also to score each system's runs as one model.
        columns: The columns of the table of scores: metrics such as `fine_root` or `dev_mean`,
            settings that varied, `runs`, `interval` and `best`.
        figure: Another name for `metric`.

    >>> tiny = "data=sample", "model=rnn", "model.dim=2", "train.epochs=1"
    >>> _ = rntn.sweep(*tiny, "seed=0,1", "out=sweep")
    >>> [(row["system"], row["runs"]) for row in rntn.report("sweep").rows]
    [('model=rnn', 2)]
    """
    folder = Path(folder)
    runs, left_out = find_runs(folder)
    systems, naming = group_runs(runs)
    for system in systems:
        system.runs, repeated = distinct(system.runs)
        left_out += repeated
    failed = [
        each._asdict() | {"run": each.run.path.relative_to(folder).as_posix()} for each in left_out
    ]
    failed.sort(key=lambda row: row["run"])
    found = list(rankings(systems, metric or figure))
    choices = dict.fromkeys(name for each in found for name in Scoreboard(each, naming).choices)
    if found and (unknown := [name for name in columns or () if name not in choices]):
        raise InputError(f"there is no column {unknown[0]!r}; choose from {', '.join(choices)}")
    return Report(folder, systems, naming, found, failed, ensembles, columns)


@dataclass(frozen=True, repr=False)
class Report:
    folder: Path
    systems: list[System]
    varied: list[str]
    """The settings that tell the systems apart."""
    rankings: list[Ranking]
    """One for each kind of task."""
    failed: list[Row]
    """The runs that failed, are unfinished or are left out for another reason."""
    ensembles: bool = False
    columns: Sequence[str] | None = None

    @cached_property
    def best(self) -> list[System]:
        """The best system on dev: one for each dev set and version of the data and the code."""
        return list(dict.fromkeys(rivals[0] for each in self.rankings for rivals in each.rivals))

    @cached_property
    def summary(self) -> list[str]:
        """Sentences that name the best system, and say whether its lead is real."""
        groups = [(each, rivals) for each in self.rankings for rivals in each.rivals]
        if len(groups) < 2:
            return [each.verdict(rivals) for each, rivals in groups] or ["No run has finished."]
        opening = (
            "No system is best overall, since they differ in their task, their dev set, or the "
            "version of the data or the code."
        )
        return [opening] + [
            f"Of {len(rivals)} systems that are alike in all these, {ranking.verdict(rivals)}"
            for ranking, rivals in groups
            if len(rivals) > 1
        ]

    @cached_property
    def rows(self) -> list[Row]:
        """For each system: its settings, and the mean, spread and 95% interval of each metric."""
        rows = []
        for system in self.systems:
            row = {"system": system.name, **_columns(system.settings), "runs": len(system.runs)}
            for split in SPLITS:
                for metric in (*system.metrics, "mean", "majority"):
                    if summary := system.summary(split, metric):
                        names = (
                            f"{split}_{metric}_{s}" for s in ("mean", "sd", "ci_low", "ci_high")
                        )
                        row |= dict(zip(names, summary, strict=True))
            rows.append(row | {"best": system in self.best, "label": system.label})
        return rows

    @cached_property
    def runs(self) -> list[Row]:
        """For each finished run: its system, seeds, fold, metrics, overlap and folder."""
        return [
            {"system": system.name, **_columns(system.settings), **dict(repeat_of(run))}
            | {key: run.metrics.get(key) for key in ("best_epoch", "seconds")}
            | {
                f"{part}_{name}": value
                for part in (*SPLITS, "overlap")
                for name, value in (run.metrics.get(part) or {}).items()
                if not name.endswith("_count")
            }
            | {"folder": str(cast(Run, run).path)}
            for system in self.systems
            for run in system.runs
        ]

    @property
    def comparisons(self) -> list[Row]:
        """For each pair of systems: the difference, each test's corrected p-value, the verdict."""
        return [
            each._asdict()
            | {name: getattr(each, name) for name in ("p", "significant", "verdict")}
            | {"split": ranking.split, "metric": ranking.metric}
            for ranking in self.rankings
            for each in ranking.comparisons
        ]

    @cached_property
    def tables(self) -> list[Table]:
        boards = [Scoreboard(ranking, self.varied, self.columns) for ranking in self.rankings]
        found = [board.scores() for board in boards] + [board.comparisons() for board in boards]
        found += [board.ensembles() for board in boards if self.ensembles]
        return [t for t in [*found, Table("Failed and left-out runs", self.failed)] if t.rows]

    def __repr__(self) -> str:
        summary = "".join(f"{printable(sentence)}\n" for sentence in self.summary)
        return "\n".join([summary, *map(tables.to_terminal, self.tables)])

    def write(self, folder: Path | str | None = None, label: str | None = None) -> Path:
        """Write the tables and the plots, by default to `report` in the sweep.

        `label` is the LaTeX label of the first table. The others add a number to it.
        """
        from rntn.reports import charts, page, plots  # Matplotlib takes a second to import.

        folder, name = Path(folder or self.folder / "report"), self.folder.resolve().name
        label = re.sub(r"[^A-Za-z0-9:._-]+", "-", label or f"tab:{name}")
        labels = [label, *(f"{label}-{at}" for at in range(2, len(self.tables) + 1))]
        drawn = {
            "curves": charts.learning_curves(self.rankings),
            "effects": charts.effects(self.rankings, self.varied),
        }
        summary = [f"{tables.markdown_text(sentence)}\n" for sentence in self.summary]
        scores = len(self.rankings)
        body: list[Table | charts.Charts] = [
            *self.tables[:scores],
            *drawn.values(),
            *self.tables[scores:],
        ]
        files = {
            "report.md": "\n".join([*summary, *map(tables.to_markdown, self.tables)]),
            "report.tex": "\n".join(map(latex.to_latex, self.tables, labels, strict=True)),
            "report.html": page.page(name, self.summary, self._counts(), body),
            "report.csv": tables.to_csv(self.rows),
            "runs.csv": tables.to_csv(self.runs),
            "comparisons.csv": tables.to_csv(self.comparisons),
        } | {f"{stem}.csv": tables.to_csv(each.rows) for stem, each in drawn.items()}
        for file, text in files.items():
            write_text(folder / file, text)
        for stem, each in drawn.items():
            if each.plots:
                with replacing(folder / f"{stem}.pdf") as scratch:
                    plots.write_pdf(each.plots, scratch)
            else:  # That of an earlier report would pass for this one's.
                (folder / f"{stem}.pdf").unlink(missing_ok=True)
        return folder

    def _counts(self) -> str:
        varied = ", ".join(map(heading, self.varied)) or "nothing but seeds or folds"
        return (
            f"Systems: {len(self.systems)}. Finished runs: {len(self.runs)}. "
            f"Failed or left out: {len(self.failed)}. What varied: {varied}."
        )


def _columns(settings: Settings) -> Row:
    return {heading(k): value_text(v) if isinstance(v, tuple) else v for k, v in settings.items()}
