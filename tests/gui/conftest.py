import napari
import pytest
from napari.settings import NapariSettings

from napari_ltms.gui.workspace import Workspace
from tests.footage import moving_frames, write_movie
from tests.gui.driving import FRAMES, SIZE, settle


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Keep unnamed projects and napari's settings away from the user's."""
    monkeypatch.setattr(
        "napari_ltms.project.unnamed.user_data_path", lambda *_, **__: tmp_path / "user data"
    )
    monkeypatch.setattr("napari.settings._SETTINGS", NapariSettings(config_path=None))


@pytest.fixture
def workspace(qtbot):
    """That of a real window, the size of a small laptop's screen."""
    viewer = napari.Viewer()
    viewer.window.set_geometry(0, 0, 1366, 768)
    workspace = Workspace.of(viewer)
    yield workspace
    viewer.close()


@pytest.fixture
def viewer(workspace):
    return workspace.viewer


@pytest.fixture
def movie(tmp_path):
    """A square that moves right by one pixel a frame over a still background."""
    return write_movie(tmp_path / "square.mp4", moving_frames(FRAMES, SIZE), crf=8)


@pytest.fixture
def dock(workspace, movie):
    """The Segment dock, with the movie open."""
    workspace.viewer.open(movie, plugin="napari-ltms")
    dock = workspace.open_dock("Segment")
    settle(workspace)
    return dock
