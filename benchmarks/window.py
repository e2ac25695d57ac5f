"""How the real window responds: strokes, slider steps, curves, and a running job.

xvfb-run python -m benchmarks.window DATA

A step is timed until the canvas has been drawn, and compared with a step in the same window
with the plugin's docks closed. A stroke is compared with one on a plain Labels layer, and
Segment with the same job in a process that has no window.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import napari
import numpy as np
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QApplication

from benchmarks.playback import write_1080p
from napari_ltms.gui.readers import open_path
from napari_ltms.gui.workspace import Workspace
from napari_ltms.io.video import as_video
from napari_ltms.jobs.segment import segment
from napari_ltms.progress import finish
from napari_ltms.project.opening import new_project, open_clip
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
from tests.gui.driving import DOCKS, drag, pause, settle

STEPS = 40
STEP_INTERVAL = 1 / 30
"""Seconds between slider steps, as when an arrow key is held down."""
MOVES = 10
"""Mouse events in a stroke."""
RUNS = 3
"""Of Segment, after one that does the one-off imports."""


def report(name, value, unit, target=""):
    print(f"{name:<52}{value:>8.2f} {unit:<3} {target}", flush=True)


def seconds_until(signal, action, accept=lambda *_: True):
    loop = QEventLoop()

    def check(*values):
        if accept(*values):
            loop.quit()

    signal.connect(check)
    start = time.perf_counter()
    QTimer.singleShot(0, action)
    loop.exec()
    signal.disconnect(check)
    return time.perf_counter() - start


def stroke(layer, frame, row):
    layer.mode, layer.brush_size = "paint", 30
    drag(layer, [(frame, row, 100 + 15 * move) for move in range(MOVES)])


def stroke_ms(workspace, layer):
    workspace.viewer.layers.selection.active = layer
    times = []
    for row in range(100, 1000, 60):
        start = time.perf_counter()
        stroke(layer, workspace.frame, row)
        times.append(time.perf_counter() - start)
        settle(workspace)
    return 1000 * np.median(times)


def step_ms(workspace):
    times = []
    for frame in range(STEPS):
        start = time.perf_counter()
        workspace.show_frame(frame)
        QApplication.processEvents()
        times.append(time.perf_counter() - start)
        pause(STEP_INTERVAL)
    return 1000 * np.median(times)


def open_project(workspace, clip, path):
    """With a moving box in every frame."""
    length, height, width = clip.shape
    with new_project(clip, path) as project, project.draft("Boxes") as draft:
        for frame in range(length):
            labels = np.zeros((height, width), np.uint16)
            left = frame % (width // 2)
            labels[height // 3 : height // 2, left : left + width // 6] = 1
            draft.write(frame, labels)
        draft.commit()
    workspace.viewer.layers.clear()
    open_path(workspace, path)


def show_docks(workspace, shown):
    for name in DOCKS:
        workspace.open_dock(name).parentWidget().setVisible(shown)
    settle(workspace, timeout=600)


def compare_steps(workspace):
    show_docks(workspace, True)
    full = step_ms(workspace)
    # A larger canvas takes longer to draw, and would flatter the docks.
    canvas = workspace.viewer.window._qt_viewer.canvas.native
    largest = canvas.maximumSize()
    canvas.setMaximumSize(canvas.size())
    show_docks(workspace, False)
    bare = step_ms(workspace)
    canvas.setMaximumSize(largest)
    show_docks(workspace, True)
    report("Slider step with all docks, 1080p", full, "ms")
    report("  over a step with no docks", full / bare, "x", "at most 1.5")


def editing(workspace, data, folder):
    write_1080p(data, folder / "1080p.mp4", STEPS)
    open_project(workspace, open_clip(folder / "1080p.mp4"), folder / "1080p.ltms")
    compare_steps(workspace)
    layer, plot = workspace.document.layer, workspace.open_dock("Motion curves").plot
    report(f"Stroke of {MOVES} mouse events, 1080p", stroke_ms(workspace, layer), "ms", "under 16")
    delays = []
    for row in range(130, 1000, 120):
        settle(workspace)
        delays.append(
            seconds_until(plot.drawn, lambda row=row: stroke(layer, workspace.frame, row))
        )
    report("From a stroke to redrawn curves", 1000 * np.median(delays), "ms", "under 150")
    show_docks(workspace, False)
    plain = workspace.viewer.add_labels(np.array(layer.data))
    report("The stroke on a plain Labels layer", stroke_ms(workspace, plain), "ms")


def length(workspace, data, folder):
    """The curves of 10,000 frames are still being fitted while these steps are taken."""
    long = open_clip(data / "videos" / "mouse_video.mp4")
    times = {}
    for frames in (100, 10_000):
        video = as_video(np.broadcast_to(long.video[0], (frames, *long.video.shape[1:])))
        open_project(workspace, Clip(video), folder / f"{frames}.ltms")
        workspace.viewer.layers.insert(0, napari.layers.Image(video, rgb=True))
        for name in DOCKS:
            workspace.open_dock(name)
        pause(2)
        times[frames] = step_ms(workspace)
    report("Slider step at 10,000 frames over 100", times[10_000] / times[100], "x", "about 1")


def segment_alone(path, folder):
    start = time.perf_counter()
    clip = open_clip(path)
    with new_project(clip, folder / "alone.ltms", overwrite=True) as project:
        finish(segment(project, clip, SegmentSettings()))
        return time.perf_counter() - start


def segment_in_window(workspace, path):
    """Seconds from pressing Segment to the first masks and to the end, and of two stalls.

    One is the press, which adds the masks layer. The other is the longest after it.
    """
    if workspace.project:
        workspace.project.close(discard=True)
    workspace.viewer.layers.clear()
    open_path(workspace, path)
    show_docks(workspace, True)
    dock = workspace.open_dock("Segment")
    settle(workspace)
    beats, timer = [], QTimer()
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    start = time.perf_counter()
    first = seconds_until(workspace.labels_changed, lambda: (timer.start(5), dock.segment()))
    rest = seconds_until(workspace.jobs.busy_changed, lambda: None) if workspace.jobs.busy else 0
    timer.stop()
    return first, first + rest, beats[0] - start, np.diff(beats).max()


def running(workspace, data, folder):
    path, runs = data / "davis-train" / "videos" / "bear.mp4", []
    workspace.viewer.layers.clear()
    # In this process the other run would leave an OpenMP team behind, which slows the next one.
    with ProcessPoolExecutor(1, get_context("spawn")) as windowless:
        for _ in range(1 + RUNS):
            settle(workspace)
            alone = windowless.submit(segment_alone, path, folder).result()
            runs.append((alone, *segment_in_window(workspace, path)))
    alone, first, whole, press, stall = np.median(runs[1:], axis=0)
    report("First masks after pressing Segment", first, "s", "under 3")
    report("The stall of that press, which adds the masks layer", 1000 * press, "ms")
    report("Longest stall in the job", 1000 * stall, "ms", "under 100")
    report("Segment in the window over without one", whole / alone, "x", "at most 1.1")

    dock, jobs = workspace.open_dock("Segment"), workspace.jobs
    delays = []
    for wait in (0.3, 0.7, 1.1):
        workspace.clip.clear_cache()
        dock.segment()
        pause(wait)
        if jobs.busy:
            delays.append(seconds_until(jobs.busy_changed, jobs.cancel))
        settle(workspace)
    report("Longest wait after Cancel", max(delays), "s", "under 1")


def main(data):
    workspace = Workspace.of(napari.Viewer())
    workspace.viewer.window.set_geometry(0, 0, 1366, 768)
    with tempfile.TemporaryDirectory() as folder:
        for part in (editing, length, running):
            part(workspace, data, Path(folder))
        workspace.project.close(discard=True)
        workspace.viewer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
