"""The features in a real window, each timed from the press of its button."""

from contextlib import contextmanager
from functools import cache, partial
from statistics import median

import napari
from qtpy.QtWidgets import QApplication

from benchmarks.common import seconds
from benchmarks.interfaces import CLICKS
from benchmarks.window import seconds_until
from napari_ltms.gui.readers import open_path
from napari_ltms.gui.workspace import Workspace
from napari_ltms.jobs.exchange.formats import FORMATS
from tests.gui.driving import drag, settle

PATIENCE_S = 600


@cache
def the_workspace():
    workspace = Workspace.of(napari.Viewer())
    workspace.viewer.window.set_geometry(0, 0, 1366, 768)
    return workspace


@contextmanager
def opened(path):
    """The Segment dock, alone, with this video or project open."""
    workspace = the_workspace()
    dock = workspace.open_dock("Segment")
    if path:
        open_path(workspace, path)
    settle(workspace, PATIENCE_S)
    yield dock
    message, is_problem = workspace.message
    assert not is_problem, message
    for other in workspace.viewer.window.dock_widgets.values():
        other.parentWidget().setVisible(other is dock)
    workspace.stop_work()
    workspace.project.close(discard=True)
    workspace.viewer.layers.clear()
    settle(workspace, PATIENCE_S)


def job_seconds(workspace, press):
    def start():
        press()
        if not workspace.jobs.busy:
            workspace.jobs.busy_changed.emit(False)  # it was refused, which `opened` reports

    return seconds_until(workspace.jobs.busy_changed, start, lambda busy: not busy)


def open_project(case, folder):
    with opened(None) as dock:
        path = case.project(folder)
        return seconds(open_path, dock.workspace, path) + seconds(QApplication.processEvents)


def segment(case, _, quality):
    with opened(case.video) as dock:
        dock.options.quality.value = quality
        return job_seconds(dock.workspace, dock.segment)


def first_masks(case, _):
    with opened(case.video) as dock:
        dock.options.quality.value = "fast"
        return seconds_until(dock.workspace.labels_changed, dock.segment, bool)


def refine(case, folder):
    with opened(case.project(folder)) as dock:
        return job_seconds(dock.workspace, dock.refine)


def propagate(case, folder, quality):
    with opened(case.project(folder, "corrected")) as dock:
        review = dock.workspace.open_dock("Review")
        review.keyframes.quality.value = quality
        return job_seconds(dock.workspace, partial(review.press, "propagate"))


def click(case, folder):
    with opened(case.project(folder)) as dock:
        workspace, times = dock.workspace, []
        review, layer = workspace.open_dock("Review"), workspace.document.layer
        review.press("click")
        clicks, (height, width) = review.clicks, layer.data.shape[1:]
        for y, x in CLICKS:
            clicks.clear()
            settle(workspace, PATIENCE_S)
            assert clicks.is_on, workspace.message[0]
            press = partial(drag, layer, [(workspace.frame, y * height, x * width)])
            times.append(seconds_until(clicks.changed, press, lambda: clicks.mask is not None))
        return median(times)


def curves(case, folder):
    def draw(workspace):
        workspace.open_dock("Motion curves")
        QApplication.processEvents()
        settle(workspace, PATIENCE_S)

    with opened(case.project(folder)) as dock:
        taken = seconds(draw, dock.workspace)
        assert dock.workspace.open_dock("Motion curves").plot.shown_chart
        return taken


def import_masks(case, _):
    with opened(case.video) as dock:
        return job_seconds(dock.workspace, partial(dock.files.import_file, case.masks))


def export(case, folder, format):
    with opened(case.project(folder)) as dock:
        dock.files.format.value = FORMATS[format]
        return job_seconds(dock.workspace, partial(dock.files.export, folder / "exported"))


FEATURES = {
    "open": open_project,
    "first_masks": first_masks,
    "segment": segment,
    "refine": refine,
    "propagate": propagate,
    "click": click,
    "curves": curves,
    "import": import_masks,
    "export": export,
}
