import os
from pathlib import Path

import pytest

_STARTED_IN = Path.cwd()


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real tables, which holds tables/, known/ and wild/. The project does not carry them."""
    folder = os.environ.get("ROUGHMINE_TEST_DATA")
    if not folder:
        pytest.skip("needs real tables: set ROUGHMINE_TEST_DATA to their folder")
    return _STARTED_IN / folder
