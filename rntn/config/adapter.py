"""All that rntn uses of Hydra's and OmegaConf's private names. Written for Hydra 1.3."""

import argparse
import copy
import io
import logging
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any, cast

import hydra.version
from hydra._internal.callbacks import Callbacks
from hydra._internal.config_loader_impl import ConfigLoaderImpl, get_overrides_dirname
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.default_element import ConfigDefault, GroupDefault
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobRuntime, JobStatus, run_job, setup_globals
from hydra.plugins.config_source import ConfigLoadError
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.basecontainer import BaseContainer

from rntn.errors import InputError
from rntn.settings import Config

BASIC_SWEEPER = "hydra._internal.core_plugins.basic_sweeper.BasicSweeper"

Complete = Callable[[Config, Mapping[str, str]], Config]
"""Adds keys to a config, given the options that were chosen for its groups."""


class Loader(ConfigLoaderImpl):
    """Hydra's config loader, which here merges each combination of files only once.

    Args:
        name: The job's name.
        first: Folders that are searched before Hydra's own.
        last: Folders that are searched after them.
        complete: Applied to the merged files, before the overrides of single keys.
        groups: Groups that may be chosen although the main config does not list them.
    """

    def __init__(
        self,
        name: str,
        first: Sequence[Path],
        last: Sequence[Path],
        complete: Complete | None = None,
        groups: Sequence[str] = (),
    ) -> None:
        path = create_config_search_path(None)
        for folder in first:
            path.prepend("rntn", f"file://{folder}", SearchPathQuery(provider="hydra"))
        for folder in last:
            path.prepend("command-line", f"file://{folder}", SearchPathQuery(provider="schema"))
        super().__init__(path)
        self.name, self._complete, self._groups = name, complete, groups
        self._cache: dict[Any, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cache": {}}  # Launchers send a copy with every job.

    def parse(self, overrides: Sequence[str]) -> list[Override]:
        """Overrides, parsed so that `glob()` sees this loader's groups."""

        def parsed(line: str) -> Override:
            return OverridesParser.create(self).parse_overrides([line])[0]

        return [self._once(line, parsed, line) for line in overrides]

    def listed_groups(self, config_name: str | None, overrides: Sequence[str] = ()) -> list[str]:
        """The groups in a config's defaults list, but for Hydra's own."""
        defaults = self.compute_defaults_list(config_name, list(overrides), RunMode.MULTIRUN)
        groups = reversed(defaults.overrides.known_choices)  # Hydra reads the list from its end.
        return [each for each in groups if not each.startswith("hydra/")]

    def load_sweep_config(self, master_config: DictConfig, sweep_overrides: list[str]) -> Any:
        """A job's config. Jobs that choose the same options start from copies of one config."""
        name, load = master_config.hydra.job.config_name, super().load_sweep_config
        lines = [
            *cast(list[str], OmegaConf.to_container(master_config.hydra.overrides.hydra)),
            *sweep_overrides,
        ]
        parsed, repo = self._parse_overrides_and_create_caching_repo(name, lines)
        own = [each for each in parsed if not each.is_hydra_override()]
        values = [each for each in own if not _is_choice(each, repo)]
        self.validate_sweep_overrides_legal(values, RunMode.RUN, from_shell=True)
        single = {each.input_line for each in values}
        shared = [line for line in sweep_overrides if line not in single]
        key = "job", name, *(line for line in lines if line not in single)
        config = self._once(key, lambda: _copier(load(master_config, shared)))()
        self._apply_overrides_to_config(values, config)
        job, naming = config.hydra.job, config.hydra.job.config.override_dirname
        config.hydra.overrides.task = [each.input_line for each in own]
        job.override_dirname = get_overrides_dirname(own, **naming)
        OmegaConf.copy_cache(master_config, config)
        return config

    def _once(self, key: Any, make: Callable[..., Any], *arguments: Any) -> Any:
        if key not in self._cache:
            self._cache[key] = make(*arguments)
        return self._cache[key]

    def _parse_overrides_and_create_caching_repo(
        self, config_name: str | None, overrides: list[str]
    ) -> tuple[list[Override], CachingConfigRepository]:
        parsed = self.parse(overrides)
        paths = [each.input_line for each in parsed if each.key_or_group == "hydra.searchpath"]
        repo = self._once(("repo", config_name, *paths), self._repository, config_name, parsed)
        return [self._as_choice(each, repo) for each in parsed], repo

    def _repository(self, config_name: str | None, parsed: list[Override]) -> "_Repository":
        repo = _Repository(self.repository)
        self._process_config_searchpath(config_name, parsed, repo)
        if self._groups and (main := repo.load_config(config_name or "_dummy_empty_config_")):
            main.defaults_list = _with_groups(main.defaults_list, self._groups)
        return repo

    def _as_choice(self, override: Override, repo: CachingConfigRepository) -> Override:
        if override.is_add() and override.key_or_group in self._groups:  # It has a place already.
            override = replace(override, type=OverrideType.CHANGE)
        if override.is_sweep_override() or override.type != OverrideType.CHANGE:
            return override
        if not _is_choice(override, repo):
            return override
        if not isinstance(override.value(), str | list):  # So that `model=1` lists the options.
            override = replace(override, _value=override.get_value_string())
        return override

    def _compose_config_from_defaults_list(self, defaults: list[Any], repo: Any) -> DictConfig:
        key = id(repo), *((each.config_path, each.package) for each in defaults)
        return self._once(key, self._merged, defaults, repo)()

    def _merged(self, defaults: list[Any], repo: Any) -> Callable[[], DictConfig]:
        # Merging changes the configs that a repository holds, so this one is used only once.
        config = super()._compose_config_from_defaults_list(defaults, _Repository(repo.delegate))
        if OmegaConf.is_missing(config.hydra.job, "name"):
            config.hydra.job.name = self.name
        if self._complete:
            choices = {
                each.override_key: each.config_path.removeprefix(f"{each.override_key}/")
                for each in defaults
                if each.override_key
            }
            config.merge_with(self._complete(plain(config, resolve=False), choices))
        return _copier(config)


def _with_groups(defaults: list[Any], groups: Sequence[str]) -> list[Any]:
    """A defaults list with empty places for more groups, where an experiment can override them."""
    if not any(each.is_self() for each in defaults):
        own = [each for each in defaults if not each.is_override()]
        defaults = [*own, ConfigDefault(path="_self_"), *defaults[len(own) :]]
    is_late = [
        each.is_override() or getattr(each, "group", "") == "experiment" for each in defaults
    ]
    at = [*is_late, True].index(True)
    return [*defaults[:at], *(GroupDefault(group=group) for group in groups), *defaults[at:]]


def _is_choice(override: Override, repo: CachingConfigRepository) -> bool:
    return repo.group_exists(override.key_or_group) and not isinstance(override.value(), dict)


def _copier(config: DictConfig) -> Callable[[], DictConfig]:
    """Unpickling is several times quicker than `deepcopy`.

    Schemas are kept aside, because Hydra reloads plug-ins, after which pickle cannot name theirs.
    """
    schemas: dict[int, type] = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, each: Any) -> int | None:
            if not (isinstance(each, type) and is_dataclass(each)):
                return None
            schemas[id(each)] = each
            return id(each)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> type:
            return schemas[key]

    Pickler(buffer := io.BytesIO()).dump(config)
    return lambda: Unpickler(io.BytesIO(buffer.getvalue())).load()


class _Repository(CachingConfigRepository):
    def __init__(self, delegate: Any) -> None:
        self.delegate, self.cache = copy.copy(delegate), {}
        self._is_group: dict[str, bool] = {}

    def load_config(self, config_path: str) -> Any:
        loaded: Any = super().load_config(config_path)
        if config_path == "hydra/config":  # It is merged after conf/hydra/env/default.yaml.
            loaded.config.output_subdir = None
        return loaded

    def group_exists(self, config_path: str) -> bool:
        if config_path not in self._is_group:
            self._is_group[config_path] = super().group_exists(config_path)
        return self._is_group[config_path]

    def get_schema_source(self) -> Any:
        return _NoSchemas()


class _NoSchemas:
    """Hydra would check our `train` against any schema of that name in a calling app."""

    def load_config(self, name: str) -> None:
        raise ConfigLoadError(name)


def plain(config: DictConfig, resolve: bool = True) -> Config:
    """A config as dictionaries and lists, without Hydra's own section."""
    use_strict_resolver()
    nodes = {str(key): config._get_node(key) for key in config if key != "hydra"}
    return {
        key: OmegaConf.to_container(node, resolve=resolve, throw_on_missing=resolve)
        if OmegaConf.is_config(node)
        else (config[key] if resolve else cast(Any, node)._value())
        for key, node in nodes.items()
    }


def as_written(config: DictConfig, key: str) -> Any:
    """A dotted key's value, with its interpolation unresolved."""
    parent, _, last = key.rpartition(".")
    return OmegaConf.select(config, parent)._get_node(last)._value()


def use_strict_resolver() -> None:
    """Hydra's `${hydra:...}` needs a running job, and gives None for what it does not know."""
    OmegaConf.register_new_resolver("hydra", _hydra_value, replace=True)


def _hydra_value(path: str, *, _root_: DictConfig) -> Any:
    section: Any = _root_.hydra if "hydra" in _root_ else HydraConfig.get()
    unknown = object()
    if (value := OmegaConf.select(section, path, default=unknown)) is unknown:
        advice = "; give out= or hydra.run.dir, or with -m hydra.sweep.subdir"
        raise InputError(f"hydra.{path} has no value here{advice * path.endswith('dir')}")
    return value


def running_config() -> DictConfig:
    """A copy of the whole config of the job that a launcher is running."""
    config = copy.deepcopy(cast(Any, HydraConfig.get())._get_root())
    OmegaConf.set_readonly(config.hydra, False)
    return config


class _CallersState:
    """Hydra's state is global. The caller's is put aside while any thread is using ours."""

    def __init__(self) -> None:
        self._lock, self._users, self._restore = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                singletons = GlobalHydra, HydraConfig, JobRuntime, hydra.version.VersionBase
                resolvers = "hydra", "now", "python_version"
                self._restore.enter_context(_without(Singleton._instances, singletons))
                self._restore.enter_context(_without(BaseContainer._resolvers, resolvers))
                hydra.version.setbase("1.3")
                setup_globals()
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore.close()


callers_state_aside = _CallersState()


@contextmanager
def _without(table: dict[Any, Any], keys: Sequence[Any]) -> Iterator[None]:
    saved = {key: table.pop(key) for key in keys if key in table}
    try:
        yield
    finally:
        for key in keys:
            table.pop(key, None)
        table.update(saved)


@contextmanager
def logging_restored(names: Sequence[str] = ()) -> Iterator[None]:
    """Undo changes to the handlers and levels of the root logger and of these."""
    loggers = [logging.getLogger(name) for name in (None, *names)]
    saved = [(logger, logger.level, logger.handlers[:]) for logger in loggers]
    try:
        yield
    finally:
        for logger, level, handlers in saved:
            logger.setLevel(level)
            logger.handlers[:] = handlers


def application(loader: Loader) -> Any:
    """Hydra's own object for an app, which prints configs, help and completions."""
    return Hydra(loader.name, loader)


@contextmanager
def help_unchecked() -> Iterator[None]:
    """Lets Hydra build its own argument parser, whose lazy help text Python 3.14 refuses."""
    from unittest.mock import patch

    with patch.object(argparse.ArgumentParser, "_check_help"):
        yield


def job_context(loader: Loader, config: DictConfig) -> HydraContext:
    """The loader and the config's callbacks, which are also found in the working folder."""
    JobRuntime().set("name", loader.name)
    if config.hydra.callbacks and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    return HydraContext(loader, Callbacks(config))


@dataclass
class Outcome(JobReturn):
    """What a job returned to Hydra, and what rntn knows about it besides."""

    config: Config | None = None
    folder: Path | None = None
    lower_is_better: bool = False

    @property
    def error(self) -> Exception | None:
        return None if self.status == JobStatus.COMPLETED else self._return_value

    def set(self, value: Any) -> None:
        """Record the job's value, or the exception that it raised."""
        self.status = JobStatus.FAILED if isinstance(value, Exception) else JobStatus.COMPLETED
        self.return_value = value


def begin_job(
    context: HydraContext, config: DictConfig, task: Any
) -> tuple[Outcome, Callable[[], None]]:
    """Do all that Hydra does before a job of a sweep. Call the function after the job.

    Fused jobs overlap, which Hydra's own `run_job` cannot do.
    """
    callbacks = context.callbacks
    before = [dict(vars(each)) for each in callbacks.callbacks]
    halved = HydraContext(context.config_loader, cast(Any, _StartOnly(callbacks, task)))
    returned = run_job(lambda _: None, config, "hydra.sweep.dir", "hydra.sweep.subdir", halved)
    outcome = Outcome(**vars(returned))
    # A callback may note something when a job starts, and expect to find it when that job ends.
    noted = [
        {key: value for key, value in vars(each).items() if old.get(key) is not value}
        for each, old in zip(callbacks.callbacks, before, strict=True)
    ]

    def end() -> None:
        for callback, attributes in zip(callbacks.callbacks, noted, strict=True):
            vars(callback).update(attributes)
        outer = HydraConfig.instance().cfg
        HydraConfig.instance().set_config(config)
        callbacks.on_job_end(config=config, job_return=outcome)
        HydraConfig.instance().cfg = outer

    return outcome, end


@dataclass
class _StartOnly:
    callbacks: Callbacks
    task: Any

    def on_job_start(self, config: DictConfig, task_function: Any) -> None:
        self.callbacks.on_job_start(config=config, task_function=self.task)

    def on_job_end(self, **arguments: Any) -> None:
        pass
