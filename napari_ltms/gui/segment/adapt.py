"""Adapt to this video: fine-tuning without labels, with its loss drawn as it goes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget

from napari_ltms.gui.dialogs import ask_save_path, suggested_path
from napari_ltms.gui.plots.chart import Chart, Mark, Panel, Series
from napari_ltms.gui.plots.plot import Plot
from napari_ltms.gui.widgets import Button, form, lay_out, spin_box
from napari_ltms.gui.workspace import Workspace
from napari_ltms.models.ltms.config import TrainSettings
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
lazy from napari_ltms.jobs.adapt import train

_TITLE = "Adapt"
_MOST_STEPS = 1_000_000
_AVERAGED_STEPS = 20
_COLOUR = "#3b9bf0"


class AdaptPanel(QWidget):
    adapted = Signal(object)
    """The path of the new weights."""

    def __init__(
        self, workspace: Workspace, chosen: Callable[[], tuple[Clip, SegmentSettings]]
    ) -> None:
        super().__init__()
        self._workspace = workspace
        self._chosen = chosen
        self._losses: dict[int, float] = {}
        tip = "Training steps. Compare the result: adapting does not always help."
        self.steps = spin_box(tip, 1, _MOST_STEPS, TrainSettings().steps)
        self.button = Button(
            "Adapt…",
            "Fine-tune the network on this video's own motion, and save the weights.",
            self._ask,
        )
        drawing = workspace.new_runner(reads_documents=False)
        self.plot = Plot(workspace.viewer, drawing, "The loss. It should fall.")
        self.plot.setFixedHeight(130)
        self.plot.hide()
        lay_out(self, form(("Steps", self.steps), ("", self.button), ("", self.plot)))
        workspace.jobs.progressed.connect(self._add_loss)

    def adapt(self, output: Path) -> None:
        clip, chosen = self._chosen()
        settings = TrainSettings(steps=self.steps.value(), device=chosen.device)

        def work() -> Job[Path]:
            return train([clip], output, settings, weights=chosen.weights, overwrite=True)

        self._losses = {}
        self.plot.show_note("The loss appears here once training starts.")
        self.plot.show()
        self._workspace.run(_TITLE, work, self._finish)

    def _ask(self) -> None:
        with self._workspace.errors_shown():
            suggestion = suggested_path(self._chosen()[0], "-weights.safetensors")
            if output := ask_save_path(self, "Save the adapted weights", suggestion):
                self.adapt(output)

    def _finish(self, output: Path) -> None:
        self.adapted.emit(output)
        self._workspace.say(f"Segment now uses the weights in {output.name}.")

    def _add_loss(self, progress: Progress) -> None:
        if progress.loss is None:
            return
        self._losses[progress.done] = progress.loss
        steps, losses = np.array(sorted(self._losses.items())).T
        window = np.ones(_AVERAGED_STEPS)
        mean = np.convolve(losses, window) / np.convolve(np.ones(len(losses)), window)
        series = (
            Series(steps, losses, _COLOUR, Mark.DOTS),
            Series(steps, mean[: len(steps)], _COLOUR),
        )
        self.plot.show_chart(
            Chart((Panel("Loss", series, holds_zero=False),), "Step", (0, progress.total))
        )
