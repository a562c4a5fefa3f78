"""Where a job writes: `out`, Hydra's own keys for that, or a folder that the run names itself."""

import os
from pathlib import Path

from omegaconf import DictConfig, OmegaConf

from rntn.config.adapter import as_written, plain, use_strict_resolver
from rntn.errors import InputError
from rntn.settings import Config

# The values in conf/hydra/env/default.yaml.
_DEFAULTS = {
    "hydra.run.dir": "${hydra.runtime.output_dir}",
    "hydra.sweep.dir": "${hydra.runtime.cwd}/outputs",
    "hydra.sweep.subdir": "${hydra.runtime.output_dir}",
}


def job_config(config: DictConfig, sweep: bool) -> Config:
    """A job's settings, with its own folder as `out`, or else its sweep's folder as `sweep`."""
    if config.hydra.job.chdir:
        raise InputError(
            "hydra.job.chdir=true is not supported: jobs share a process, and paths stay relative "
            "to where the command was given"
        )
    key = "hydra.sweep.dir" if sweep else "hydra.run.dir"
    named = own = sweep_folder(config) if sweep else _folder(config, key)
    if sweep and named:
        subdir = _given(config, "hydra.sweep.subdir")
        own = subdir and named / subdir
    if own:
        set_output_dir(config, own)
    out = _given(config, "out")
    if out and not _is_among(out, named, own):
        raise InputError(f"out={out} and {key}={named} disagree; give only one of them")
    settings = {name: each for name, each in plain(config).items() if not sweep or name != "search"}
    if own:
        return settings | {"out": str(own)}
    return settings | {"sweep": str(named)} if sweep else settings


def sweep_folder(config: DictConfig) -> Path:
    """The folder of all a sweep's jobs. This makes it Hydra's too."""
    folder = _folder(config, "hydra.sweep.dir") or Path("outputs")
    config.hydra.sweep.dir = str(folder)
    return folder


def set_output_dir(config: DictConfig, folder: Path) -> None:
    """Tell Hydra, and so its callbacks and logs, where the job writes."""
    config.hydra.runtime.output_dir = os.path.abspath(folder)  # noqa: PTH100


def _folder(config: DictConfig, key: str) -> Path | None:
    return _given(config, key) or _given(config, "out")


def _given(config: DictConfig, key: str) -> Path | None:
    if key in _DEFAULTS and as_written(config, key) == _DEFAULTS[key]:
        return None
    use_strict_resolver()
    value = OmegaConf.select(config, key, throw_on_missing=True)
    if isinstance(value, bool) or not isinstance(value, str | int | os.PathLike | None):
        raise InputError(f"{key}={value}: should be a folder's name; put it in quotes")
    return None if value is None else Path(str(value)).expanduser()


def _is_among(folder: Path, *others: Path | None) -> bool:
    return any(other and folder.resolve() == other.resolve() for other in others)
