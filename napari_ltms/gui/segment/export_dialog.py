"""Choosing what goes into a training set, or into one export of several projects."""

from collections.abc import Callable, Mapping
from pathlib import Path

from napari.utils.history import get_open_history
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QDialog, QFileDialog, QListWidget, QListWidgetItem, QWidget

from napari_ltms.gui.widgets import Button, Choice, check_box, form, lay_out, row, spin_box, tooltip
from napari_ltms.io.limits import MAX_FRAMES
from napari_ltms.jobs.exchange.formats import FORMATS, TRAINING_FORMATS, ExportOptions
from napari_ltms.jobs.exchange.sources import Member
from napari_ltms.jobs.exchange.training_set import YOLO_VAL
from napari_ltms.project.unnamed import SUFFIX

SUGGESTED_EVERY = 10


class ExportDialog(QDialog):
    """`on_export` gets the dialog, and says whether the export has started."""

    def __init__(
        self,
        parent: QWidget,
        open_projects: Mapping[str, Member],
        on_export: Callable[[ExportDialog], bool],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a training set or several projects")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._listed: list[Member] = []
        self.projects = QListWidget()
        self.projects.setToolTip(tooltip("The ticked projects are exported together."))
        self.format = Choice("What to export.", {entry.label: entry for entry in FORMATS.values()})
        self.every = spin_box("Neighbouring frames teach little.", 1, MAX_FRAMES, SUGGESTED_EVERY)
        self.val = spin_box(
            "Whole videos are kept for validation; of a lone video, its last frames.",
            most=90,
            value=round(100 * YOLO_VAL),
        )
        self.val.setSuffix(" %")
        self.confirmed = check_box(
            "Only confirmed frames",
            "Those that you confirmed or imported. A project with none is left out.",
        )
        self.images = check_box("With the images", "A folder to train on, and not one JSON file.")
        self.images.setChecked(True)
        self.polygons = check_box("Polygons", "In place of run-length codes.")
        self._training = form(
            ("One frame in", self.every),
            ("For validation", self.val),
            *(("", box) for box in (self.confirmed, self.images, self.polygons)),
        )
        self.export_button = Button(
            "Export…", "Choose where to write it.", lambda: on_export(self) and self.accept()
        )
        self.export_button.setDefault(True)
        adding = Button("Add projects…", "Saved projects, which need not be open.", self._ask_files)
        buttons = row(Button("Cancel", "Export nothing.", self.reject), self.export_button)
        parts = self.projects, adding, form(("Format", self.format)), self._training, buttons
        lay_out(self, *parts, margins=(10, 10, 10, 10))
        for name, member in open_projects.items():
            self.add(name, member)
        self.format.value = FORMATS["yolo"]
        for signal in (
            self.format.currentIndexChanged,
            self.images.toggled,
            self.projects.itemChanged,
        ):
            signal.connect(self._update)
        self._update()

    def add(self, name: str, member: Member) -> None:
        if all(member.file.resolve() != one.file.resolve() for one in self._listed):
            item = QListWidgetItem(name)
            item.setCheckState(Qt.CheckState.Checked)
            self._listed.append(member)
            self.projects.addItem(item)
            self._update()

    @property
    def members(self) -> list[Member]:
        return [
            member
            for index, member in enumerate(self._listed)
            if self.projects.item(index).checkState() == Qt.CheckState.Checked
        ]

    @property
    def options(self) -> ExportOptions:
        if self.format.value.name not in TRAINING_FORMATS:
            return ExportOptions()
        return ExportOptions(
            every=self.every.value(),
            confirmed=self.confirmed.isChecked(),
            images=self.images.isChecked(),
            polygons=self.polygons.isChecked(),
            val=self.val.value() / 100 if self.val.isEnabled() else None,
        )

    def _ask_files(self) -> None:
        start, kind = get_open_history()[0], f"Projects (*{SUFFIX})"
        for name in QFileDialog.getOpenFileNames(self, "Add projects", start, kind)[0]:
            self.add(name, Member(Path(name)))

    def _update(self) -> None:
        name = self.format.value.name
        self._training.setVisible(name in TRAINING_FORMATS)
        self.images.setVisible(name == "coco")
        self.polygons.setVisible(name == "coco")
        self.val.setEnabled(name == "yolo" or self.images.isChecked())
        self.export_button.set_missing(None if self.members else "Add a project, or tick one.")
