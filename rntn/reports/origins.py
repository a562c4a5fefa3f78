"""What a config does not show: the content of a run's input files and of its code.

A run's origins map the name of each file or piece of code to a hash of its content. If two runs
give one name two contents, something was edited between them. If they give one content two names,
a file was only renamed.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from rntn.errors import InputError
from rntn.reports.trials import Settings, Trial, identity_of, settings_of
from rntn.storage import digest

Origins = dict[tuple[Any, ...], str]
"""Each name begins with one of `KINDS`."""

KINDS = ("source", "data")

_FILES = ("data.train", "data.dev", "data.test")
# These say only where the trees are found. The trees themselves say the rest.
_LOCATION = (
    *_FILES,
    *(f"data.{k}" for k in ["name", "parser", "text_column", "label_column", "encoding"]),
)
_AFTER_READING = (
    "data.shape",
    "data.supervision",
    "data.lowercase",
    "data.informal",
    *(f"data.{key}" for key in ("teacher", "unlabelled", "unlabelled_words", "gold_share")),
)


def edited(one: Mapping[Any, str], other: Mapping[Any, str]) -> bool:
    return any(other.get(name, content) != content for name, content in one.items())


def traced(runs: Sequence[Trial]) -> list[tuple[Settings, Origins]]:
    """Each run's origins, and its settings with every file under the first name that it had."""
    everything = list(map(settings_of, runs))
    first_names: dict[Any, Any] = {}
    found = []
    for run, settings, pool, code in zip(
        runs, everything, _pools(runs, everything), _code(runs, everything), strict=True
    ):
        identity = identity_of(run)
        inputs = {"train.init": identity.get("init")} | {
            f"embedding.{key}": identity.get("embedding", {}).get(key)
            for key in ("path", "corpus", "init", "retrofit")
        }
        taught = identity.get("teaching", {})
        inputs |= {f"data.{key}": taught.get(key) for key in ("teacher", "unlabelled")}
        contents = {key: digest(each) for key, each in inputs.items() if each and settings.get(key)}
        origins = code | {("data", key, settings[key]): each for key, each in contents.items()}
        for split, content in pool.items():
            others = [key for key in _FILES if split != "all" and key != f"data.{split}"]
            origins["data", split, _reading(settings, others)] = digest(content)
        contents |= {key: digest(pool) for key in _LOCATION if key in settings}
        named = {k: first_names.setdefault((k, each), settings[k]) for k, each in contents.items()}
        found.append((settings | named, origins))
    return found


def versions(everything: Sequence[Origins], kind: str) -> list[int]:
    """Numbers from 1, in order, which differ for any two that are an edit of this kind apart."""
    known: list[Origins] = []
    numbers = []
    for origins in everything:
        own = {name: content for name, content in origins.items() if name[0] == kind}
        at = next((at for at, each in enumerate(known) if not edited(own, each)), len(known))
        known += [{}] * (at == len(known))
        known[at] |= own
        numbers.append(at + 1)
    return numbers


def _reading(settings: Settings, without: Sequence[str] = ()) -> str:
    """Stands for the settings that decide which trees are read."""
    ignored = (*_AFTER_READING, *without)
    # The task decides whether labels are read as classes or as real numbers.
    keys = [key for key in settings if key.startswith(("data.", "task.name"))]
    return digest({key: settings[key] for key in keys if key not in ignored})


def _code(runs: Sequence[Trial], everything: Sequence[Settings]) -> list[Origins]:
    # Format 1 has one hash for a composer and the code under it. If that of a built-in composer
    # changed, the shared code may have, and then only runs with one hash are known to agree.
    old = {
        (target, run.metrics.get("source"))
        for run, settings in zip(runs, everything, strict=True)
        if "code" not in run.metrics
        if (target := settings.get("model._target_", "")).startswith("rntn.")
    }
    in_doubt = len(old) > len(dict(old))
    found = []
    for run, settings in zip(runs, everything, strict=True):
        metrics = run.metrics
        release = [metrics.get("versions", {}).get("rntn"), in_doubt and metrics.get("source")]
        parts = dict(metrics.get("code") or {"engine": release, "model": metrics.get("source")})
        if earlier := metrics.get("continued_from"):  # It was trained in part by other code.
            parts |= {"engine": [parts["engine"], "continued"], "model": [parts["model"], earlier]}
        for part, section in (("vectors", "embedding"), ("teaching", "teaching")):
            if source := identity_of(run).get(section, {}).get("source"):
                parts[part] = source
        names = {p: settings.get(f"{p}._target_") or settings.get(f"{p}.name") for p in parts}
        found.append({("source", p, names[p]): digest(content) for p, content in parts.items()})
    return found


def _pools(runs: Sequence[Trial], everything: Sequence[Settings]) -> list[dict[str, Any]]:
    """The hashes of each run's data before it was cut.

    Format 1 did not record them. Such a run joins an earlier one that had the same trees, or
    else the latest runs that read the same files and whose splits do not contradict its own.
    """
    known: list[dict[Any, Any]] = []
    sizes: dict[Any, int] = {}
    pools = []
    for run, settings in zip(runs, everything, strict=True):
        if pool := run.metrics.get("pool"):
            pools.append(pool)
            continue
        facts, files = _facts(run, settings, sizes), _reading(settings)
        trees = digest(run.metrics.get("data"))
        same = [each for each in known if trees in each]
        agreeing = [each for each in known if files in each and _agree(facts, each)]
        if not (same or agreeing):
            known.append({"number": len(known)})
        chosen = (same or agreeing or known)[-1]
        chosen |= facts | {trees: True, files: True}
        pools.append({"all": chosen["number"]})
    return pools


def _facts(run: Trial, settings: Settings, sizes: dict[Any, int]) -> dict[Any, Any]:
    """What a run's splits show of the data that they were cut from.

    `sizes` remembers the size of each dev set, since reading one is slow.
    """
    hashes, split = run.metrics.get("data", {}), run.config.get("split", {})
    shape, supervision = settings.get("data.shape"), settings.get("data.supervision")
    cut = tuple(split.get(key) for key in ("name", "k", "dev_share", "seed", "fold"))
    if given := split.get("name") == "standard" and settings.get("data.dev"):
        cut = ("given",)
    part = (
        split.get("fraction"),
        None if given and split.get("fraction") == 1 else split.get("seed"),
    )
    facts = {
        ("test", shape): hashes.get("test"),
        ("dev", shape, cut): hashes.get("dev"),
        ("train", shape, cut, part, supervision): hashes.get("train"),
    }
    with suppress(InputError):
        if (dev := hashes.get("dev")) not in sizes:
            sizes[dev] = len(run.scored("dev")[0])
        facts["dev size", cut[:3]] = sizes[dev]
    return facts


def _agree(facts: Mapping[Any, Any], known: Mapping[Any, Any]) -> bool:
    # The folds of one data set differ in size by one tree at most.
    return all(
        abs(known[name] - fact) <= 1 if isinstance(fact, int) else known[name] == fact
        for name, fact in facts.items()
        if name in known
    )
