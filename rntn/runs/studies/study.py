"""What a study's `run(study)` is given: ways to get systems, and to say what they showed."""

import logging
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

from rntn.reports.cells import decimals, evidence_text, score_text, title
from rntn.reports.comparisons import compare
from rntn.reports.finding import distinct
from rntn.reports.grouping import differing, override, value_text
from rntn.reports.ranking import main_metric, metrics_of
from rntn.reports.scoreboard import overlaps
from rntn.reports.systems import System
from rntn.reports.tables import Table
from rntn.reports.trials import flattened, settings_of
from rntn.runs.folder import Run
from rntn.runs.studies.claims import Verdict
from rntn.runs.studies.published import PUBLISHED
from rntn.runs.studies.store import (
    INPUTS,
    LackingError,
    Overrides,
    Store,
    listed,
    parsed,
    quoted_path,
)
from rntn.tasks.accuracy import FIGURES
from rntn.text.nltk_data import MissingDataError

log = logging.getLogger(__name__)

Systems = dict[str, System]

_QUICK = parsed(
    "data=sample seed=0,1 train.epochs=2 "
    "embedding.corpus=null embedding.dim=8 embedding.epochs=1 embedding.min_count=1"
)


@dataclass
class Study:
    name: str
    store: Store
    user: Overrides
    """From `--set`."""
    quick: bool
    blocks: list[dict[str, Any]] = field(default_factory=list)
    claims: list[dict[str, Any]] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    failed: bool = False

    def train(
        self, rows: Mapping[str, str], common: str | Overrides = "", seeds: int = 3
    ) -> Systems:
        """A system for each row of overrides, less those that lack an input or fail.

        A row's own overrides win over `--set`, which wins over quick mode and over `common`.
        """
        shared = {"seed": ",".join(map(str, range(seeds)))} | self._shared(common)
        sweeps = self._each(rows, lambda row: self.store.needed(shared | row))
        systems = {}
        for name, runs in zip(sweeps, self.store.trained(list(sweeps.values())), strict=True):
            finished = [run for run in runs if run.metrics["status"] == "finished"]
            if len(finished) < len(runs):
                self.failed = True
                self._leave_out(f"{name}: {len(runs) - len(finished)} of {len(runs)} runs failed")
            if finished:
                settings = {key: _public(value) for key, value in sweeps[name].items()}
                systems[name] = System(name, distinct(finished)[0], settings)
        return systems

    def folder_of(self, row: str) -> str | None:
        """The folder of a row's first run, as a value for a setting such as `data.teacher`."""
        system = self.train({row: row}).get(row)
        return quoted_path(cast(Run, system.runs[0]).path) if system else None

    def search(self, rows: Mapping[str, str], space: str) -> dict[str, dict[str, dict[str, float]]]:
        """Give every row the same draws of `search=space`, with a seed that `train` does not use.

        For each row, the result maps the overrides of each draw that finished to its dev metrics.
        """
        own = {"search": space, "seed": "100"} | ({"search.samples": "1"} if self.quick else {})
        shared = self._shared("") | own
        sweeps = self._each(rows, lambda row: self.store.needed(shared | row))
        keys = list(flattened(self.store.config(own)["search"]["space"]))
        return {
            name: {
                " ".join([rows[name], *(override(k, flattened(run.config)[k]) for k in keys)]): dev
                for run in runs
                if (dev := run.metrics.get("dev"))
            }
            for name, runs in zip(sweeps, self.store.trained(list(sweeps.values())), strict=True)
        }

    def fit(self, rows: Mapping[str, str], common: str = "", sentences: bool = False) -> Systems:
        """As `train`, for linear baselines. Rows set fields of `Baseline`; `common` the data."""
        runs = self._each(rows, lambda row: self.store.fitted(row, self._shared(common), sentences))
        return {name: System(name, [run], run.metrics["chosen"]) for name, run in runs.items()}

    def few[T](self, rows: Mapping[str, T], *names: str) -> dict[str, T]:
        """In quick mode only the named rows, since each new shape costs a compilation."""
        return {name: rows[name] for name in (names if self.quick else rows)}

    def borrowed(self, lender: str, borrower: str) -> str:
        """The overrides that give `borrower` the size and the training settings of `lender`."""
        theirs, own = (
            flattened(self.store.config(self._shared("") | parsed(each)))
            for each in (lender, borrower)
        )
        shared = ("model.dim", "optimizer.", "regularise.", "train.")
        keys = [
            key for key in own if key.startswith(shared) and theirs.get(key, own[key]) != own[key]
        ]
        return " ".join([borrower, *(override(key, theirs[key]) for key in keys)])

    def table(
        self,
        name: str,
        systems: Systems,
        note: str = "",
        figures: Sequence[str] | None = None,
        against: str | None = None,
        tested: Sequence[str] | None = None,
        published: Iterable[str] = (),
    ) -> None:
        """Test scores, with a test of each system `against` one, and rows of `PUBLISHED`.

        `figures` are the metrics to show: by default the paper's accuracies, or else the task's
        metrics. `tested` are those to test: by default the main one.
        """
        if not systems:
            return
        everyone = list(systems.values())
        known = [metric for metric in metrics_of(everyone) if metric != "loss"]
        chosen = figures or [metric for metric in FIGURES if metric in known] or known
        places = {
            metric: decimals(metric, everyone)
            for metric in chosen
            if any(system.scores("test", metric) for system in everyone)
        }
        shared = _shared_settings(everyone)
        rows = {
            label: {"system": label, "runs": str(len(system.runs))}
            | {title(m): score_text(system.summary("test", m), places[m]) for m in places}
            for label, system in systems.items()
        }
        if against in systems:
            pairs = [(s, systems[against]) for label, s in systems.items() if label != against]
            labels = {system.name: label for label, system in systems.items()}
            for metric in [main_metric(everyone)] if tested is None else tested:
                for each in compare(pairs, "test", metric):
                    change = f"{each.difference:+.{decimals(metric, everyone)}f}"
                    cell = f"{change} ({evidence_text(each)})"
                    rows[labels[each.first]][f"change in {title(metric)}"] = cell
        headings = dict.fromkeys((column for row in rows.values() for column in row), "")
        for label, system in systems.items():
            own = " ".join(listed(system.settings, without=[*shared, *INPUTS, "seed"]))
            rows[label] = headings | rows[label] | {"settings": own}
        ordered = list(rows.values())
        for label in published:
            cells = {title(metric): PUBLISHED[label].get(metric, "") for metric in places}
            ours = (at for at, row in enumerate(ordered) if row["system"].split(",")[0] == label)
            ordered.insert(
                next(ours, len(ordered)), headings | {"system": f"{label}, published"} | cells
            )
        self.show(Table(name, ordered, " ".join([note, *overlaps(everyone)]).strip()), systems)

    def show(self, table: Table, systems: Systems) -> None:
        """Any table, and the systems that it came from."""
        block = {"title": table.title, "rows": table.rows, "note": table.note}
        legend = table.legend | _legend(systems)
        self.blocks.append(block | {"legend": legend, "method": self._method(systems)})

    def plot(self, name: str, svg: str, systems: Systems, note: str = "") -> None:
        self.blocks.append(
            {"title": name, "svg": svg, "note": note, "method": self._method(systems)}
        )

    def claim(self, text: str, verdict: Verdict, of_paper: bool = True) -> None:
        self.claims.append({"claim": text, "of_paper": of_paper} | verdict._asdict())

    def _shared(self, common: str | Overrides) -> Overrides:
        own = parsed(common) if isinstance(common, str) else common
        return own | (_QUICK if self.quick else {}) | self.user

    def _each[T](self, rows: Mapping[str, str], make: Callable[[Overrides], T]) -> dict[str, T]:
        made = {}
        for name, row in rows.items():
            log.info("%s: %s", self.name, name)
            try:
                made[name] = make(parsed(row))
            except (LackingError, MissingDataError) as error:
                self._leave_out(f"{name}: {error}")
        return made

    def _leave_out(self, reason: str) -> None:
        log.warning("%s: left out %s", self.name, reason)
        self.left_out.append(reason)

    def _method(self, systems: Systems) -> dict[str, Any]:
        """How a table was made. Only what its rows used of `--set` is in the command."""
        runs = [run for system in systems.values() for run in system.runs]
        used = {key for system in systems.values() for key in system.settings}
        given = {
            k: _public(v) for k, v in self.user.items() if k in used or k not in (*INPUTS, "seed")
        }
        command = ["rntn", "reproduce", self.name, *["--quick"] * self.quick]
        shared = _shared_settings(systems.values())
        return {
            "command": command + [word for each in listed(given) for word in ("--set", each)],
            "shared": listed(shared, without=["seed", *given]),
            "seeds": sorted({run.config["seed"] for run in runs if "seed" in run.config}),
            "hardware": sorted({run.metrics["device"] for run in runs if "device" in run.metrics}),
            "seconds": round(sum(run.metrics.get("seconds", 0) for run in runs)),
        }


def with_ensembles(systems: Systems) -> Systems:
    """Each system, followed by the ensemble of its runs."""
    both = (each for system in systems.values() for each in (system, system.ensemble()) if each)
    return {system.name: system for system in both}


def _legend(systems: Systems) -> dict[str, str]:
    """All the settings that differ between the systems, also those that a row did not ask for."""
    everything = {label: settings_of(system.runs[0]) for label, system in systems.items()}
    keys = differing(list(everything.values()), missing_counts=False)
    lines = {
        label: " ".join(
            override(key, _public(value_text(settings[key])))
            for key in keys
            if key in settings and not key.endswith("._target_")
        )
        for label, settings in everything.items()
    }
    return {label: line for label, line in lines.items() if line}


def _shared_settings(systems: Iterable[System]) -> Overrides:
    first, *others = [system.settings for system in systems if "seed" in system.settings] or [{}]
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def _public(value: str) -> str:
    """A path's last part: the folders are one machine's business."""
    if re.fullmatch(r"\w[\w.-]*/[\w.-]+", value) and not Path(value).exists():
        return value  # a model's name on a hub
    return (
        re.split(r"[/\\]", bare)[-1]
        if re.search(r"[/\\]", bare := value.strip("'\"/\\"))
        else value
    )
