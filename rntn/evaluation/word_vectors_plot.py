"""A map of words in two dimensions."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from jaxtyping import Float

from rntn.embeddings.vectors import WordVectors, unit_rows
from rntn.errors import InputError
from rntn.storage import printable, replacing

Projection = Literal["tsne", "pca"]

MAX_WORDS = 5000
_PICTURES = (".png", ".svg", ".pdf")


def project(matrix: np.ndarray, method: Projection, seed: int = 0) -> Float[np.ndarray, "words 2"]:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    if method == "pca":
        return PCA(2, random_state=seed).fit_transform(matrix)
    if method != "tsne":
        raise InputError(f"unknown projection {method!r}; choose tsne or pca")
    return TSNE(perplexity=min(30, len(matrix) / 3), random_state=seed).fit_transform(matrix)


def plot_vectors(
    vectors: WordVectors,
    words: Sequence[str],
    path: str | os.PathLike[str],
    method: Projection = "tsne",
    seed: int = 0,
) -> None:
    """Save a picture in which words with similar directions lie close together.

    Args:
        vectors: The vectors.
        words: From 3 to 5,000 of their words.
        path: A `.png`, `.svg` or `.pdf` file.
        method: `tsne` or `pca`.
        seed: The projection's random seed.

    >>> vectors = rntn.WordVectors(["good", "bad", "film"], np.eye(3))
    >>> rntn.plot_vectors(vectors, vectors.words, "map.svg", "pca")
    """
    path = Path(path)
    if path.suffix.lower() not in _PICTURES:
        raise InputError(f"{path}: the name must end in one of {', '.join(_PICTURES)}")
    if not 3 <= len(words) <= MAX_WORDS or vectors.dim < 2:
        raise InputError(
            f"a plot takes 3 to {MAX_WORDS:,} words in 2 or more dimensions, not {len(words):,} "
            f"in {vectors.dim}"
        )
    points = project(unit_rows(np.stack([vectors[word] for word in words])), method, seed)

    from matplotlib.figure import Figure

    side = float(np.clip(0.7 * np.sqrt(len(words)), 6, 30))
    figure = Figure((side, side))
    axes = figure.add_axes((0.02, 0.02, 0.92, 0.96))
    axes.set_axis_off()
    axes.scatter(points[:, 0], points[:, 1], s=6)
    for word, (x, y) in zip(map(printable, words), points, strict=True):
        axes.annotate(word, (x, y), (2, 2), textcoords="offset points", size=8, parse_math=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=130)
