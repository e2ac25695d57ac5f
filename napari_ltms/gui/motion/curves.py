"""The Motion curves dock."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from napari.viewer import Viewer
from numpy.typing import NDArray

from napari_ltms.gui.dialogs import ask_save_path, suggested_path
from napari_ltms.gui.document import Document
from napari_ltms.gui.motion.curve_chart import (
    CurveSettings,
    CurveView,
    frame_positions,
    motion_chart,
    save_numbers,
    shown_units,
)
from napari_ltms.gui.motion.dock import MotionDock
from napari_ltms.gui.motion.measure_panels import MEASURES, measure_panels
from napari_ltms.gui.motion.picker import shown_objects
from napari_ltms.gui.plots.chart import Chart, LegendEntry
from napari_ltms.gui.plots.figure import save_chart
from napari_ltms.gui.plots.plot import Plot
from napari_ltms.gui.widgets import Button, Choice, Text, check_box
from napari_ltms.io.output import staged
from napari_ltms.measure.analysis import CAMERA
from napari_ltms.motion.kinematics import Units
from napari_ltms.progress import Job
from napari_ltms.project.calibration import Calibration, stated_calibration
from napari_ltms.project.project import Project

_VIEWS = frozendict(
    {
        "Motion in image": CurveView(),
        "Motion vs camera": CurveView(relative=True),
        "Speed in image": CurveView(("speed",)),
        "Speed vs camera": CurveView(("speed",), relative=True),
        "12 parameters": CurveView(None),
    }
)
_PAUSE_MS = 35
"""Longer than the time between the mouse events of a stroke."""
_SUFFIXES = (".png", ".svg", ".pdf", ".csv")
_TURN_SECONDS, _TURN_DURING_JOB_SECONDS = 1.5, 0.1
"""A long video is fitted in turns of this length, with the curves so far drawn in between."""
_SCRUB_SECONDS = 0.2
"""Fitting rests for this long after a step of the slider, which it would otherwise slow."""
_NO_CURVES = "There are no curves yet."


@dataclass(frozen=True)
class _Curves:
    chart: Chart
    positions: NDArray[np.floating]
    unfitted: int
    has_real_units: bool


class CurvesDock(MotionDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, _PAUSE_MS)
        self.view = Choice("What to plot. 'vs camera' takes the camera's own motion away.", _VIEWS)
        self.view.setMinimumContentsLength(13)
        self.measure = Choice(
            "Another measure of each object, to plot beside its motion.", MEASURES
        )
        # Their own least widths would widen a laptop's window.
        self.view.setMinimumWidth(130)
        self.measure.setMinimumWidth(90)
        self._calibration = Calibration()
        self.linear = check_box("Linear", "Also draw the model that is linear in time, dashed.")
        self.real_units = check_box(
            "Real units",
            "Use seconds and the pixel size, where they are known. Not for the 12 parameters.",
        )
        self.save_button = Button(
            "Save…",
            "Save what is in view as PNG, SVG or PDF, or its numbers as CSV.",
            self._ask_save,
        )
        self.plot = Plot(
            self.workspace.viewer,
            self.workspace.new_runner(),
            "Click to go to a frame. Scroll to zoom in time; double-click to see it all.",
        )
        self._positions: NDArray[np.floating] = np.zeros(0)
        self._scrubbing_until = 0.0
        controls = [self.view, self.measure, self.spacing, self.linear, self.real_units, Text()]
        self.arrange(controls, self.save_button, self.plot)
        self.view.currentIndexChanged.connect(self.invalidate)
        self.measure.currentIndexChanged.connect(self.start_afresh)
        self.linear.toggled.connect(self.invalidate)
        self.real_units.toggled.connect(self.invalidate)
        self.plot.picked.connect(self._show_frame)
        self.workspace.frame_changed.connect(self._on_step)
        self.show_note(_NO_CURVES)

    def work_for(self, document: Document) -> Callable[[], Job[_Curves | None]]:
        chosen, frame = self.workspace.chosen, self.workspace.frame
        get_analysis = document.analysis()
        measure, before = self.measure.value, self._calibration
        self._calibration = stated_calibration(document.analysed)
        if self._calibration not in (before, Calibration()):
            self.real_units.setChecked(True)
        settings = CurveSettings(
            self.view.value,
            self.spacing.value(),
            self.linear.isChecked(),
            self.real_units.isChecked(),
        )
        turn = _TURN_DURING_JOB_SECONDS if self.workspace.jobs.busy else _TURN_SECONDS

        def work() -> Job[_Curves | None]:
            analysis = yield from get_analysis
            deadline = time.monotonic() + turn
            labels = shown_objects(analysis.project, chosen)
            if not labels:
                return None
            needed = analysis.stale_frames(_frames_of(analysis.project, labels))
            # An edit outdates its frame and the one before; those come first.
            stale = sorted(needed, key=lambda other: other < frame - 1)
            unfitted = 0
            for progress in analysis.update(stale):
                yield progress
                unfitted = progress.total - progress.done
                while unfitted and time.monotonic() < self._scrubbing_until:
                    time.sleep(_SCRUB_SECONDS / 4)
                    yield progress
                if time.monotonic() > deadline:
                    break
            objects = {
                label: LegendEntry(document.name(label), colour=document.colour(label))
                for label in labels
            }
            motion = analysis.motion()
            positions = frame_positions(motion, settings)
            chart = motion_chart(motion, analysis.project.objects, objects, settings)
            if measure:
                units = shown_units(motion, settings)
                panels = yield from measure_panels(measure, analysis, objects, positions, units)
                together = (*chart.panels, *panels)
                chart = replace(chart, panels=together, rows=1 if len(together) == 3 else 2)
            if unfitted:
                note = LegendEntry(f"Fitting: {unfitted:,} frames to go", colour="none")
                chart = replace(chart, legend=(note, *chart.legend))
            real = settings.view.terms and motion.units.of_terms != Units().of_terms
            return _Curves(chart, positions, unfitted, bool(real))

        return work

    def show_result(self, result: _Curves | None) -> None:
        if result is None:
            self.show_note("There are no objects yet. The camera's motion is under Objects.")
            return
        self._positions = result.positions
        self.plot.show_chart(result.chart)
        self.real_units.setEnabled(result.has_real_units)
        self._move_cursor()
        self.save_button.set_missing("Not all frames are fitted yet." if result.unfitted else None)
        if result.unfitted:
            self.invalidate()

    def show_note(self, note: str) -> None:
        self.plot.show_note(note)
        self.save_button.set_missing(_NO_CURVES)

    def save(self, path: Path) -> None:
        chart = self.plot.shown_chart
        assert chart
        write = save_numbers if path.suffix.lower() == ".csv" else save_chart

        def work() -> None:
            with staged(path, overwrite=True) as fresh:
                write(chart, fresh)

        self.workspace.run("Saving the curves", work, lambda _: self.workspace.say(f"Saved {path}"))

    def _ask_save(self) -> None:
        suggestion = suggested_path(self.workspace.clip, "-curves.png")
        if path := ask_save_path(self, "Save the curves", suggestion, _SUFFIXES):
            self.save(path)

    def _on_step(self) -> None:
        self._scrubbing_until = time.monotonic() + _SCRUB_SECONDS
        self._move_cursor()

    def _move_cursor(self) -> None:
        if self.workspace.frame < len(self._positions):
            self.plot.move_cursor(float(self._positions[self.workspace.frame]))

    def _show_frame(self, x: float) -> None:
        self.workspace.show_frame(int(np.abs(self._positions - x).argmin()))


def _frames_of(project: Project, labels: list[int]) -> list[int] | None:
    """The frames that hold any of the objects. The camera is in all, which is None."""
    if CAMERA in labels:
        return None
    present = [one.frames for label, one in project.objects.items() if label in labels]
    return np.unique(np.concatenate([np.zeros(0, np.intp), *present])).tolist()
