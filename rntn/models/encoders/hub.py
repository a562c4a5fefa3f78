"""Finding a pretrained model's files, in a folder or on the Hugging Face Hub. None is code."""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rntn.errors import InputError
from rntn.storage import digest, file_hash

_FILES = (
    "config.json",
    "model.safetensors",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.txt",
)
_OF_CONTENT = "files-"


@dataclass(frozen=True)
class Files:
    """One exact version of a model."""

    name: str
    """A folder's absolute path, or a name on the Hub."""
    revision: str
    """The hash of a folder's files, or the Hub's commit."""

    def find(self, file: str) -> Path:
        if not self.revision.startswith(_OF_CONTENT):
            return _download(self.name, file, self.revision)
        if not (path := Path(self.name, file)).is_file():
            raise MissingFileError(f"encoder.name={self.name}: this folder has no {file}")
        return path


class MissingFileError(InputError):
    """A model lacks a file, or the file cannot be reached."""


def locate(name: str, revision: str | None = None) -> Files:
    """A folder of this name if there is one, or else the Hub's model."""
    folder = Path(name).expanduser()
    was_folder = bool(revision and revision.startswith(_OF_CONTENT))
    is_path = folder.is_absolute() or name.startswith(".") or name.count("/") > 1
    if not (was_folder or is_path or (folder.is_dir() and not revision)):
        return Files(name, _download(name, "config.json", revision).parent.name)
    if not folder.is_dir():
        raise InputError(f"encoder.name={name}: there is no such folder")
    stats = {file: (folder / file).stat() for file in _FILES if (folder / file).is_file()}
    folder = folder.resolve()
    hashes = {file: _hash(folder / file, x.st_mtime_ns, x.st_size) for file, x in stats.items()}
    found = Files(str(folder), _OF_CONTENT + digest(hashes))
    if revision not in (None, found.revision):
        raise InputError(
            f"encoder.name={name}: its files are not those of encoder.revision={revision}. "
            "A trained model needs the files that it was trained with"
        )
    return found


def library(name: str) -> Any:
    """Import a package of the `pretrained` extra."""
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise InputError(
            f"encoder=pretrained needs {name.partition('.')[0]}: pip install '.[pretrained]'"
        ) from error


@cache
def _hash(path: Path, modified: int, size: int) -> str:
    return file_hash(path)


@cache  # All the jobs of a sweep get one commit, for one request.
def _download(name: str, file: str, revision: str | None) -> Path:
    hub, errors = library("huggingface_hub"), library("huggingface_hub.errors")
    try:
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise InputError(
            f"encoder.name={name} is neither a folder nor a public model on the Hugging Face Hub. "
            "For a private or gated model, set HF_TOKEN"
        ) from error
    except errors.RevisionNotFoundError as error:
        raise InputError(f"encoder.revision={revision}: {name} has no such revision") from error
    except errors.LocalEntryNotFoundError as error:
        raise MissingFileError(
            f"encoder.name={name}: cannot get {file} from the Hugging Face Hub, and it is not in "
            "the cache. Check the network, or give a folder that holds the model"
        ) from error
    except errors.EntryNotFoundError as error:
        raise MissingFileError(f"encoder.name={name}: this model has no {file}") from error
    except Exception as error:  # The client's transports share no class of errors.
        raise InputError(f"encoder.name={name}: the download of {file} failed: {error}") from error
