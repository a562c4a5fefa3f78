"""The command line that `train` and `embed` share: Hydra's overrides and flags, in any order."""

import argparse
import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hydra.core.utils import env_override
from hydra.types import RunMode
from omegaconf import OmegaConf

from rntn.cli import COMMANDS
from rntn.cli.streams import safe
from rntn.compilation import keep_compiled
from rntn.config.adapter import application, help_unchecked, logging_restored
from rntn.config.compose import App, explained
from rntn.config.overrides import quoted
from rntn.errors import InputError, RntnError
from rntn.models.plugins import check_chosen_by
from rntn.runs.folder import Run
from rntn.runs.multirun import run_sweep
from rntn.runs.work import Work, is_sweep, run_alone
from rntn.settings import Config

_INFO = ("all", "config", "defaults", "defaults-tree", "plugins", "searchpath")


@dataclass(frozen=True)
class Command:
    app: App
    overrides: list[str]
    sweep: bool


def parse(command: str, arguments: Sequence[str], guide: str = "") -> Command:
    """What to run. Exits after a flag that only prints, such as `--help` or `--cfg`.

    `--help` ends with `guide`.
    """
    parser = _parser(command)
    options = parser.parse_intermixed_args(arguments)
    if options.resolve and not options.cfg:
        parser.error("--resolve needs --cfg")
    if options.package and not options.cfg:
        parser.error("--package needs --cfg")
    if options.run and options.multirun:
        parser.error("give only one of --run and --multirun")
    if options.shell_completion:
        complete(options.overrides)
    elif options.help or options.hydra_help or options.cfg or options.info:
        _show(_app(command, options), options, parser, guide)
    else:
        app, overrides = _app(command, options), options.overrides
        return Command(app, overrides, options.multirun or is_sweep(app, overrides))
    parser.exit()


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        f"rntn {command}", usage="%(prog)s [-m] [options] [KEY=VALUE ...]", add_help=False
    )
    add = parser.add_argument
    add("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    add("-m", "--multirun", action="store_true", help="sweep over values such as seed=0,1,2")
    add("-r", "--run", action="store_true", help="run one job; this is the default")
    add("-cd", "--config-dir", metavar="DIR", help="a folder with more options for the groups")
    add("-cp", "--config-path", metavar="DIR", help="the folder of the main config, such as a run")
    add("-cn", "--config-name", metavar="NAME", help="the main config's name")
    show = parser.add_mutually_exclusive_group().add_argument
    show("-c", "--cfg", choices=["job", "hydra", "all"], help="print the settings, and do nothing")
    show(
        "-i",
        "--info",
        nargs="?",
        const="all",
        choices=_INFO,
        metavar="TOPIC",
        help=", ".join(_INFO),
    )
    show("-sc", "--shell-completion", action="store_true", help='eval "$(rntn -sc install=bash)"')
    show("--hydra-help", action="store_true", help="Hydra's own groups")
    add("-p", "--package", metavar="KEY", help="with --cfg: print only this section")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("-h", "--help", action="store_true", help="this help")
    return parser


def _app(command: str, options: argparse.Namespace) -> App:
    name = (options.config_name or ("config" if options.config_path else command)).removesuffix(
        ".yaml"
    )
    app = App(command, options.config_dir, options.config_path, name)
    if options.config_path and name == "config":
        folder = Path(options.config_path).expanduser()
        if any((folder / each).exists() for each in ("identity.json", "metrics.json")):
            app = App(command, options.config_dir, saved=_saved_config(Run(folder)), run=folder)
    if command == "train" and not app.is_ours and app.has_key("treebank", options.overrides):
        return replace(app, name="parser")
    return app


def _saved_config(run: Run) -> Config:
    """The config of a run's folder, which may be a copy, or somebody else's."""
    if not isinstance(run.config, dict):
        raise InputError(f"{run.path / 'config.yaml'}: damaged (it has no settings)")
    if planted := {"hydra", "defaults", "sweep", "continued"}.intersection(run.config):
        raise InputError(f"{run.path / 'config.yaml'}: no run writes the key {planted.pop()!r}")
    check_chosen_by(run.config, run.metrics if (run.path / "metrics.json").exists() else {})
    # A config of format 1 lacks this key, and its run read its corpus without those rules.
    embedding = {"informal": False} | run.config.get("embedding", {})
    return run.config | {"embedding": embedding, "out": None, "overwrite": False}


def _show(app: App, options: Any, parser: argparse.ArgumentParser, guide: str) -> None:
    overrides = options.overrides = list(map(quoted, options.overrides))
    with app.opened(overrides) as loader, explained(app, overrides), logging_restored():
        hydra = application(loader)
        logging.getLogger().handlers.clear()  # Hydra prints through a handler of its own.
        if options.help:
            print(f"{parser.format_help()}\ngroups:")
            for group in loader.listed_groups(app.name):
                if choices := loader.get_group_options(group):
                    print(safe(f"  {group}={' | '.join(choices)}"))
            print(guide, end="")
        elif options.hydra_help:
            hydra.hydra_help(app.main_config, parser, options)
        elif options.cfg:
            if options.cfg == "job" and not options.multirun:
                overrides += _rates(
                    loader.load_configuration(app.main_config, overrides, RunMode.RUN)
                )
            hydra.show_cfg(
                app.main_config, overrides, options.cfg, options.package, options.resolve
            )
        else:
            hydra.show_info(options.info, app.main_config, overrides)


def _rates(config: Any) -> list[str]:
    """Overrides that make `--cfg job` show the rates as numbers, not as `${if_adagrad:...}`."""
    section = config.get("optimizer")
    typed: Any = OmegaConf.to_container(section) if OmegaConf.is_dict(section) else {}
    keys = [key for key, value in typed.items() if str(value).startswith("${if_adagrad:")]
    return [f"optimizer.{key}={json.dumps(section[key])}" for key in keys]


def complete(arguments: Sequence[str]) -> None:
    """Hydra's `-sc`: install tab completion in a shell, or answer the shell's query."""
    app, rest = App("train"), ""
    if any(each.startswith("query=") for each in arguments):
        typed = os.environ.get("COMP_LINE", "").lstrip().partition(" ")[2].lstrip()
        command, space, rest = typed.partition(" ")
        if not space:
            print("\n".join(name for name in COMMANDS if name.startswith(command)))
        last = (rest.split() or [""])[-1]
        at_flag = last.startswith("-") and not (last in ("-m", "--multirun") and rest.endswith(" "))
        if not space or command not in ("train", "embed") or at_flag:
            return  # The shell completes the names of files instead.
        options = _parser(command).parse_known_intermixed_args(rest.split())[0]
        app = _app(command, argparse.Namespace(**vars(options) | {"overrides": []}))
    # Hydra expects an app with no commands, and takes its name from the process.
    program, sys.argv[0] = sys.argv[0], "rntn"
    try:
        with (
            app.opened() as loader,
            explained(app, []),
            env_override({"COMP_LINE": f"rntn {rest}"}),
            help_unchecked(),
        ):
            application(loader).shell_completion(app.main_config, list(arguments))
    finally:
        sys.argv[0] = program


@contextmanager
def running(work: Work) -> Iterator[Work]:
    """As in any Hydra app, everybody's INFO messages show. Compiled programs are kept on disk."""
    levels = {"root": logging.INFO, "rntn": logging.NOTSET}
    levels |= dict.fromkeys(["jax", "absl", "httpx2"], logging.WARNING)
    with logging_restored(list(levels)):
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)
        yield replace(work, prepare=keep_compiled)


def run_jobs(command: Command, work: Work) -> None:
    """Run jobs that share nothing, and print their folders."""
    with running(work) as work:
        if not command.sweep:
            return print(safe(run_alone(command.app, command.overrides, work)))
        outcomes = run_sweep(command.app, command.overrides, work)
    failures = []
    for each in outcomes:
        if each.error:
            failures.append(f"{' '.join(each.overrides or ())}: {each.error}")
        else:
            print(safe(each.folder))
    raise_if_any(failures, len(outcomes))


def raise_if_any(failures: Sequence[str], jobs: int) -> None:
    if failures:
        raise RntnError("\n  ".join([f"{len(failures)} of {jobs} jobs failed", *failures]))
