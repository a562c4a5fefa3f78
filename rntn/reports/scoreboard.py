"""A ranking's tables: scores, comparisons and ensembles. Each says what its systems differ in."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from rntn.errors import InputError
from rntn.reports import cells
from rntn.reports.grouping import differing, heading, legend, value_text
from rntn.reports.ranking import Ranking, metrics_of
from rntn.reports.systems import SPLITS, System
from rntn.reports.tables import Table
from rntn.tasks.accuracy import FIGURES

log = logging.getLogger(__name__)

_TESTS = {
    "mcnemar": ("McNemar", "McNemar's test is over sentences."),
    "bootstrap": ("bootstrap", "The bootstrap is over sentences."),
    "wilcoxon": ("Wilcoxon", "Wilcoxon's test needs six pairs, so it is only for information."),
    "welch": ("Welch", "Welch's test is over seeds."),
    "corrected_t": ("folds", "The t-test over shared folds allows for their overlap in training."),
}


@dataclass(frozen=True)
class Scoreboard:
    ranking: Ranking
    naming: Sequence[str]
    columns: Sequence[str] | None = None
    """Any of `choices`. By default, all that a first look needs."""

    @property
    def choices(self) -> list[str]:
        systems = self.ranking.systems
        metrics = [*metrics_of(systems), "mean", "majority"]
        settings = dict.fromkeys(heading(key) for system in systems for key in system.settings)
        by_split = [f"{split}_{metric}" for split in SPLITS for metric in metrics]
        return [*metrics, "runs", "interval", "best", *settings, *by_split]

    def scores(self) -> Table:
        ranking, systems = self.ranking, self.ranking.systems
        usual = ["runs", f"dev_{ranking.ranked_by}", *self._metrics(), "interval", "best"]
        rows, bold = [{"system": system.label} for system in systems], []
        for column in self.columns or usual:
            name, texts, best = self._column(column, systems)
            if any(texts):
                rows = [row | {name: text} for row, text in zip(rows, texts, strict=True)]
                bold += [(systems.index(system), name) for system in best]
        name = "Accuracy" if ranking.metric in FIGURES else "Scores"
        return Table(name, rows, self._scores_note(rows[0]), legend(systems, self.naming), bold)

    def comparisons(self) -> Table:
        ranking, found = self.ranking, self.ranking.comparisons
        labels = {system.name: system.label for system in ranking.systems}
        made = {t: _TESTS[t] for t in _TESTS if any(getattr(c, t) is not None for c in found)}
        places = max(cells.decimals(ranking.metric, ranking.systems), 2)
        rows = [
            {"first": labels[each.first], "second": labels[each.second]}
            | {"difference": f"{each.difference:+.{places}f}"}
            | {f"{name} p": cells.p_text(getattr(each, test)) for test, (name, _) in made.items()}
            | {"verdict": each.verdict}
            for each in found
        ]
        notes = [
            *(note for _, note in made.values()),
            "Significant: the p-values over sentences and over seeds or folds are all under 0.05, "
            "with Holm's correction.",
        ]
        if any(each.runs_alone for each in found):
            notes.append(
                "This metric cannot be computed from the stored predictions, so it is tested over "
                "runs alone, which says nothing of other examples."
            )
        if any(each.one_seed for each in found):
            notes.append("One seed of a random method decides nothing: add seed=0,1,2.")
        name = f"Comparisons on {ranking.split} {cells.title(ranking.metric)}"
        return Table(name, rows, " ".join([*notes, self._differences()]))

    def ensembles(self) -> Table:
        rows = []
        for system in self.ranking.systems:
            try:
                ensemble = system.ensemble()
            except InputError as error:
                log.warning("%s has no ensemble: %s", system.name, error)
                continue
            if ensemble:
                columns = (self._column(metric, [ensemble]) for metric in self._metrics())
                scores = {name: text for name, [text], _ in columns if text}
                if scores:
                    rows.append({"system": system.label, "members": str(len(system.runs))} | scores)
        note = "Each system's runs as one: the mean of their predictions."
        return Table("Ensembles", rows, f"{note} {self._differences()}".strip())

    def _metrics(self) -> list[str]:
        chosen = self.ranking.metric
        names = [name for name in metrics_of(self.ranking.systems) if name != "loss"]
        return list(dict.fromkeys([*names, chosen, "majority"]))

    def _column(
        self, column: str, systems: Sequence[System]
    ) -> tuple[str, list[str], list[System]]:
        """A heading, a cell for each system, and the systems whose cells are the best."""
        ranking = self.ranking
        if column == "runs":
            return column, [str(len(system.runs)) for system in systems], []
        if column == "best":
            best = {first for first, *others in ranking.rivals if others}
            return "best on dev", ["*" * (system in best) for system in systems], []
        if column == "interval":
            places = cells.decimals(ranking.metric, systems)
            summaries = (system.summary(ranking.split, ranking.metric) for system in systems)
            texts = [cells.interval_text(summary, places) for summary in summaries]
            return f"95% CI, {cells.title(ranking.metric)}", texts, []
        values = [{heading(k): value_text(v) for k, v in each.settings.items()} for each in systems]
        if any(column in each for each in values):
            return column, [each.get(column, "") for each in values], []
        split, _, metric = column.partition("_")
        if split not in SPLITS or column in metrics_of(systems):
            split, metric = ranking.split, column
        places = cells.decimals(metric, ranking.systems)
        summaries = (system.summary(split, metric) for system in systems)
        if metric == "majority":  # It is a fact about the data, with no spread and no winner.
            texts = [f"{each.mean:.1f}" if each else "" for each in summaries]
            return f"{split} majority", texts, []
        texts = [cells.score_text(summary, places) for summary in summaries]
        winners = [each for each in self._winners(split, metric) if each in systems]
        return f"{split} {cells.title(metric)}", texts, winners

    def _winners(self, split: str, metric: str) -> list[System]:
        winners = []
        for rivals in self.ranking.rivals:
            merits = {s: Ranking.merit(s, split, metric) for s in rivals if s.scores(split, metric)}
            if len(merits) > 1 and len({frozenset(s.hashes(split)) for s in merits}) == 1:
                highest = max(merits.values())
                winners += [system for system, merit in merits.items() if merit == highest]
        return winners

    def _scores_note(self, row: dict[str, str]) -> str:
        systems, shown = self.ranking.systems, " | ".join(row)
        notes = ["Mean ± standard deviation over seeds."]
        if any(len(set(system.hashes("train"))) > 1 for system in systems):
            notes = ["Mean ± standard deviation over folds, with each fold's seeds averaged first."]
        if cells.is_percentage(self.ranking.metric, systems):
            notes.append("Accuracies and F1 are in percent.")
        if "dev mean" in row:
            notes.append(mean_definition(systems))
        if "majority" in shown:
            notes.append("Majority is the accuracy of always giving the commonest class.")
        if "95% CI" in shown:
            notes.append(f"The interval is for the mean on {self.ranking.split}.")
        lower = [
            cells.title(metric)
            for metric in metrics_of(systems)
            if cells.title(metric) in shown and any(each.sign(metric) < 0 for each in systems)
        ]
        notes += [f"Lower is better for {', '.join(lower)}."] * bool(lower)
        return " ".join([*notes, *overlaps(systems)])

    def _differences(self) -> str:
        keys = differing([system.settings for system in self.ranking.systems], missing_counts=False)
        shown = {key for key in keys if not key.endswith("._target_")}
        names = [heading(key) for key in dict.fromkeys([*self.naming, *keys]) if key in shown]
        return f"The systems differ in {', '.join(names)}." if names else ""


def mean_definition(systems: Sequence[System]) -> str:
    names = [cells.title(name) for name in metrics_of(systems) if name in FIGURES]
    parts = f"the dev accuracies ({', '.join(names)})" if names else "the task's dev metrics"
    return f"Dev mean is the mean of {parts}."


def overlaps(systems: Sequence[System]) -> list[str]:
    """A sentence for each pair of splits that share texts, which inflates the scores."""
    sentences = []
    for key, (split, other) in {
        "dev": ("dev", "train"),
        "test": ("test", "train"),
        "dev_test": ("test", "dev"),
        "dev_init": ("dev", "what train.init was trained on"),
        "test_init": ("test", "what train.init was trained on"),
        "dev_teacher": ("dev", "what data.teacher was trained on"),
        "test_teacher": ("test", "what data.teacher was trained on"),
    }.items():
        counts = {(r.metrics.get("overlap") or {}).get(key, 0) for s in systems for r in s.runs}
        if any(counts):
            count = "up to " * (len(counts) > 1) + str(max(counts))
            sentences.append(f"Overlap: {count} of the {split} texts also occur in {other}.")
    return sentences
