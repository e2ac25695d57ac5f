"""A document's tracks and lineage as a napari Tracks layer that follows edits."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Tracks
from numpy.typing import NDArray
from qtpy.QtCore import QObject

from napari_ltms.gui.document import Document
from napari_ltms.gui.widgets import delay_timer
from napari_ltms.gui.workspace import Workspace
from napari_ltms.measure.positions import Positions
from napari_ltms.progress import Job

_REFRESH_MS = 400

type Lineage = dict[int, list[int]]


class TracksView(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace = workspace
        self._runner = workspace.new_runner()
        self._timer = delay_timer(self, _REFRESH_MS, self._follow_edits)
        workspace.labels_changed.connect(self._outdate)
        workspace.jobs.busy_changed.connect(self._outdate)

    @classmethod
    def of(cls, workspace: Workspace) -> TracksView:
        return workspace.findChild(cls) or cls(workspace)

    def add(self) -> None:
        document = self._workspace.document
        assert document
        assert document.positions
        work = partial(_tracks, document.positions, document.placement.gap)
        self._runner.start(work, partial(self._show, document))

    def _layer(self, document: Document | None) -> Tracks | None:
        workspace = self._workspace
        own = workspace.derived.of(document) if document else []
        layers = (one for one in own if isinstance(one, Tracks) and one in workspace.viewer.layers)
        return next(layers, None)

    def _outdate(self) -> None:
        if self._layer(self._workspace.document):
            self._timer.start()

    def _follow_edits(self) -> None:
        if self._layer(self._workspace.document) and not self._workspace.jobs.busy:
            self.add()

    def _show(self, document: Document, found: tuple[NDArray[Any], Lineage]) -> None:
        (points, lineage), layer = found, self._layer(document)
        if not len(points):  # which napari cannot draw
            if layer:
                self._workspace.derived.remove(document, layer.name)
        elif layer is None:
            layer = Tracks(
                points,
                graph=lineage,
                name="Tracks",
                colormaps_dict={"track_id": _MaskColours(document)},
                blending="translucent",
                **document.placement.options(),
            )
            self._workspace.derived.add(layer, document)
        elif lineage != layer.graph or not np.array_equal(points, layer.data):
            layer.data = points
            layer.graph = lineage


class _MaskColours:
    """Stands for a colormap, of which a Tracks layer uses only `map`."""

    def __init__(self, document: Document) -> None:
        self._colours = np.column_stack([document.colours / 255, np.ones(len(document.colours))])

    def map(self, ids: NDArray[Any]) -> NDArray[Any]:
        return self._colours[np.asarray(ids, np.intp)]


def _tracks(positions: Positions, gap: int) -> Job[tuple[NDArray[Any], Lineage]]:
    """Rows of id, frame, `gap` zeros, y and x; and each daughter's mother."""
    rows = yield from positions.snapshot().everywhere()
    planes = np.zeros((len(rows), gap))
    points = np.column_stack([rows["id"], rows["frame"], planes, rows["centre"][:, ::-1]])
    ids, objects = set(np.unique(rows["id"]).tolist()), positions.project.objects.values()
    return points, {one.id: [one.parent] for one in objects if {one.id, one.parent} <= ids}
