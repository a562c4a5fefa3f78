"""Public files, found in `RNTN_DATA` or downloaded once, and checked against their hash."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

from rntn.errors import InputError
from rntn.storage import cache_dir, file_hash, locked

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    alternative: str
    """What to try without the file; it ends the message of a failed download."""
    local_name: str = ""
    """Its path in `RNTN_DATA` and in the cache, if that is not the last part of its address."""

    @property
    def name(self) -> str:
        return self.local_name or self.url.rpartition("/")[2]


def fetch(download: Download) -> Path:
    """The local path of a public file."""
    folder = cache_dir() / "downloads"
    if (given := os.environ.get("RNTN_DATA")) and (path := Path(given, download.name)).is_file():
        if file_hash(path) != download.sha256:
            raise InputError(f"{path} is not the file at {download.url}: its SHA-256 differs")
        return path
    path = folder / download.name
    if path.is_file() and file_hash(path) == download.sha256:
        return path

    import pooch

    log.info("downloading %s", download.url)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        with locked(folder):
            downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
            pooch.retrieve(
                download.url, download.sha256, path.name, path.parent, downloader=downloader
            )
    except (OSError, ValueError) as error:
        cause = type(error).__name__
        if not isinstance(error, OSError):
            cause = "the server sent something else, such as an error page"
        raise InputError(
            f"could not download {download.name} ({cause}).\n"
            f"Get it from {download.url} and put it in {folder}, or in the folder that RNTN_DATA "
            f"names, as {download.name}.\n{download.alternative}"
        ) from error
    return path


def prepared_copy(name: str) -> Path | None:
    """The file of this name, plain or compressed, in that folder or one directly inside it."""
    if not (folder := os.environ.get("RNTN_DATA")):
        return None
    patterns = [
        f"{inside}{name}{end}" for inside in ("", "*/") for end in ("", ".gz", ".bz2", ".xz")
    ]
    return next((path for pattern in patterns for path in sorted(Path(folder).glob(pattern))), None)
