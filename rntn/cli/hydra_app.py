"""The command line that `train` and `embed` share: Hydra's overrides and flags, in any order."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from hydra.core.utils import JobStatus
from omegaconf import DictConfig

from rntn.config.compose import App
from rntn.errors import InputError, RntnError
from rntn.runs.folder import Run
from rntn.settings import Config
from rntn.storage import shipped


def parse(command: str, arguments: Sequence[str]) -> tuple[App, list[str], bool]:
    """The app, the overrides, and whether they are a sweep. Exits after `--help` or `--cfg`."""
    parser = argparse.ArgumentParser(
        f"rntn {command}",
        epilog=_groups(command),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    add("-m", "--multirun", action="store_true", help="sweep over values such as seed=0,1,2")
    add("-c", "--cfg", choices=["job"], help="print every setting, and do nothing")
    add("-cd", "--config-dir", metavar="DIR", help="a folder with more options for the groups")
    add("-cp", "--config-path", metavar="DIR", help="the folder of the main config, such as a run")
    add("-cn", "--config-name", metavar="NAME", help="the main config's name")
    options = parser.parse_intermixed_args(arguments)
    name = options.config_name or ("config" if options.config_path else command)
    app = App(name.removesuffix(".yaml"), options.config_dir, options.config_path)
    overrides = options.overrides
    if options.config_path and (folder := Path(options.config_path).expanduser()).is_dir():
        overrides = [*_to_repeat(folder, options.multirun), *overrides]
    if options.cfg:
        print(yaml.safe_dump(app.compose(overrides), sort_keys=False), end="")
        parser.exit()
    return app, overrides, options.multirun


def _to_repeat(folder: Path, multirun: bool) -> list[str]:
    """Overrides for a run's folder, which may be a copy, or somebody else's."""
    if not any((folder / name).exists() for name in ("identity.json", "metrics.json")):
        return []
    run = Run(folder)
    if planted := {"hydra", "defaults", "sweep"}.intersection(run.config):
        raise InputError(f"{folder / 'config.yaml'}: no run writes the key {planted.pop()!r}")
    if "model" in run.config:
        from rntn.models.plugins import check_chosen

        check_chosen(str(run.config["model"].get("_target_")), run.metrics.get("source", ""))
    out = "null" if multirun else "'" + str(folder).replace("'", "\\'") + "'"
    return [f"out={out}", "overwrite=false"]


def run_jobs(
    app: App,
    overrides: Sequence[str],
    multirun: bool,
    check: Callable[[Config], Any],
    job: Callable[[Config], Path],
) -> None:
    """Run an app whose jobs share nothing, and print their folders."""
    from rntn.runs.multirun import Multirun

    if not multirun:
        check(config := app.compose(overrides))
        print(job(config))
        return
    with app.context():
        sweep = Multirun.of(app, overrides)
        for config in sweep.configs().values():
            check(config)
        returns = sweep.launch(partial(_swept, job), sweep.jobs)
    failures = []
    for each, returned in zip(sweep.jobs, returns, strict=True):
        if returned.status == JobStatus.COMPLETED:
            print(returned.return_value)
        else:
            failures.append(f"{' '.join(each)}: {returned._return_value}")
    raise_if_any(failures, len(returns))


def raise_if_any(failures: Sequence[str], jobs: int) -> None:
    if failures:
        raise RntnError("\n  ".join([f"{len(failures)} of {jobs} jobs failed", *failures]))


def _swept(job: Callable[[Config], Path], config: DictConfig) -> Path:
    from rntn.runs.multirun import job_config

    return job(job_config(config))


def _groups(command: str) -> str:
    conf = shipped("conf")
    defaults = yaml.safe_load((conf / f"{command}.yaml").read_text())["defaults"]
    groups = [
        key.removeprefix("override ") for each in defaults if each != "_self_" for key in each
    ]
    return "groups:\n" + "\n".join(
        f"  {group}={' | '.join(sorted(path.stem for path in (conf / group).glob('*.yaml')))}"
        for group in groups
    )
