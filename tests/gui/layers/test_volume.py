import numpy as np

from napari_ltms.project.object_edits import delete
from tests.gui.driving import settle, square_masks


def test_3d_shows_reduced_copies_and_2d_comes_back_as_it_was(workspace, dock, monkeypatch):
    monkeypatch.setattr("napari_ltms.gui.layers.volume.MOST_FRAMES", 4)
    monkeypatch.setattr("napari_ltms.gui.layers.volume.LONGEST_SIDE", 32)
    viewer, document = workspace.viewer, dock.ensure_project()
    document.layer.data = square_masks()
    workspace.show_frame(9)
    before = list(viewer.layers)

    dock.views.volume.click()
    settle(workspace)
    volume = viewer.layers["square masks in space-time"]
    np.testing.assert_array_equal(volume.data, square_masks()[1::3, 1::2, 1::2])
    assert not volume.editable
    assert dock.inputs.source is before[0]

    workspace.run("Delete", lambda: delete(document.project, [1]), lambda _: workspace.say("Done"))
    settle(workspace)
    assert not viewer.layers["square masks in space-time"].data.any()
    assert workspace.message == ("Done", False)
    document.project.undo()

    dock.views.volume.click()
    assert list(viewer.layers) == before
    assert workspace.frame == 9
    assert viewer.layers.selection.active is document.layer
    assert document.layer.get_value((9, 10, 20)) == 1
