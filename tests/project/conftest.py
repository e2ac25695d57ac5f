import pytest

from napari_ltms.project.project import Project
from tests.project.editing import SHAPE


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "napari_ltms.project.unnamed.user_data_path", lambda *_, **__: tmp_path / "user data"
    )


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "work.ltms", SHAPE) as project:
        yield project
