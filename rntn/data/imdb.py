"""The film reviews in the training part of the Large Movie Review Dataset (Maas et al. 2011)."""

import re
import tarfile
from pathlib import Path

from rntn.downloads import Download, fetch, prepared_copy
from rntn.storage import cache_dir, replacing

ARCHIVE = Download(
    url="https://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz",
    sha256="c40f74a18d3b61f90feba1e17730e0d38e8b97c05fde7008942e91923d1658fe",
    alternative="Or set embedding.corpus to a text file of your own.",
)
NAME = "imdb-reviews.txt"
_REVIEW = re.compile(r"aclImdb/train/(pos|neg|unsup)/[^/]+\.txt")


def imdb_reviews() -> Path:
    """A text file of the 75,000 reviews, one a line, without their labels."""
    path = prepared_copy(NAME) or cache_dir() / "downloads" / NAME
    if not path.is_file():
        with (
            tarfile.open(fetch(ARCHIVE), "r|gz") as archive,
            replacing(path) as scratch,
            scratch.open("wb") as reviews,
        ):
            for member in archive:
                if _REVIEW.fullmatch(member.name) and (review := archive.extractfile(member)):
                    reviews.write(b" ".join(review.read().splitlines()) + b"\n")
    return path
