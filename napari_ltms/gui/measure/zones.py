"""A project's zones as a list of names and a Shapes layer. An edit of any one shows in the rest."""

from collections.abc import Iterable
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from napari.layers import Shapes
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QListWidget, QListWidgetItem
from superqt.utils import signals_blocked

from napari_ltms.gui.layers.region import outline
from napari_ltms.gui.measure.drawing import COLOUR, lay_over, new_shapes, start_drawing
from napari_ltms.gui.measure.panel import ProjectPanel, measurable
from napari_ltms.gui.widgets import Button, delay_timer, lay_out, row, tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.zones import set_zones, zones_of
from napari_ltms.settings import Polygon

_TOOLS = frozendict(Rectangle="add_rectangle", Ellipse="add_ellipse", Polygon="add_polygon")
_LIST_HEIGHT = 76


class ZonesPanel(ProjectPanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.layer: Shapes | None = None
        self._zones: dict[str, Polygon] = {}
        self._in_layer: dict[str, Polygon] = {}
        self._is_filling = False
        self.names = QListWidget(maximumHeight=_LIST_HEIGHT)
        self.names.setToolTip(tooltip("Double-click a zone to name it."))
        self.names.itemChanged.connect(self._rename)
        self.tools = {
            text: Button(text, f"Draw a zone as a {text.lower()}.", partial(self._draw, mode))
            for text, mode in _TOOLS.items()
        }
        self.remove_button = Button("Remove", "Remove the zone chosen in the list.", self._remove)
        # napari announces a shape before it has finished with it.
        self._timer = delay_timer(self, 0, self._take_shapes)
        lay_out(self, row(*self.tools.values(), self.remove_button), self.names)
        self._document = workspace.document

    def show_project(self) -> None:
        document, layers = measurable(self.workspace), self.workspace.viewer.layers
        if document is not self._document:
            if self.layer in layers:
                layers.remove(self.layer)
            self._document, self.layer = document, None
        before, self._zones = self._zones, zones_of(document.analysed) if document else {}
        if [self.names.item(row).text() for row in range(self.names.count())] != list(self._zones):
            with signals_blocked(self.names):
                self.names.clear()
                for name in self._zones:
                    item = QListWidgetItem(name, self.names)
                    item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                self.names.setCurrentRow(len(self._zones) - 1)
        self.remove_button.set_missing(None if self._zones else "There are no zones.")
        if document and (self.layer in layers or (self._zones and self._zones != before)):
            lay_over(self._shown_layer(), document)
            self._fill_layer()

    def _shown_layer(self) -> Shapes:
        assert self._document
        if self.layer is None or self.layer not in self.workspace.viewer.layers:
            text = {"string": "{name}", "color": COLOUR, "size": 10}
            features = {"name": np.zeros(0, object)}
            options = {"features": features, "feature_defaults": {"name": ""}, "text": text}
            self.layer, self._in_layer = new_shapes(self._document, "Zones", **options), {}
            self.layer.events.data.connect(self._on_drawn)
            self.workspace.derived.add(self.layer, self._document)
            self._fill_layer()
        return self.layer

    def _fill_layer(self) -> None:
        layer, zones = self.layer, self._zones
        assert layer
        if list(zones.items()) == list(self._in_layer.items()):
            return
        self._is_filling = True
        if list(zones.values()) != list(self._in_layer.values()) or len(zones) != layer.nshapes:
            layer.selected_data = set()
            layer.data = []
            layer.add([np.fliplr(zone) for zone in zones.values()], shape_type="polygon")
        self._name_shapes(zones)
        self._is_filling, self._in_layer = False, zones

    def _name_shapes(self, names: Iterable[str]) -> None:
        assert self.layer
        self.layer.features = {"name": np.array(list(names), object)}
        self.layer.feature_defaults = {"name": ""}
        self.layer.refresh_text()

    def _draw(self, mode: str) -> None:
        self.show_project()
        start_drawing(self.workspace.viewer, self._shown_layer(), mode)

    def _on_drawn(self, event: Any) -> None:
        if not self._is_filling and event.action in ("added", "changed", "removed"):
            self._timer.start()

    def _take_shapes(self) -> None:
        zones: dict[str, Polygon] = {}
        layer, names = self.layer, []
        if layer is None:
            return
        given = layer.features["name"].tolist()
        unused = (name for number in count(1) if (name := f"zone{number}") not in given)
        outlines = map(outline, layer.data, layer.shape_type, strict=True)
        for name, corners in zip(given, outlines, strict=True):
            # A new shape comes with the name of the one that was selected.
            name = "" if corners is None else next(unused) if name in ("", *zones) else name
            names.append(name)
            if corners is not None:
                zones[name] = tuple((x, y) for y, x in corners.astype(float).round(2).tolist())
        self._name_shapes(names)
        self._in_layer = zones
        self.edit(partial(set_zones, shapes=zones))

    def _rename(self) -> None:
        names = [self.names.item(row).text() for row in range(self.names.count())]
        self.edit(partial(set_zones, shapes=list(zip(names, self._zones.values(), strict=True))))

    def _remove(self) -> None:
        chosen = self.names.currentRow()
        kept = [zone for row, zone in enumerate(self._zones.items()) if row != chosen]
        self.edit(partial(set_zones, shapes=kept))
