import dask.array as da
import numpy as np
import pytest
import tifffile

from tests.footage import moving_frames, write_movie
from tests.gui.driving import FRAMES, SIZE, drag, settle

STACK = np.random.default_rng(0).integers(0, 4000, (6, 3, 40, 50), np.uint16)


def test_masks_cover_the_chosen_plane_of_a_placed_dask_layer(workspace):
    viewer, dock = workspace.viewer, workspace.open_dock("Segment")
    image = viewer.add_image(
        da.from_array(STACK, chunks=(1, 1, 40, 50)),
        scale=(2, 5, 0.5, 0.5),
        translate=(10, 0, 30, -4),
        units=("s", "um", "um", "um"),
    )
    dock.inputs.plane.setValue(2)
    document = dock.ensure_project()
    np.testing.assert_array_equal(document.clip.video[4], STACK[4, 2])
    assert document.layer.data_to_world((4, 0, 7, 9)) == image.data_to_world((4, 2, 7, 9))
    inputs = document.project.inputs
    assert (inputs.pixel_size, inputs.times[3]) == (0.5, 6)

    workspace.show_frame(4)
    assert (viewer.dims.point[:2], workspace.frame) == ((18, 10), 4)
    document.layer.mode = "paint"
    drag(document.layer, [(4, 0, 7, 9)])
    assert document.project.labels[4, 7, 9] == 1


def test_choosing_a_channel_of_a_file_shows_it(workspace, tmp_path):
    tifffile.imwrite(tmp_path / "cells.tif", STACK, imagej=True, metadata={"axes": "TCYX"})
    (layer,) = workspace.viewer.open(tmp_path / "cells.tif", plugin="napari-ltms")
    dock = workspace.open_dock("Segment")
    dock.inputs.channel.setValue(1)
    np.testing.assert_array_equal(layer.data[0], STACK[0, 1])
    assert dock.ensure_project().project.inputs.channel == 1


def test_a_project_made_from_an_array_finds_it_again(workspace, tmp_path):
    viewer, dock = workspace.viewer, workspace.open_dock("Segment")
    viewer.add_image(STACK[:, 0])
    dock.ensure_project()
    dock.files.save_as(tmp_path / "a.ltms")
    settle(workspace)
    viewer.layers.clear()
    viewer.open(tmp_path / "a.ltms", plugin="napari-ltms")
    viewer.add_image(STACK[:, 1])
    assert workspace.clip is None
    viewer.add_image(STACK[:, 0], translate=(0, 5, 6))
    np.testing.assert_array_equal(workspace.clip.video[1], STACK[1, 0])
    assert workspace.document.layer.translate.tolist() == [0, 5, 6]


@pytest.mark.parametrize("frames", [5, FRAMES])
def test_only_the_masks_of_the_video_on_screen_can_be_edited(workspace, dock, tmp_path, frames):
    first, viewer = dock.ensure_project(), workspace.viewer
    review = workspace.open_dock("Review")
    movie = write_movie(tmp_path / "b.mp4", moving_frames(frames, SIZE))
    (second,) = viewer.open(movie, plugin="napari-ltms")
    review.press("confirm")
    assert (workspace.document, first.layer.visible) == (None, False)
    assert not first.project.keyframes()

    dock.inputs.video.value = first.video_layer
    assert [layer.visible for layer in viewer.layers] == [True, True, False]
    assert workspace.document is first
    viewer.layers.selection.active = first.layer
    dock.inputs.video.value = second
    assert (workspace.document, viewer.layers.selection.active) == (None, second)

    dock.ensure_project()
    assert [layer.visible for layer in viewer.layers[1:]] == [False, True, True]
    viewer.layers.selection.active = first.layer
    assert [layer.visible for layer in viewer.layers] == [True, True, False, False]
    assert dock.inputs.video.value is first.video_layer


def test_shapes_become_a_region_in_the_videos_pixels(workspace):
    viewer, dock = workspace.viewer, workspace.open_dock("Segment")
    viewer.add_image(STACK[:, 0], scale=(1, 2, 2), translate=(0, 10, 0))
    box = np.array([(10, 0), (10, 40), (30, 40), (30, 0)])
    dock.inputs.region.value = viewer.add_shapes([box, box], shape_type=["rectangle", "ellipse"])
    rectangle, ellipse = dock.inputs.roi()
    assert set(rectangle) == {(0, 0), (20, 0), (20, 10), (0, 10)}
    np.testing.assert_allclose(np.hypot(*((np.array(ellipse) - (10, 5)) / (10, 5)).T), 1)
