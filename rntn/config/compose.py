"""Composing a config with Hydra."""

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from hydra.errors import HydraException, OverrideParseException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from rntn.config.adapter import Loader, callers_state_aside, plain
from rntn.config.folders import job_config
from rntn.config.overrides import key_of, quoted
from rntn.errors import InputError
from rntn.settings import Config, no_such_key
from rntn.storage import shipped

# Keys that do nothing without one of these options of their group.
_READ_BY = {
    **{f"data.{key}": ("files",) for key in ("train", "dev", "test")},
    **{f"split.{key}": ("kfold",) for key in ("k", "fold")},
    "embedding.path": ("file",),
    "embedding.corpus": ("sgns", "cbow", "glove", "lsa"),
}


@dataclasses.dataclass(frozen=True)
class App:
    """A kind of job, `train`, `embed` or `parser`, and where its config comes from."""

    name: str
    config_dir: Path | str | None = None
    """A user's folder of more options."""
    config_path: Path | str | None = None
    """The main config's folder, if it is not ours."""
    config_name: str | None = None
    """The main config's name, if it is not ours."""
    saved: Config | None = None
    """A whole, resolved config that takes the main config's place."""
    run: Path | None = None
    """The run that `saved` is from. A lone job continues it, unless given another folder."""

    @property
    def main_config(self) -> str | None:
        return None if self.saved is not None else self.config_name or self.name

    @property
    def is_ours(self) -> bool:
        """Whether the main config is one that comes with rntn."""
        return not self.config_path and self.main_config == self.name

    def compose(self, overrides: Sequence[str], loader: Loader | None = None) -> Config:
        """The config of a lone job. A `loader` from `opened` saves reading the files again."""
        with self.opened(overrides) as fresh, explained(self, overrides):
            config = job_config(self.load(loader or fresh, overrides, RunMode.RUN), sweep=False)
        refuse_unread(overrides, [config])
        return config

    def load(self, loader: Loader, overrides: Sequence[str], mode: RunMode) -> DictConfig:
        """The config as Hydra sees it: unresolved, and with Hydra's own section."""
        return loader.load_configuration(self.main_config, list(map(quoted, overrides)), mode)

    @contextmanager
    def opened(self, overrides: Sequence[str] = ()) -> Iterator[Loader]:
        """A loader of these configs. Afterwards, a calling Hydra app has its own state back."""
        paths = [each for each in overrides if key_of(each) == "hydra.searchpath"]
        main, more = _folders(self.config_path), _folders(self.config_dir)
        ours = [shipped("conf")]
        with callers_state_aside:
            loader = Loader(self.name, main + ours, more)
            if not self.is_ours:
                with explained(self, overrides):
                    today = Loader(self.name, ours, main + more)
                    groups = today.listed_groups(self.name)
                    listed = loader.listed_groups(self.main_config, paths)
                complete = partial(self._completed, today, groups)
                unlisted = [group for group in groups if group not in listed]
                loader = Loader(self.name, main + ours, more, complete, unlisted)
            yield loader

    def has_key(self, key: str, overrides: Sequence[str]) -> bool:
        """Whether the main config has this top-level key, before any is filled in."""
        if self.saved is not None:
            return key in self.saved
        paths = [each for each in overrides if key_of(each) == "hydra.searchpath"]
        folders = [*_folders(self.config_path), shipped("conf")], _folders(self.config_dir)
        with callers_state_aside, explained(self, overrides):
            return key in self.load(Loader(self.name, *folders), paths, RunMode.MULTIRUN)

    def _completed(
        self, today: Loader, groups: Sequence[str], config: Config, choices: Mapping[str, str]
    ) -> Config:
        """A config that is not ours may be older than some keys, so it gets today's defaults."""
        saved = {key: each for key, each in (self.saved or {}).items() if key not in choices}
        config = filled(config, _escaped(saved))
        chosen = []
        for group in groups:
            section = config.get(group)
            option = choices.get(group) or (isinstance(section, dict) and section.get("name"))
            if option in today.get_group_options(group):
                chosen.append(f"{group}={option}")
        defaults = today.load_configuration(self.name, chosen, RunMode.RUN)
        return filled(config, plain(defaults, resolve=False))


def compose(app: str, overrides: Sequence[str] = ()) -> Config:
    """The config of `conf/<app>.yaml` under Hydra overrides such as `model.dim=30`."""
    return App(app).compose(overrides)


def filled(config: Any, defaults: Any) -> Any:
    """`config` with the keys that it lacks. A section for another class is left as it is."""
    if not (isinstance(config, dict) and isinstance(defaults, dict)):
        return config
    if config.get("_target_", defaults.get("_target_")) != defaults.get("_target_"):
        return config
    return defaults | {key: filled(value, defaults.get(key)) for key, value in config.items()}


def _escaped(value: Any) -> Any:
    """A saved config is resolved already, so a `${` in it is text."""
    if isinstance(value, dict):
        return {key: _escaped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_escaped, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _folders(given: Path | str | None) -> list[Path]:
    if not given:
        return []
    if not (folder := Path(given).expanduser().resolve()).is_dir():
        raise InputError(f"{folder}: no such folder of configs")
    return [folder]


def refuse_unread(overrides: Sequence[str], configs: Sequence[Config]) -> None:
    """Stop a command that names an input which none of its jobs would read."""
    typed = set(map(key_of, overrides))
    for path, readers in _READ_BY.items():
        group, key = path.split(".")
        sections = [each[group] for each in configs if isinstance(each.get(group), dict)]
        nodes = [each for each in sections if each.get(key) is not None]
        # A script may well loop over embeddings with one path. A data set is never in doubt.
        meant = group == "data" or (path in typed and group not in typed)
        if meant and nodes and not any(node.get("name") in readers for node in nodes):
            raise InputError(
                f"{group}={nodes[0].get('name')} does not read {path}; add {group}={readers[0]}"
            )


@contextmanager
def explained(app: App, overrides: Sequence[str]) -> Iterator[None]:
    """Turn the errors of Hydra and YAML into messages that give the place or the valid choices."""
    try:
        yield
    except InputError:
        raise
    except OverrideParseException as error:
        reason = str(error).split("\n")[1:2] if "while evaluating" in str(error) else []
        advice = "write key=value, and put a value with commas in quotes, as in \"out='a,b'\""
        raise InputError(f"cannot read {error.override!r}: {[*reason, advice][0]}") from error
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML: {' '.join(str(error).split())}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"a config file is not UTF-8 text ({error.reason})") from error
    except (HydraException, OmegaConfBaseException, ValueError) as error:
        message = str(error).partition("Config search path")[0].strip()
        message = message.removeprefix("InputError raised while resolving interpolation: ")
        if "Ambiguous value" in message:
            message = message.splitlines()[0] + ": add -m to sweep, or quote a value with a comma"
        if unknown := re.match(r"Could not override '([^']+)'\.\s+To append", message):
            message = _unknown_key(app, overrides, unknown[1]) or message
        if message.startswith("Error merging") or not message:
            cause = str(error.__cause__).partition("\n")[0]
            message = f"{message}: {cause}".removeprefix(": ")
        raise InputError(message) from error
    except KeyError as error:
        raise InputError(f"the config needs {error}, which is not set") from error


def _unknown_key(app: App, overrides: Sequence[str], key: str) -> str | None:
    if key.startswith("hydra."):
        return None
    with app.opened(overrides) as loader:
        groups = [each for each in overrides if loader.get_group_options(key_of(each))]
        first = [each if _is_call(each) else each.partition(",")[0] for each in groups]
        node = plain(app.load(loader, first, RunMode.MULTIRUN), resolve=False)
    parts, depth = key.split("."), 0
    while depth < len(parts) - 1 and isinstance(node.get(parts[depth]), dict):
        node, depth = node[parts[depth]], depth + 1
    return no_such_key(parts[: depth + 1], list(node))


def _is_call(override: str) -> bool:
    return override.endswith((")", "]"))
