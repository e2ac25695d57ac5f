import numpy as np
import pytest

from napari_ltms.errors import LtmsError
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.progress import finish
from napari_ltms.project.project import Project
from tests.footage import moving_labels


@pytest.fixture
def project(tmp_path):
    with Project.create(tmp_path / "a.ltms", moving_labels().shape) as project:
        yield project


def test_empty_frames_are_copied_only_when_named(project):
    labels = moving_labels()
    assert finish(import_labels(project, labels)) == [0, 1, 2, 4, 5, 6, 7]
    finish(import_labels(project, labels * 0, frames=[1]))
    labels[1] = 0
    np.testing.assert_array_equal(project.labels, labels)


def test_labels_that_do_not_fit_change_nothing(project):
    labels = moving_labels().astype(np.int32)
    with pytest.raises(LtmsError, match="but the video is"):
        finish(import_labels(project, labels[1:]))
    labels[6, 0, 0] = 70_000
    with pytest.raises(LtmsError, match="Frame 6 of the masks holds the id 70000"):
        finish(import_labels(project, labels))
    assert not project.objects
