from functools import partial

import pytest

from tests.jobs.exchange.importing import Imported


@pytest.fixture
def imported(tmp_path_factory):
    """Imports a path into a new project, and tells what arrived."""
    return partial(Imported, folder=tmp_path_factory.mktemp("projects"))
