import gc
import os
import shutil
from pathlib import Path

import pytest

from miner import tuning

_STARTED_IN = Path.cwd()
# The programs that tests start, and where they come from.
_PACKAGES = {
    "redis-server": "redis-server",
    "chromium": "chromium",
    "firefox-esr": "firefox-esr",
    "nginx": "nginx-light",
    "openssl": "openssl",
    "java": "default-jre-headless",
    "initdb": "postgresql",
    "weed": "seaweedfs from conda-forge, as tests/run does where there is micromamba",
}


def pytest_collection_finish():
    # Otherwise every full collection of garbage walks all that was imported.
    gc.freeze()


def _find(name):
    # Debian keeps PostgreSQL's programs off the PATH, and nginx off that of most users.
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    found = found or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    return Path(found or pytest.skip(f"needs {name}: install {_PACKAGES[name]}"))


@pytest.fixture(scope="session")
def program():
    """Gives a program's path, or skips the test where it is not installed."""
    return _find


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """A test that tries to start a program which is not installed skips, and so does one whose fixture tries."""
    try:
        return (yield)
    except FileNotFoundError as error:
        if error.filename in _PACKAGES:
            _find(error.filename)
        raise


pytest_runtest_setup = pytest_runtest_call


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real tables, which holds tables/, known/ and wild/. The project does not carry them."""
    folder = os.environ.get("ROUGHMINE_TEST_DATA")
    if not folder:
        pytest.skip("needs real tables: set ROUGHMINE_TEST_DATA to their folder")
    return _STARTED_IN / folder


@pytest.fixture
def one_fold(monkeypatch):
    """For tests that do not judge the estimate. It stops after one fold, as on a large table, and not five."""
    monkeypatch.setattr(tuning, "TESTED_ROWS", 1)
    monkeypatch.setattr(tuning, "TESTED_EVENTS", 0)
