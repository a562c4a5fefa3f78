"""Running studies, and copying their results into a checkout."""

import inspect
import logging
import runpy
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rntn.errors import InputError, RntnError
from rntn.runs.studies.results import FORMAT, STUDIES, Results, page, read_results, write_results
from rntn.storage import locked, shipped, write_text

log = logging.getLogger(__name__)

DEFAULT_OUT = Path("outputs/reproduce")


def reproduce(
    *names: str,
    quick: bool = False,
    overrides: Iterable[str] = (),
    out: Path | str = DEFAULT_OUT,
    on_results: Callable[[Results], None] = lambda results: None,
) -> list[Results]:
    """Run the named studies, or all, and rewrite `results.md` in `out` after each.

    If runs fail, the other rows and studies are finished first, and then an error is raised.

    Args:
        names: Studies that ship with rntn, or Python files that define `run(study)`.
        quick: Whether to make brief runs on synthetic data, in the sub-folder `quick`.
        overrides: Overrides of `rntn train` for all runs. They never change what a row varies.
        out: The folder for the runs and the results.
        on_results: Called with each study's results as soon as it ends.

    >>> from pathlib import Path
    >>> study = "def run(study): study.table('Bayes', study.fit({'NB': 'classifier=nb'}))"
    >>> _ = Path("bayes.py").write_text(study)
    >>> [results] = rntn.reproduce("bayes.py", quick=True)
    >>> results["blocks"][0]["rows"][0]["system"]
    'NB'
    """
    from rntn.runs.studies.store import Store, parsed
    from rntn.runs.studies.study import Study

    files, user = [_file(name) for name in dict.fromkeys(names or STUDIES)], parsed(overrides)
    if "out" in user:
        raise InputError("give the folder as --out, not through --set")
    store = Store(Path(out, "quick") if quick else Path(out))
    finished, failed = [], []
    for file in files:
        study, (run, title, text) = Study(file.stem, store, user, quick), _load(file)
        run(study)
        results = {
            "format": FORMAT,
            "name": study.name,
            "title": title,
            "text": text,
            "quick": quick,
        }
        results |= {"blocks": study.blocks, "claims": study.claims, "left_out": study.left_out}
        if study.blocks:
            with locked(store.folder / "results"):
                write_results(store.folder / "results", results)
                _write_page(store.folder / "results", store.folder / "results.md", "results")
            log.info("wrote %s", store.folder / "results.md")
        on_results(results)
        finished.append(results)
        failed += [study.name] * study.failed
    if failed:
        raise RntnError(
            f"runs failed in {', '.join(failed)}; the messages above and "
            f"`rntn report {store.folder / 'runs'}` say why"
        )
    return finished


def publish(out: Path | str, checkout: Path | str = ".") -> Path:
    """Copy the results in `out` to a checkout's experiments/results, and rewrite its page."""
    source, target = Path(out, "results"), Path(checkout, "experiments", "results")
    if not (target.parent.is_dir() and Path(checkout, "docs").is_dir()):
        raise InputError(f"{Path(checkout).resolve()} is not a checkout: no experiments/ and docs/")
    studies = read_results(source)
    if any(study["quick"] for study in studies):
        raise InputError(f"{source} holds quick results, which are not for publishing")
    for study in studies:
        images = [block["image"] for block in study["blocks"] if "image" in block]
        for name in [*images, f"{study['name']}.json"]:
            write_text(target / name, (source / name).read_text(encoding="utf-8"))
    log.info("copied from %s: %s", source, ", ".join(s["name"] for s in studies) or "nothing")
    return _write_page(target, Path(checkout, "docs", "results.md"), "../experiments/results")


def _write_page(results: Path, path: Path, images: str) -> Path:
    write_text(path, page(read_results(results), images))
    return path


def _file(name: str) -> Path:
    path = Path(name) if name.endswith(".py") else shipped("experiments") / f"{name}.py"
    if not path.is_file():
        raise InputError(f"no study {name!r}; give a .py file, or one of {', '.join(STUDIES)}")
    return path


def _load(file: Path) -> tuple[Callable[[Any], None], str, str]:
    """A study's `run`, and its docstring as a title and a text."""
    module = runpy.run_path(str(file))
    if not callable(module.get("run")):
        raise InputError(f"{file}: a study defines run(study)")
    title, _, text = inspect.cleandoc(module["__doc__"] or file.stem).partition("\n")
    return module["run"], title.rstrip("."), text.strip()
