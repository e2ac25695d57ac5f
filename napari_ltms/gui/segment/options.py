"""The settings of the Segment dock, as forms."""

from pathlib import Path
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, FileEdit, LineEdit, SpinBox, Widget
from qtpy.QtWidgets import QWidget

from napari_ltms.gui.widgets import form, optional_number, quality_choice, tooltip
from napari_ltms.settings import FlowSettings, ModelSettings, SegmentSettings

_DEFAULTS = SegmentSettings()
_FINEST = 2048


def _number(model: Any, name: str, label: str, tip: str) -> SpinBox:
    """A spin box with the default and the bounds that the settings declare."""
    field = model.model_json_schema()["properties"][name]
    bounds = {"min": field["minimum"], "max": field["maximum"]}
    return SpinBox(value=field["default"], label=label, tooltip=tooltip(tip), **bounds)


def _choice(label: str, tip: str, choices: dict[str, str]) -> ComboBox:
    return ComboBox(choices=list(choices.items()), label=label, tooltip=tooltip(tip))


def _file(label: str, tip: str, pattern: str, placeholder: str) -> FileEdit:
    edit = FileEdit(label=label, tooltip=tooltip(tip), filter=pattern, nullable=True)
    edit.choose_btn.text = "…"
    edit.line_edit.min_width = 40
    edit.line_edit.native.setPlaceholderText(placeholder)
    return edit


def _path(edit: FileEdit) -> Path | None:
    text = edit.line_edit.value.strip()
    return Path(text).expanduser() if text else None


class Options:
    def __init__(self) -> None:
        self.quality = quality_choice()
        self.k = _number(
            SegmentSettings,
            "k",
            "Motions (K)",
            "Motions told apart at one time, the camera's included. "
            "It does not limit the number of objects.",
        )
        self.device = _choice("Device", "Where the networks run.", {"Automatic": "auto"})
        self.method = _choice(
            "Method",
            "How motions are told apart: by the trained network, by minimising its loss "
            "directly, or by the GO-VOS graph alone, which finds the one primary object.",
            {"LT-MS network": "ltms", "Direct minimisation": "direct", "GO-VOS": "govos"},
        )
        self.raw = CheckBox(
            text="Raw segments as masks",
            tooltip=tooltip("Keep the K motion segments as they are, parts and parallax included."),
        )
        self.one_go = CheckBox(
            text="In one go",
            tooltip=tooltip("Analyse all the frames at once, not in chunks. It needs more memory."),
        )
        self.weights = _file(
            "Weights", "The network's weights, as Adapt writes them.", "*.safetensors", "Bundled"
        )
        self.flow_method = _choice(
            "Flow method",
            "DIS is quick on any machine. RAFT needs a download, and is slow without a GPU.",
            {"DIS": "dis", "RAFT": "raft"},
        )
        self.raft_weights = _file(
            "RAFT weights", "A local copy of torchvision's RAFT weights.", "*", "Download"
        )
        self.resolution = optional_number(
            "Longer side, in pixels, at which motion is analysed. Masks always have the video's "
            "own size.",
            "Automatic",
            _FINEST,
        )
        self.resolution.setSingleStep(64)
        name_tip = tooltip("A Hugging Face name or a local folder. Used by Best and Refine.")
        self.features = LineEdit(value=_DEFAULTS.models.features, label="DINOv2", tooltip=name_tip)
        self.sam = LineEdit(value=_DEFAULTS.models.sam, label="SAM 2", tooltip=name_tip)

    def advanced_form(self) -> QWidget:
        widgets: list[Widget] = [
            *(self.k, self.device, self.method, self.raw, self.one_go),
            *(self.weights, self.flow_method, self.raft_weights, self.features, self.sam),
        ]
        rows = [("" if isinstance(w, CheckBox) else w.label, w.native) for w in widgets]
        return form(("Resolution", self.resolution), *rows)

    def list_devices(self, devices: list[str]) -> None:
        self.device.choices = [("Automatic", "auto"), *zip(devices, devices, strict=True)]

    def flow_settings(self) -> FlowSettings:
        typed = {"resolution": self.resolution.value()} if self.resolution.value() else {}
        return FlowSettings(
            method=self.flow_method.value, raft_weights=_path(self.raft_weights), **typed
        )

    def show_flow_settings(self, settings: FlowSettings) -> None:
        self.flow_method.value = settings.method
        self.raft_weights.line_edit.value = str(settings.raft_weights or "")
        is_default = settings.resolution == FlowSettings().resolution
        self.resolution.setValue(0 if is_default else settings.resolution)

    def segment_settings(self, **linking: Any) -> SegmentSettings:
        """`linking` holds fields of `LinkSettings`."""
        return SegmentSettings(
            quality=self.quality.value,
            method=self.method.value,
            k=self.k.value,
            device=self.device.value,
            raw=self.raw.value,
            one_go=self.one_go.value,
            weights=_path(self.weights),
            models=ModelSettings(features=self.features.value, sam=self.sam.value),
            **linking,
        )
