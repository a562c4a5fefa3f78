"""The data that NLTK's lemmatiser, tagger and lexicons need, which users fetch themselves."""

from rntn.errors import InputError

_FOLDERS = {"averaged_perceptron_tagger_eng": "taggers"}


class MissingDataError(InputError):
    """An NLTK package is not installed."""


def require(*packages: str) -> None:
    """Raise an error with the command that fetches those of `packages` that are missing."""
    if missing := [package for package in packages if not _installed(package)]:
        raise MissingDataError(
            f"NLTK data is missing. Fetch it with: python -m nltk.downloader {' '.join(missing)}"
        )


def _installed(package: str) -> bool:
    import nltk.data

    # The downloader leaves some packages, such as WordNet, zipped.
    for name in (package, f"{package}.zip/{package}"):
        try:
            nltk.data.find(f"{_FOLDERS.get(package, 'corpora')}/{name}/")
        except LookupError:
            continue
        return True
    return False
