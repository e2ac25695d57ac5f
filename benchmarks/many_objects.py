"""How long the window is held up by a project with many objects, and by adding its masks.

xvfb-run python -m benchmarks.many_objects [COUNT ...]

A stall is the processor time of the window's thread between two turns of its event loop. Each
figure is the longest stall from an action until the window is at rest, as the median of some runs.
"""

import sys
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QTimer

from benchmarks.common import write_video
from napari_ltms.gui.readers import open_path
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.opening import new_project, open_clip
from tests.footage import moving_frames
from tests.gui.driving import settle

FRAMES, SIZE, CELL = 20, (240, 320), 4
RUNS = 3


def longest_stall_ms(workspace, action):
    beats, timer = [time.thread_time()], QTimer()
    timer.timeout.connect(lambda: beats.append(time.thread_time()))
    timer.start(1)
    QTimer.singleShot(0, action)
    settle(workspace)
    return 1000 * np.diff(beats).max()


def write_project(movie, path, count):
    """Half of the objects are in the first half of the frames, and the others in the second."""
    with new_project(open_clip(movie), path) as project, project.draft("Cells") as draft:
        for frame in range(FRAMES):
            cells = np.zeros(np.array(SIZE) // CELL, np.uint16)
            first = 1 + (frame >= FRAMES // 2) * count // 2
            cells.flat[: count // 2] = np.arange(first, first + count // 2)
            draft.write(frame, cells.repeat(CELL, 0).repeat(CELL, 1))
        draft.commit()


def actions(workspace):
    review = workspace.open_dock("Review")
    settle(workspace)
    yield "Rename an object", lambda: workspace.project.rename(1, str(time.time()))
    yield "Choose one object", lambda: workspace.choose([max(workspace.chosen, default=0) + 1])
    yield "Choose all objects", lambda: (workspace.choose([]), review.table.selectAll())
    yield "Step to the next frame", lambda: workspace.show_frame(workspace.frame + 1)
    workspace.choose([])
    curves = workspace.open_dock("Motion curves")
    settle(workspace)
    yield "List the objects of the curves", curves.objects.fill
    curves.parentWidget().hide()


def adding_masks(workspace, movie):
    for _ in range(RUNS):
        workspace.viewer.layers.clear()
        open_path(workspace, movie)
        dock = workspace.open_dock("Segment")
        settle(workspace)
        yield longest_stall_ms(workspace, dock.ensure_project)


def main(counts):
    workspace = Workspace.of(napari.Viewer())
    workspace.viewer.window.set_geometry(0, 0, 1366, 768)
    with tempfile.TemporaryDirectory() as folder:
        write_video(movie := Path(folder, "movie.mp4"), moving_frames(FRAMES, SIZE), SIZE)
        stalls = ", ".join(f"{stall:.0f}" for stall in adding_masks(workspace, movie))
        print(f"Adding the masks layer, for each video in turn: {stalls} ms")
        for count in counts:
            write_project(movie, path := Path(folder, f"{count}.ltms"), count)
            workspace.viewer.layers.clear()
            open_path(workspace, path)
            for name, action in actions(workspace):
                stall = np.median([longest_stall_ms(workspace, action) for _ in range(RUNS)])
                print(f"{count:>6} objects  {name:<32}{stall:>7.0f} ms", flush=True)
        workspace.viewer.close()


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [500, 5000])
