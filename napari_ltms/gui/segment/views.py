"""Buttons that open the other docks, and the other ways to look at a clip."""

from functools import partial

from qtpy.QtWidgets import QWidget

from napari_ltms.gui.layers.derived import raw_segments_layer
from napari_ltms.gui.layers.tracks import TracksView
from napari_ltms.gui.widgets import Button, lay_out, row
from napari_ltms.gui.workspace import Workspace

_DOCKS = (
    ("Review", "Review", "Check the ids, fix outlines, and carry a fix through time."),
    ("Measure", "Measure", "Calibrate, draw zones, and get distances, speeds and times."),
    ("Curves", "Motion curves", "How each object moves over time."),
    ("Flows", "Reconstructed flows", "The measured flow beside that of the motion models."),
)


class ViewsPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        docks = [
            Button(text, tip, partial(workspace.open_dock, name)) for text, name, tip in _DOCKS
        ]
        self.review = docks[0]
        self.volume = Button(
            "Space-time", "Switch between frames and a 3D volume with time as depth.", self._toggle
        )
        self.raw = Button(
            "Raw segments",
            "Add the K motion segments from which the objects were made, as a read-only layer.",
            self._add_raw_segments,
        )
        tip = "Add each object's path, and who descends from whom, as a Tracks layer."
        self.tracks = Button("Tracks", tip, TracksView.of(workspace).add)
        lay_out(self, row(*docks), row(self.tracks, self.volume, self.raw))
        workspace.document_changed.connect(self._update)
        workspace.jobs.busy_changed.connect(self._update)
        self._update()

    def _update(self) -> None:
        project = self._workspace.project
        self.tracks.set_missing(None if project else "Press Segment or Link first.")
        # A running job may be moving the project's file.
        if not self._workspace.jobs.busy:
            has_raw = project and not project.is_closed and project.has_raw_segments
            self.raw.set_missing(None if has_raw else "Segment has made none for these masks.")

    def _toggle(self) -> None:
        dims = self._workspace.viewer.dims
        dims.ndisplay = 2 if dims.ndisplay == 3 else 3

    def _add_raw_segments(self) -> None:
        document = self._workspace.document
        assert document
        self._workspace.derived.add(raw_segments_layer(document), document)
