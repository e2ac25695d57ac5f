import atexit
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Give each of several test processes its own screen, so that none takes another's focus."""
    if hasattr(config, "workerinput") and shutil.which("Xvfb"):
        command = ["Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1600x1000x24"]
        screen = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        atexit.register(screen.terminate)
        os.environ["DISPLAY"] = f":{int(screen.stdout.readline())}"


@pytest.fixture(scope="session", autouse=True)
def own_receipts(tmp_path_factory):
    """Exports leave no record with the user's data."""
    folder = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("napari_ltms.io.receipts.user_state_path", lambda *_, **__: folder)
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real videos, flows and masks, which the project does not ship."""
    folder = os.environ.get("LTMS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LTMS_TEST_DATA does not name a folder")
    return Path(folder)
