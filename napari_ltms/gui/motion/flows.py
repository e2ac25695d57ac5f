"""The Reconstructed flows dock."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from napari.viewer import Viewer

from napari_ltms.gui.document import Document
from napari_ltms.gui.exporting import ask_export
from napari_ltms.gui.jobs import describe_progress
from napari_ltms.gui.layers.derived import FlowPart, reconstruction_layer
from napari_ltms.gui.layers.masks import show_outlines
from napari_ltms.gui.legend import wheel_label
from napari_ltms.gui.motion.dock import MotionDock
from napari_ltms.gui.motion.picker import shown_objects
from napari_ltms.gui.plots.tiles import Tile, Tiles
from napari_ltms.gui.widgets import Choice, MenuButton, Text, row
from napari_ltms.jobs.exchange.formats import ExportOptions
from napari_ltms.measure.analysis import CAMERA, Reconstruction
from napari_ltms.progress import Job, Progress
from napari_ltms.video.wheel import colour_flow, colour_limit

_PAUSE_MS = 80
"""While the slider moves faster than this the pictures wait, so that it stays smooth."""
_VEIL, _VEIL_OPACITY = 150, 0.8
"""A model's flow is drawn over the whole frame, but under a grey veil outside its object."""


@dataclass(frozen=True)
class _Pictures:
    tiles: list[Tile]
    parts: list[FlowPart]
    limit: float


class FlowsDock(MotionDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, _PAUSE_MS)
        self.model = Choice(
            "Each frame's own fit, the spline through them all, or the model linear in time.",
            {"Per frame": "frame", "Spline": "spline", "Linear": "linear"},
        )
        self.summary = Text()
        self.summary.setWordWrap(False)
        self.add_button = MenuButton("Add as layer", "Show one of these flows on the canvas.")
        self.save_button = MenuButton("Save", "Save the models and these flows as NumPy arrays.")
        self.save_button.add("This frame…", partial(self._ask_save, whole=False))
        self.save_button.add("All frames…", partial(self._ask_save, whole=True))
        self.tiles = Tiles(
            "The composite takes each pixel from its own object's model. "
            "The residual is what it leaves unexplained."
        )
        controls = [self.model, self.spacing, wheel_label(24), self.summary]
        self.arrange(controls, row(self.add_button, self.save_button), self.tiles)
        self.model.currentIndexChanged.connect(self._on_model_chosen)
        self.workspace.frame_changed.connect(self.postpone)
        self.runner.progressed.connect(self._show_progress)
        self._on_model_chosen()
        self.show_note("")

    def work_for(self, document: Document) -> Callable[[], Job[_Pictures]]:
        chosen, frame = self.workspace.chosen, self.workspace.frame
        get_analysis = document.analysis()
        model, spacing = self.model.value, self.spacing.value()

        def work() -> Job[_Pictures]:
            analysis = yield from get_analysis
            if model != "frame":
                yield from analysis.update()
            flows = analysis.reconstruct(frame, model, spacing)
            present = [label for label in flows.parameters if label != CAMERA]
            labels = shown_objects(analysis.project, chosen, among=present)
            labels = [one for one in dict.fromkeys([CAMERA, *labels]) if one in flows.parameters]
            parts = [
                FlowPart(kind.capitalize(), kind) for kind in ("measured", "composite", "residual")
            ]
            parts += [FlowPart(document.name(label), label) for label in labels]
            limit = colour_limit(flows.measured)
            tiles = [_tile(document, flows, part, limit) for part in parts]
            tiles[0] = replace(tiles[0], caption=f"Measured, frame {frame}")
            errors = np.linalg.norm(flows.residual, axis=-1)
            if (known := errors[np.isfinite(errors)]).size:
                tiles[2] = replace(tiles[2], caption=f"Residual, mean {known.mean():.2f}")
            return _Pictures(tiles, parts, limit)

        return work

    def show_result(self, result: _Pictures) -> None:
        self.tiles.show_tiles(result.tiles)
        self.summary.setText(f"{result.limit:g} px/frame at the rim")
        self.add_button.set_missing(None)
        self.save_button.set_missing(None)
        self.add_button.menu().clear()
        for part in result.parts:
            self.add_button.add(part.name, partial(self._add_layer, part, result.limit))

    def show_note(self, note: str) -> None:
        self.tiles.show_note(note)
        self.summary.setText("")
        for button in (self.add_button, self.save_button):
            button.set_missing("There are no flows yet.")

    def _ask_save(self, whole: bool) -> None:
        frames = None if whole else range(self.workspace.frame, self.workspace.frame + 1)
        options = ExportOptions(spacing=self.spacing.value(), model=self.model.value, frames=frames)
        ask_export(self, self.workspace, "arrays", options)

    def _on_model_chosen(self) -> None:
        self.spacing.setVisible(self.model.value == "spline")
        self.start_afresh()

    def _show_progress(self, progress: Progress) -> None:
        if progress.done < progress.total:
            self.summary.setText(describe_progress(progress))

    def _add_layer(self, part: FlowPart, limit: float) -> None:
        document = self.workspace.document
        assert document
        model, spacing = self.model.value, self.spacing.value()
        layer = reconstruction_layer(document, part, model, spacing, limit)
        self.workspace.derived.add(layer, document)
        show_outlines(document.layer, True)  # filled masks would tint the flow


def _tile(document: Document, flows: Reconstruction, part: FlowPart, limit: float) -> Tile:
    pixels = colour_flow(part.of(flows), limit)
    if isinstance(part.key, str):
        return Tile(part.name, pixels)
    veiled = (_VEIL_OPACITY * _VEIL + (1 - _VEIL_OPACITY) * np.arange(256)).astype(np.uint8)
    pixels = np.where((flows.labels == part.key)[..., None], pixels, veiled[pixels])
    return Tile(part.name, pixels, document.colour(part.key))
