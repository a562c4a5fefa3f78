import numpy as np
import pytest

from rntn.config.compose import compose
from rntn.embeddings.settings import EmbeddingSettings
from rntn.settings import validated


@pytest.fixture(scope="session")
def gensim():
    return pytest.importorskip("gensim.models", reason="scripts/setup_gensim installs gensim")


@pytest.fixture(scope="session")
def embedding():
    """Settings of a kind, with some of its defaults changed."""
    defaults = {}

    def settings(name, **changes):
        if name not in defaults:
            defaults[name] = compose("embed", [f"embedding={name}"])["embedding"]
        return validated(EmbeddingSettings, defaults[name] | changes)

    return settings


@pytest.fixture(scope="session")
def ragged():
    """Lines of 0 to 70 words, with Zipf's frequencies."""
    rng = np.random.default_rng(0)
    sizes = [0, 1, 2, 70, 1, 0, 0, 3, 22, 23, 44, *rng.integers(1, 15, 12)]
    return [[f"w{word % 13}" for word in rng.zipf(1.3, size)] for size in sizes]


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    """A file whose lines mostly keep to one of eight topics. A word's first letter is its topic."""
    rng, names = np.random.default_rng(0), np.array(list("bcdfghjk"))
    stray = rng.random((2000, 10)) < 0.15
    first = np.where(stray, rng.choice(names, (2000, 10)), rng.choice(names, (2000, 1)))
    lines = map(" ".join, first + rng.choice(list("abcdefghijkl"), (2000, 10)))
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text("\n".join(lines))
    return path
