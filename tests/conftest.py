import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real videos, flows and masks, which the project does not ship."""
    folder = os.environ.get("LTMS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LTMS_TEST_DATA does not name a folder")
    return Path(folder)
