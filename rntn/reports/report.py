"""The report on a sweep: what varied, how each system scored, and which differences are real."""

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.reports import cells, tables
from rntn.reports.grouping import find_runs, group_runs, heading, value_text
from rntn.reports.systems import System, compare, flattened, repeat_of
from rntn.reports.tables import Row, Table
from rntn.storage import write_text
from rntn.tasks.accuracy import FIGURES

log = logging.getLogger(__name__)

SPLITS = ("dev", "test")
MAX_ALL_PAIRS = 10
"""With more systems than this, only the best is compared with each of the others."""

_HELD_OUT = ("data.name", "data.train", "data.dev", "data.shape", "split.name", "split.k")


def report(folder: Path | str, figure: str | None = None, ensembles: bool = False) -> "Report":
    """Read the runs under `folder`. `figure` overrides `train.select` as the measure of them.

    `pandas.DataFrame(rntn.report("sweep").rows)` has a row for each system.
    """
    runs, left_out = find_runs(Path(folder))
    systems, naming = group_runs(runs)
    figures = [f for f in FIGURES if any(system.scores("dev", f) for system in systems)]
    if figure is not None:
        if figure not in (figures or FIGURES):
            raise InputError(
                f"these runs have no figure {figure!r}; choose from {', '.join(figures)}"
            )
        return Report(Path(folder), systems, naming, figure, figure, left_out, ensembles)

    def commonest(*candidates: Any) -> str:
        """The first of those that the most systems have."""
        return max(candidates, key=lambda f: sum(bool(s.scores("dev", f)) for s in systems))

    picked = dict.fromkeys(flattened(run.config).get("train.select") for run in runs)
    figure = commonest(*(f for f in picked if f in FIGURES), "fine_root", "binary_root", *FIGURES)
    return Report(
        Path(folder), systems, naming, commonest(*picked, figure), figure, left_out, ensembles
    )


@dataclass(frozen=True, repr=False)
class Report:
    folder: Path
    systems: list[System]
    varied: list[str]
    """The settings that tell the systems apart."""
    ranked_by: str
    """The dev figure that picks the best: one of `FIGURES`, or their `mean`."""
    figure: str
    """The figure on which systems are compared."""
    failed: list[Row]
    """The runs that failed, are unfinished or are left out for another reason."""
    ensembles: bool = False

    @cached_property
    def best(self) -> list[System]:
        """The system with the highest mean on dev; one for each data set, if there are several."""
        return [rivals[0] for rivals in self._ranked]

    @cached_property
    def rows(self) -> list[Row]:
        """For each system: its settings, and the mean, spread and 95% interval of each figure."""
        rows = []
        for system in self.systems:
            row = {"system": system.name, **_columns(system.settings), "runs": len(system.runs)}
            for split in SPLITS:
                for figure in (*FIGURES, "mean"):
                    if summary := system.summary(split, figure):
                        names = (
                            f"{split}_{figure}_{s}" for s in ("mean", "sd", "ci_low", "ci_high")
                        )
                        row |= dict(zip(names, summary, strict=True))
            rows.append(row | {"best": system in self.best})
        return rows

    @cached_property
    def runs(self) -> list[Row]:
        """For each finished run: its system, seeds, fold and figures."""
        return [
            {"system": system.name, **_columns(system.settings), **dict(repeat_of(run))}
            | {key: run.metrics.get(key) for key in ("best_epoch", "seconds")}
            | {
                f"{split}_{figure}": value
                for split in SPLITS
                for figure, value in (run.metrics.get(split) or {}).items()
                if figure in FIGURES
            }
            for system in self.systems
            for run in system.runs
        ]

    @property
    def comparisons(self) -> list[Row]:
        """For each pair of systems: the difference, and the corrected p-value of each test."""
        return [each._asdict() | {"significant": each.significant} for each in self._compared]

    @cached_property
    def split(self) -> str:
        """Where systems are compared: on test, unless some have no test set."""
        ranked = [system for rivals in self._ranked for system in rivals]
        return "test" if ranked and all(s.scores("test", self.figure) for s in ranked) else "dev"

    @cached_property
    def tables(self) -> list[Table]:
        failed = Table("Failed and left-out runs", self.failed)
        compared = cells.comparison_table(self._compared, self.split, self.figure)
        found = [self._scores(), compared, *([self._ensembles()] if self.ensembles else []), failed]
        return [table for table in found if table.rows]

    def __repr__(self) -> str:
        return "\n".join(map(tables.to_terminal, self.tables))

    def write(self, folder: Path | str | None = None) -> Path:
        """Write Markdown, LaTeX, HTML and CSV files; by default to `report` in the sweep."""
        from rntn.reports.page import page

        folder = Path(folder or self.folder / "report")
        files = {
            "report.md": "\n".join(map(tables.to_markdown, self.tables)),
            "report.tex": "\n".join(map(tables.to_latex, self.tables)),
            "report.html": page(self),
            "report.csv": tables.to_csv(self.rows),
            "runs.csv": tables.to_csv(self.runs),
            "comparisons.csv": tables.to_csv(self.comparisons),
        }
        for name, text in files.items():
            write_text(folder / name, text)
        return folder

    @cached_property
    def _ranked(self) -> list[list[System]]:
        """The systems of each data set, best on dev first."""
        rivals = defaultdict(list)
        for system in self.systems:
            if summary := system.summary("dev", self.ranked_by):
                config = flattened(system.runs[0].config)
                rivals[tuple(map(config.get, _HELD_OUT))].append((summary.mean, system))
        return [[s for _, s in sorted(each, key=lambda x: -x[0])] for each in rivals.values()]

    @cached_property
    def _compared(self) -> list[Any]:
        ranked = [system for rivals in self._ranked for system in rivals]
        pairs = [(rivals[0], other) for rivals in self._ranked for other in rivals[1:]]
        if len(ranked) <= MAX_ALL_PAIRS:
            pairs = list(combinations(ranked, 2))
        readable = {system: self._readable(system) for pair in pairs for system in pair}
        return compare([p for p in pairs if all(map(readable.get, p))], self.split, self.figure)

    def _readable(self, system: System) -> bool:
        try:
            return bool(system.answers(self.split, self.figure))
        except InputError as error:
            log.warning("%s is left out of the comparisons: %s", system.name, error)
            return False

    def _named(self, system: System) -> dict[str, str]:
        named = {heading(key): value_text(system.settings[key]) for key in self.varied}
        # Where each system changes one of many settings, names are narrower than columns.
        narrower = max(len(each.name) for each in self.systems) < len("".join(named))
        return named if named and not narrower else {"system": system.name}

    def _figures(self, system: System) -> dict[str, str]:
        return {
            f"{self.split} {cells.title(figure)}": cells.score_text(system, self.split, figure)
            for figure in FIGURES
            if any(other.scores(self.split, figure) for other in self.systems)
        }

    def _scores(self) -> Table:
        name, ranking = cells.title(self.figure), cells.title(self.ranked_by)
        rows = [
            self._named(system)
            | {"runs": str(len(system.runs))}
            | {f"dev {ranking}": cells.score_text(system, "dev", self.ranked_by)}
            | self._figures(system)
            | {f"95% CI, {name}": cells.interval_text(system, self.split, self.figure)}
            | {"best on dev": "*" * (system in self.best)}
            for system in self.systems
        ]
        return Table(
            "Accuracy",
            rows,
            "Percent, mean ± standard deviation over seeds and folds. The interval is Student's, "
            f"for the mean on {self.split}. Best on dev {ranking}: "
            f"{'; '.join(system.name for system in self.best)}.",
        )

    def _ensembles(self) -> Table:
        rows = [
            self._named(system) | {"members": str(len(system.runs))} | self._figures(ensemble)
            for system in self.systems
            if (ensemble := system.ensemble())
        ]
        return Table(
            "Ensembles", rows, "Each system's runs as one: the mean of their probabilities."
        )


def _columns(settings: dict[str, Any]) -> Row:
    return {heading(k): value_text(v) if isinstance(v, tuple) else v for k, v in settings.items()}
