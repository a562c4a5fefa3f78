"""Public files, found in `RNTN_DATA` or downloaded once, and checked against their hash."""

import logging
import os
import time
from dataclasses import dataclass
from pathlib import Path

from rntn.errors import InputError
from rntn.storage import cache_dir, file_hash, locked

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 10
WAITS_SECONDS = (0.5, 1, 2)
"""The pauses between attempts."""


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

    log.info("downloading %s", download.url)
    try:
        with locked(folder):
            _retrieve(download, path)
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


def _retrieve(download: Download, path: Path) -> None:
    """Download a file, again and again if need be. A wrong hash is a `ValueError`."""
    import pooch

    pooch.get_logger().setLevel(logging.WARNING)
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    for wait in (*WAITS_SECONDS, None):
        try:
            pooch.retrieve(
                download.url, download.sha256, path.name, path.parent, downloader=downloader
            )
            return
        except (OSError, ValueError) as error:
            status = getattr(getattr(error, "response", None), "status_code", None) or 0
            refused = 400 <= status < 500 and status not in (408, 429)
            if refused or wait is None:
                raise
            log.info("the download failed (%s); trying again in %g s", type(error).__name__, wait)
            time.sleep(wait)


def prepared_copy(name: str) -> Path | None:
    """The file of this name, plain or compressed, in that folder or one directly inside it."""
    if not (folder := os.environ.get("RNTN_DATA")):
        return None
    patterns = [
        f"{inside}{name}{end}" for inside in ("", "*/") for end in ("", ".gz", ".bz2", ".xz")
    ]
    return next((path for pattern in patterns for path in sorted(Path(folder).glob(pattern))), None)
