"""Composing a config with Hydra."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import hydra
import hydra.version
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rntn.errors import InputError
from rntn.settings import Config, no_such_key
from rntn.storage import shipped

_NOT_IN_HYDRA_GRAMMAR = re.compile(r"[^\x00-\x7f]|[&#!;~]")

# Keys that do nothing without one of these options of their group.
_READ_BY = {
    **{f"data.{key}": ("files",) for key in ("train", "dev", "test")},
    **{f"split.{key}": ("kfold",) for key in ("k", "fold")},
    "embedding.path": ("file",),
    "embedding.corpus": ("sgns", "cbow", "glove", "lsa"),
}


@dataclasses.dataclass(frozen=True)
class App:
    """A main config, such as `train`, and where Hydra looks for it and its groups."""

    name: str
    config_dir: Path | str | None = None
    """A user's folder of more options."""
    config_path: Path | str | None = None
    """The main config's folder, if it is not ours."""

    def compose(self, overrides: Sequence[str]) -> Config:
        with self.context(), explained(self, overrides):
            config = resolved(hydra.compose(self.name, list(map(quoted, overrides))))
        refuse_unread(overrides, [config])
        return config

    @contextmanager
    def context(self) -> Iterator[None]:
        """Point Hydra at these configs, and then give back those of the caller's own app."""
        folders = [self.config_path, shipped("conf"), self.config_dir]
        first, *others = found = [Path(each).expanduser().resolve() for each in folders if each]
        if missing := [folder for folder in found if not folder.is_dir()]:
            raise InputError(f"{missing[0]}: no such folder of configs")
        search_path = create_config_search_path(str(first))
        for folder in others:
            search_path.prepend("rntn", f"file://{folder}", SearchPathQuery(provider="schema"))
        outer = GlobalHydra.instance().hydra
        GlobalHydra.instance().clear()
        try:
            hydra.version.setbase("1.3")
            Hydra.create_main_hydra2(self.name, search_path)
            yield
        finally:
            GlobalHydra.instance().hydra = outer


def compose(app: str, overrides: Sequence[str] = ()) -> Config:
    """The config of `conf/<app>.yaml` under Hydra overrides such as `model.dim=30`."""
    return App(app).compose(overrides)


def refuse_unread(overrides: Sequence[str], configs: Sequence[Config]) -> None:
    """Stop a command that names an input which none of its jobs would read."""
    typed = {each.partition("=")[0].lstrip("+") for each in overrides}
    for path, readers in _READ_BY.items():
        group, key = path.split(".")
        nodes = [each[group] for each in configs if each.get(group, {}).get(key) is not None]
        # A script may well loop over embeddings with one path. A data set is never in doubt.
        meant = group == "data" or (path in typed and group not in typed)
        if meant and nodes and not any(node["name"] in readers for node in nodes):
            raise InputError(
                f"{group}={nodes[0]['name']} does not read {path}; add {group}={readers[0]}"
            )


def resolved(config: DictConfig) -> Config:
    plain = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return cast(Config, OmegaConf.to_container(plain, resolve=True, throw_on_missing=True))


def quoted(override: str) -> str:
    """Quote values that Hydra's grammar would refuse bare, such as a path with an accent."""
    key, equals, values = override.partition("=")
    if not equals or values.startswith(("'", '"', "[", "{")):
        return override
    return f"{key}=" + ",".join(
        "'" + value.replace("'", "\\'") + "'" if _NOT_IN_HYDRA_GRAMMAR.search(value) else value
        for value in values.split(",")
    )


@contextmanager
def explained(app: App, overrides: Sequence[str]) -> Iterator[None]:
    """Turn Hydra's errors into messages that list the valid choices."""
    try:
        yield
    except OverrideParseException as error:
        raise InputError(
            f"cannot read {error.override!r}: write key=value, and put a value with brackets, "
            "commas or quotes inside quotes, as in \"out='a (1)'\""
        ) from error
    except (HydraException, OmegaConfBaseException) as error:
        message = str(error).partition("Config search path")[0].strip()
        if "Ambiguous value" in message:
            message = message.splitlines()[0] + ": add -m to sweep, or quote a value with a comma"
        if unknown := re.match(r"Could not override '([^']+)'", message):
            message = _unknown_key(app, overrides, unknown[1])
        raise InputError(message or str(error.__cause__)) from error


def _unknown_key(app: App, overrides: Sequence[str], key: str) -> str:
    groups = [each for each in overrides if (shipped("conf") / each.partition("=")[0]).is_dir()]
    node = app.compose([each.partition(",")[0] for each in groups if not each.startswith(key)])
    parts, depth = key.split("."), 0
    while depth < len(parts) - 1 and isinstance(node.get(parts[depth]), dict):
        node, depth = node[parts[depth]], depth + 1
    return no_such_key(parts[: depth + 1], list(node))
