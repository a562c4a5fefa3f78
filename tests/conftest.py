import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

if os.environ.get("RNTN_DATA"):  # Tests change the working folder.
    os.environ["RNTN_DATA"] = str(Path(os.environ["RNTN_DATA"]).resolve())
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Processes share one GPU.
# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # Before `-m` chooses among the tests.
def pytest_collection_modifyitems(items):
    """Besides those that are marked, the tests of whole runs and those on real data are slow."""
    for item in items:
        if item.path.parent.name == "runs" or "real_data" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RNTN_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real_data():
    """Gives the path of a file in RNTN_DATA, or skips the test."""

    def find(name):
        path = Path(os.environ.get("RNTN_DATA", ""), name).resolve()
        if not path.exists():
            pytest.skip(f"{name} is not in the folder that RNTN_DATA names")
        return path

    return find
