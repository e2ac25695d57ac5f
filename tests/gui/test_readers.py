import shutil
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import pytest
import tifffile
from napari.utils.notifications import notification_manager
from napari_ltms.sample_data import SAMPLE_VIDEO
from npe2 import PluginManifest
from PIL import Image

import napari_ltms
from napari_ltms.gui.layers.video import layer_video
from napari_ltms.gui.readers import get_reader, open_path
from napari_ltms.io.flow_files import write_flo
from napari_ltms.io.video import TIFF_SUFFIXES
from tests.footage import moving_frames
from tests.gui.driving import FRAMES, answer_dialogs, drag, settle

PLUGIN = "napari-ltms"


def test_manifest_is_valid_and_claims_every_kind_of_video():
    manifest = PluginManifest.from_file(Path(napari_ltms.__file__).with_name("napari.yaml"))
    manifest.validate_imports()
    patterns = manifest.contributions.readers[0].filename_patterns
    movies = (".mp4", ".mov", ".avi", ".mkv", ".webm", ".gif", ".mpg", ".mts", ".wmv", ".flv")
    for suffix in (*movies, ".ogv", *TIFF_SUFFIXES, ".flo", ".ltms"):
        assert any(fnmatch(f"a{suffix}", pattern) for pattern in patterns)
    for name in ("flower.png", "workflow.png"):
        assert not any(fnmatch(name, pattern) for pattern in patterns)


def test_what_is_no_video_is_left_to_others_and_the_window_as_it_was(viewer, tmp_path):
    volume = np.zeros((5, 8, 9), np.uint8)
    tifffile.imwrite(tmp_path / "one.tif", volume[0])
    tifffile.imwrite(tmp_path / "planes.tif", volume, ome=True, metadata={"axes": "ZYX"})
    np.save(tmp_path / "table.npy", volume[0])
    Image.fromarray(volume[0]).save(tmp_path / "flow.png")
    (tmp_path / "papers").mkdir()
    viewer.dims.ndisplay = 3
    for path in [*tmp_path.iterdir(), tmp_path / "absent.mp4"]:
        assert get_reader(str(path)) is None
        assert notification_manager.records.pop().message.startswith(str(path))
    assert viewer.dims.ndisplay == 3
    assert not viewer.window.dock_widgets


def test_a_folder_of_frames_opens_on_its_first_frame_beside_the_dock(viewer, tmp_path):
    frames = moving_frames(11)
    (folder := tmp_path / "frames").mkdir()
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / f"{index}.png")
    (layer,) = viewer.open(folder, plugin=PLUGIN)
    np.testing.assert_array_equal(layer.data[10], frames[10])
    assert viewer.dims.current_step[0] == 0
    assert viewer.window.dock_widgets[f"Segment ({PLUGIN})"].inputs.source is layer


def test_flow_lies_over_its_video_with_legend_arrows_and_readout(workspace, dock, tmp_path):
    viewer, legend = workspace.viewer, workspace.legend
    assert not legend.isVisible()
    (folder := tmp_path / "flow").mkdir()
    for index in range(FRAMES - 1):
        write_flo(folder / f"{index}.flo", np.full((24, 32, 2), (index, -1), np.float32))
    (layer,) = viewer.open(folder, plugin=PLUGIN)
    assert dock.inputs.flow.value is layer
    assert layer.data_to_world((0, 23.5, 31.5)) == (0, 47.5, 63.5)

    legend.arrows.setChecked(True)
    viewer.dims.set_current_step(0, 3)
    viewer.cursor.position = (3, 40, 60)
    # The flow is half the video's size, so it counts double.
    assert legend.readout.text() == "u +6.00, v -2.00"
    assert layer.get_status((3, 40, 60), world=True)["value"] == "u +6.00, v -2.00"
    down, right = viewer.layers["Flow arrows"].data[0, 1]
    assert right > 0
    assert right / down == pytest.approx(-3)

    pale = layer.data[3][0, 0]
    legend.limit.setValue(1)
    assert layer.data[3][0, 0].sum() < pale.sum()
    layer.visible = False
    assert not legend.isVisible()


def test_the_sample_comes_with_its_flow_and_masks(workspace):
    video, flow, _ = workspace.viewer.open_sample(PLUGIN, "lawn-truth")
    assert (workspace.document.video_layer, workspace.document.flow_layer) == (video, flow)


@pytest.mark.parametrize(
    ("name", "cause"), [("<b>x.mp4", "is not a video"), ("x.ltms", "is damaged")]
)
def test_a_bad_file_gets_a_plain_message(workspace, tmp_path, name, cause):
    (path := tmp_path / name).write_bytes(b"not what it claims to be" * 100)
    open_path(workspace, path)
    message = workspace.open_dock("Segment").status.message.text()
    assert message.startswith(str(path))
    assert cause in message
    assert not workspace.viewer.layers


def painted_and_closed(dock, path=None):
    workspace, document = dock.workspace, dock.ensure_project()
    document.layer.mode = "paint"
    drag(document.layer, [(0, 10, 10), (0, 10, 30)])
    masks = np.array(document.layer.data)
    if path:
        dock.files.save_as(path)
        settle(workspace)
    workspace.viewer.layers.clear()
    return masks


def test_unnamed_work_is_offered_for_recovery(workspace, dock):
    assert dock.files.recovery.isHidden()
    masks = painted_and_closed(dock)
    assert not dock.files.recovery.isHidden()
    dock.files.recovery.menu().actions()[0].trigger()
    np.testing.assert_array_equal(workspace.document.layer.data, masks)
    assert [layer.name for layer in workspace.viewer.layers] == ["square", "square masks"]
    assert dock.files.recovery.isHidden()


def test_a_moved_video_is_relinked_and_another_refused(
    workspace, dock, movie, tmp_path, monkeypatch
):
    masks = painted_and_closed(dock, tmp_path / "work.ltms")
    moved = shutil.move(movie, tmp_path / "moved.mp4")
    workspace.viewer.open(tmp_path / "work.ltms", plugin=PLUGIN)
    np.testing.assert_array_equal(workspace.document.layer.data, masks)
    assert "square.mp4" in dock.status.message.text()

    find_file = dock.files.relink_button.menu().actions()[0]
    answer_dialogs(monkeypatch, SAMPLE_VIDEO)
    find_file.trigger()
    assert workspace.clip is None
    assert dock.files.relink_button.isVisible()
    answer_dialogs(monkeypatch, moved)
    find_file.trigger()
    assert workspace.project.inputs.video.path == moved
    assert dock.inputs.source.name == "moved"
    assert not dock.files.relink_button.isVisible()


@pytest.mark.filterwarnings("ignore::napari_ltms.errors.InputWarning")
def test_what_a_recording_lacks_is_shown(workspace, tmp_path):
    np.save(path := tmp_path / "stopped.npy", moving_frames(8))
    path.write_bytes(path.read_bytes()[:-10])
    open_path(workspace, path)
    text, is_warning = workspace.message
    assert is_warning
    assert "stopped.npy: is unfinished or truncated: 7 of its 8 frames" in text


def test_a_series_stays_when_the_channel_changes(workspace, tmp_path):
    stack = np.random.default_rng(0).integers(0, 255, (2, 5, 2, 48, 64), np.uint8)
    np.savez(path := tmp_path / "wells.npz", *stack[:, :, :, None])
    open_path(workspace, path, series=1)
    assert np.array_equal(layer_video(workspace.viewer.layers[-1], channel=1), stack[1, :, 1])
