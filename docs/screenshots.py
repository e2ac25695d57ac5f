"""Make the pictures in docs/images from the real window, on the sample and generated footage.

xvfb-run -s "-screen 0 1366x768x24" python -m docs.screenshots [FOLDER]
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import napari
import numpy as np
from PIL import Image

from napari_ltms.gui.activity import PLUGIN
from napari_ltms.gui.workspace import Workspace
from tests.arenas import arena, filmed, floor, wander
from tests.gui.driving import pause, settle

WINDOW = 1366, 768
ANIMATION = 820, 461
ANIMATION_STEP = 4
"""Frames of the sample between pictures of the animation."""


def grab(widget):
    pause(0.2)
    image = widget.screen().grabWindow(widget.window().winId()).toImage()
    corner = widget.mapTo(widget.window(), widget.rect().topLeft())
    return Image.fromqimage(image.copy(widget.rect().translated(corner))).convert("RGB")


def save(picture, path):
    if path.suffix == ".png":
        picture = picture.quantize(dither=Image.Dither.NONE)
    picture.save(path, optimize=True, quality=80)


def save_animation(pictures, path):
    """`pictures` are (image, milliseconds). With one palette, only what changes is stored."""
    small = [picture.resize(ANIMATION, Image.Resampling.LANCZOS) for picture, _ in pictures]
    before_and_after = Image.fromarray(np.vstack([small[0], small[-1]]))
    palette = before_and_after.quantize(192, Image.Quantize.FASTOCTREE)
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in small)
    durations = [duration for _, duration in pictures]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)


def make_pictures(workspace, folder, frames=None):
    """`frames` shortens the work to the sample's first few."""
    folder.mkdir(exist_ok=True)
    viewer, window = workspace.viewer, workspace.window
    viewer.theme = "dark"
    viewer.window.set_geometry(0, 0, *WINDOW)
    (video,) = viewer.open_sample(PLUGIN, "lawn")
    curves, dock = workspace.open_dock("Motion curves"), workspace.open_dock("Segment")
    frames = frames or len(video.data)
    dock.inputs.frames.last.setValue(frames - 1)
    settle(workspace)
    viewer.reset_view(margin=0)
    animation = [(grab(window), 1200)]
    dock.segment_button.click()
    animation.append((grab(window), 600))
    settle(workspace)
    for frame in range(0, frames, ANIMATION_STEP):
        workspace.show_frame(frame)
        animation.append((grab(window), 220))
    save_animation(animation, folder / "demo.gif")

    workspace.show_frame(frames * 2 // 5)
    save(grab(window), folder / "segmented.jpg")
    save(grab(curves), folder / "curves.png")
    workspace.choose([1])
    curves.view.setCurrentText("12 parameters")
    settle(workspace)
    save(grab(curves), folder / "parameters.png")
    workspace.choose([])
    flows = workspace.open_dock("Reconstructed flows")
    settle(workspace)
    save(grab(flows), folder / "flows.jpg")
    flows.parentWidget().hide()
    curves.parentWidget().hide()
    workspace.project.confirm(workspace.frame)
    review = workspace.open_dock("Review")
    workspace.say("")
    settle(workspace)
    save(grab(review), folder / "review.png")
    dock.views.volume.click()
    settle(workspace)
    save(grab(window.centralWidget()).reduce(2), folder / "space-time.jpg")
    picture_a_doubt(workspace, folder, 2 * frames)


def picture_a_doubt(workspace, folder, frames):
    """On generated animals that look alike and keep crossing."""
    viewer, size = workspace.viewer, (240, 320)
    viewer.dims.ndisplay = 2
    viewer.layers.clear()
    paths = [wander(frames, seed, (160, 120), (120, 90), speed=0.05) for seed in range(8)]
    viewer.add_image(filmed(arena(paths, floor(size), axes=(13, 5))[0]), name="arena")
    workspace.open_dock("Segment").segment_button.click()
    settle(workspace)
    workspace.open_dock("Review").press("doubt")
    settle(workspace)
    save(grab(workspace.window), folder / "doubt.jpg")


def main(folder):
    # The reader's own unnamed projects would show in the Segment dock.
    with (
        tempfile.TemporaryDirectory() as empty,
        patch("napari_ltms.project.unnamed.user_data_path", return_value=Path(empty)),
    ):
        workspace = Workspace.of(napari.Viewer())
        make_pictures(workspace, folder)
        workspace.viewer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("images"))
