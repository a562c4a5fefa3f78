"""Finding the runs in a folder, and what varied between them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.reports.systems import System, flattened, is_repeat, repeat_of
from rntn.reports.tables import Row
from rntn.runs.folder import Run
from rntn.storage import digest

Settings = dict[str, Any]

_NO_EFFECT = ("out", "overwrite", "search")
_SHORT_NAME = 3  # With more settings than this, a name gives only the unusual ones.
_INPUTS = ("data.", "split.", "embedding.", "train.init")


def find_runs(folder: Path) -> tuple[list[Run], list[Row]]:
    """The finished runs at any depth, oldest first, and a row on why each other run is left out."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder; give the `out=` of a sweep")
    files = sorted(folder.rglob("metrics.json"), key=lambda file: (file.stat().st_mtime_ns, file))
    if not files:
        raise InputError(f"{folder}: no runs of `rntn train` here (no metrics.json at any depth)")
    finished: dict[str, Run] = {}
    left_out = []
    for file in files:
        run = Run(file.parent)
        status, reason = _status(run)
        if status == "finished":
            hashes = [run.metrics.get(key) for key in ("source", "data", "inputs")]
            key = digest([_settings(run), repeat_of(run), hashes])
            if finished.setdefault(key, run) is run:
                continue
            status, reason = "repeated", f"the same job as {finished[key].path.name}"
        name = run.path.relative_to(folder).as_posix()
        left_out.append({"run": name, "status": status, "reason": reason})
    return list(finished.values()), sorted(left_out, key=lambda row: row["run"])


def _status(run: Run) -> tuple[str, str]:
    try:
        metrics, config = run.metrics, run.config
    except InputError as error:
        return "damaged", str(error).replace(f"{run.path}/", "")
    if not (isinstance(metrics, dict) and isinstance(config, dict) and "status" in metrics):
        return "damaged", "metrics.json or config.yaml was not written by `rntn train`"
    if metrics["status"] == "running":
        return "unfinished", "still running, or interrupted; the same command resumes it"
    return metrics["status"], str(metrics.get("error") or "")


def _settings(run: Run) -> Settings:
    return {
        key: value
        for key, value in _in_use(run).items()
        if key.partition(".")[0] not in _NO_EFFECT and not is_repeat(key)
    }


def _in_use(run: Run) -> Settings:
    """Less the keys that a run did not read: a wider sweep reuses it whatever they were."""
    flat = flattened(run.config)
    unread = () if flat.get("data.name") == "files" else ("data.train", "data.dev", "data.test")
    with suppress(InputError):
        used = {f"embedding.{key}" for key in run.identity["embedding"]}
        flat = {k: v for k, v in flat.items() if k in used or not k.startswith("embedding.")}
    return {key: value for key, value in flat.items() if key not in unread}


def group_runs(runs: Sequence[Run]) -> tuple[list[System], list[str]]:
    """The systems, each with all the settings that varied; and the settings that name them."""
    groups: dict[str, tuple[Settings, list[Run]]] = {}
    for run, versions in zip(runs, _versions(runs), strict=True):
        settings = _settings(run) | versions
        groups.setdefault(digest(settings), (settings, []))[1].append(run)
    everything = [settings for settings, _ in groups.values()]
    keys = dict.fromkeys(key for settings in everything for key in settings)
    varied = [key for key in keys if len({settings.get(key) for settings in everything}) > 1]
    naming = _naming(everything, varied)

    usual = _usual(everything, naming[1:]) if len(naming) > _SHORT_NAME else {}

    def order(group: tuple[Settings, list[Run]]) -> list[Any]:
        values = map(group[0].get, naming)
        return [(0, v) if isinstance(v, int | float) else (1, str(v)) for v in values]

    systems = [
        System(
            _name(settings, naming or ["model.name"], usual),
            sorted(members, key=lambda run: [(key, value or 0) for key, value in repeat_of(run)]),
            {key: settings.get(key) for key in varied},
        )
        for settings, members in sorted(groups.values(), key=order)
    ]
    return systems, naming


def _versions(runs: Sequence[Run]) -> list[Settings]:
    """Number the versions of a model's source and of the data, which a config does not show."""
    seen: dict[str, list[str]] = defaultdict(list)

    def number(subject: Any, version: Any) -> int:
        versions = seen[digest(subject)]
        if digest(version) not in versions:
            versions.append(digest(version))
        return versions.index(digest(version)) + 1

    def versions(run: Run) -> Settings:
        flat, metrics = _in_use(run), run.metrics
        named = {k: v for k, v in flat.items() if k.startswith(_INPUTS) and k != "data.seed"}
        return {
            "source_version": number(flat.get("model.name"), metrics.get("source")),
            "data_version": number(named, [metrics.get("data"), metrics.get("inputs")]),
        }

    return list(map(versions, runs))


def _naming(everything: Sequence[Settings], varied: Sequence[str]) -> list[str]:
    """The varied settings, less those that only follow a choice such as `model=rnn`."""

    def kinds(keys: Sequence[str]) -> int:
        return len({tuple(map(settings.get, keys)) for settings in everything})

    choices = [key for key in varied if key.endswith(".name") or key == "experiment"]
    chosen: list[str] = []
    # An optimiser is the likeliest to have come with a model or a preset.
    for key in sorted(choices, key=lambda key: (key != "model.name", key == "optimizer.name")):
        if key != "optimizer.name" or kinds([*chosen, key]) > kinds(chosen):
            chosen.append(key)
    return chosen + [key for key in varied if kinds([*chosen, key]) > kinds(chosen)]


def _usual(everything: Sequence[Settings], keys: Sequence[str]) -> Settings:
    """The values that most systems have."""
    counts = Counter((key, settings.get(key)) for settings in everything for key in keys)
    return {key: value for (key, value), count in counts.items() if 2 * count > len(everything)}


def _name(settings: Settings, keys: Sequence[str], unsaid: Settings) -> str:
    pairs = [(key, settings.get(key)) for key in keys]
    return " ".join(override(*pair) for pair in pairs if pair not in unsaid.items())


def heading(key: str) -> str:
    """A setting as it is typed: `model` for `model.name`."""
    return key.removesuffix(".name")


def value_text(value: Any) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(value)}]"
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def override(key: str, value: Any) -> str:
    return f"{heading(key)}={value_text(value)}"
