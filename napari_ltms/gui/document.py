"""A Labels layer with the clip that it describes: ours, backed by a project, or the user's own."""

from collections.abc import Sequence

import numpy as np
from napari.layers import Image, Labels
from napari.viewer import Viewer
from numpy.typing import NDArray
from qtpy.QtCore import QObject, Signal

from napari_ltms.gui.layers.calibration import LayerCalibration
from napari_ltms.gui.layers.foreign import EditWatcher, Mirror, layer_frames
from napari_ltms.gui.layers.masks import MaskLayer
from napari_ltms.gui.layers.placement import Placement, shown_frame
from napari_ltms.io.limits import MAX_ID
from napari_ltms.measure.analysis import Analysis, analysis_of
from napari_ltms.measure.positions import Positions
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
from napari_ltms.project.store import Change
from napari_ltms.video.clip import Clip

_CAMERA_COLOUR = "#8a8f98"


class Document(QObject):
    """Signals arrive in the window's thread, whichever thread made the change."""

    changed = Signal(object)
    """The frames that changed. A new name or colour has none."""
    save_state_changed = Signal()
    _edited = Signal(object)

    def __init__(self, layer: Labels, viewer: Viewer) -> None:
        super().__init__()
        self.layer = layer
        self.project: Project | None = None
        """None for a layer of the user's own."""
        self.positions: Positions | None = None
        self.clip: Clip | None = None
        self.video_layer: Image | None = None
        self.flow_layer: Image | None = None
        self.is_damaged = False
        """Whether a frame of the project has turned out to be unreadable."""
        self._viewer = viewer
        self._is_closed = False
        self._colours: NDArray[np.uint8] | None = None
        self._mirror: Mirror | None = None
        self._analysis: Analysis | None = None
        if isinstance(layer, MaskLayer):
            self.project, self.clip = layer.project, layer.data.clip
            self.positions = Positions(self.project)
            self.project.changed.connect(self._on_project_changed)
            self.project.save_problem_changed.connect(self._on_save_problem)
            self._edited.connect(self._show_edit)
        else:
            self._watcher = EditWatcher(layer, self._on_layer_edited)
        layer.events.colormap.connect(self._on_recoloured)
        self._calibration = LayerCalibration()

    @property
    def source_layer(self) -> Image | None:
        return self.video_layer or self.flow_layer

    @property
    def placement(self) -> Placement:
        return Placement.of(self.layer)

    @property
    def analysed(self) -> Project:
        """The project, or the copy of the user's layer that `analysis` keeps. Needs a clip."""
        if self.project:
            return self.project
        if self._mirror is None:
            assert self.clip
            self._mirror = Mirror(layer_frames(self.layer, self._viewer.dims.point), self.clip)
            self.calibrate()
        return self._mirror.project

    def calibrate(self) -> None:
        """Measure in the scale and units of the layers, now and whenever they change."""
        project, source = self._mirror.project if self._mirror else self.project, self.source_layer
        if project is None or project.is_closed or source is None:
            return
        for layer in (source, self.layer):
            layer.events.scale.connect(self.calibrate)
            layer.events.units.connect(self.calibrate)
        if self._calibration.apply(project, source, self.layer):
            self.changed.emit(())

    def analysis(self) -> Job[Analysis]:
        """Call this in the window's thread. The job, which may run in any, gives the analysis."""
        project, clip, mirror = self.analysed, self.clip, self._mirror

        def job() -> Job[Analysis]:
            if mirror:
                yield from mirror.catch_up()
            # Held here because it is shared only for as long as someone holds it.
            self._analysis = analysis_of(project, clip)
            return self._analysis

        return job()

    def set_clip(self, clip: Clip | None) -> None:
        """Whatever was using the old clip must have stopped."""
        self.clip = clip
        if self.project:
            self.layer.data.clip = clip
        self._close_mirror()

    @property
    def colours(self) -> NDArray[np.uint8]:
        """Each id's colour on the canvas, as a row of RGB."""
        if self._colours is None:
            colormap = self.layer.colormap.model_copy(update={"use_selection": False})
            colours = colormap.map(np.arange(MAX_ID + 1, dtype=np.uint16))[:, :3]
            self._colours = np.round(255 * colours).astype(np.uint8)
        return self._colours

    def colour(self, label: int) -> str:
        """An object's colour on the canvas, as "#rrggbb"."""
        return f"#{self.colours[label].tobytes().hex()}" if label else _CAMERA_COLOUR

    def name(self, label: int) -> str:
        known = self.project.objects.get(label) if self.project else None
        return known.name if known else f"Object {label}" if label else "Camera"

    def pixel_at(self, world_point: Sequence[float]) -> tuple[float, float]:
        """The (x, y) in the video's pixels of a position in the viewer."""
        *_, y, x = self.layer.world_to_data(world_point)
        return float(x), float(y)

    def close(self) -> None:
        """This may be called in any thread."""
        self._is_closed = True
        self._close_mirror()
        if self.project:
            self.project.close()

    def _close_mirror(self) -> None:
        if self._mirror:
            self._mirror.close()
            self._mirror = None

    def _on_project_changed(self, change: Change) -> None:
        self._edited.emit(change.frames)

    def _on_recoloured(self) -> None:
        self._colours = None
        self.changed.emit(())

    def _on_save_problem(self) -> None:
        if not self._is_closed:
            self.save_state_changed.emit()

    def _show_edit(self, frames: Sequence[int]) -> None:
        if self._is_closed:
            return
        layer = self.layer
        if not layer.data.is_painting and shown_frame(layer, self._viewer.dims.point) in frames:
            layer.refresh(extent=False)
        self.changed.emit(frames)

    def _on_layer_edited(self, frames: range) -> None:
        if self._mirror:
            self._mirror.mark(frames)
        self.changed.emit(frames)
