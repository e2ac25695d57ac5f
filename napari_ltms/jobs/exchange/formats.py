"""What can be exported, with which options, and under what name."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.masks.registry import MASK_FORMATS
from napari_ltms.measure.analysis import DEFAULT_SPACING
from napari_ltms.project.zones import Zones
from napari_ltms.settings import Model


@dataclass(frozen=True)
class ExportFormat:
    name: str
    label: str
    suffix: str
    """Empty for a plain folder."""


FORMATS = frozendict(
    {
        entry.name: entry
        for entry in (
            *(ExportFormat(name, one.label, one.suffix) for name, one in MASK_FORMATS.items()),
            ExportFormat("yolo", "YOLO training set", ""),
            ExportFormat("overlay", "Overlay video", ".mp4"),
            ExportFormat("flow", "Flow (.flo files)", ""),
            ExportFormat("motion", "Motion parameters (CSV)", ".csv"),
            ExportFormat("control-points", "Spline control points (CSV)", ".csv"),
            ExportFormat("tracks", "Tracks (CSV)", ".csv"),
            ExportFormat("summary", "Summary of each object (CSV)", ".csv"),
            ExportFormat("movement", "Tracks for movement (CSV)", ".csv"),
            ExportFormat("paths", "Figure of the paths", ".png"),
            ExportFormat("occupancy", "Occupancy heat map", ".png"),
            ExportFormat("arrays", "Motion models and flows (NumPy)", ""),
        )
    }
)


TRAINING_FORMATS = ("yolo", "coco")
FIGURES = ("paths", "occupancy")
FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_ONLY_FOR = frozendict(
    zones=("--zone", ("summary", *FIGURES)),
    moving_above=("--moving-above", ("summary",)),
    masks_only=("--masks-only", ("tracks",)),
    model=("--model", ("arrays",)),
)


@dataclass(frozen=True)
class ExportOptions:
    renumber: bool = False
    """Give the objects of a mask format ids from 1 up."""
    spacing: int = DEFAULT_SPACING
    """Frames between the control points of the tables' splines."""
    every: int = 1
    """Of `yolo` and `coco`, like the next four: take one frame in this many."""
    confirmed: bool = False
    """Take only the frames that a person confirmed or imported."""
    images: bool = False
    """Write the frames too. `yolo` always does."""
    polygons: bool = False
    """In place of run-length codes. `yolo` has nothing else."""
    val: float | None = None
    """The share of the videos that is kept for validation."""
    colours: NDArray[np.uint8] | None = None
    """Of the overlay: a row of RGB for each id."""
    zones: Zones = field(default_factory=dict)
    """In addition to the project's own."""
    moving_above: float | None = None
    """The speed, in the summary's units, from which an object counts as moving."""
    masks_only: bool = False
    """Leave out of the tracks what needs the video."""
    model: Model = "frame"
    frames: range | None = None
    """Of `arrays`, like `model`: the flows to write."""

    def is_training_set(self, format: str) -> bool:
        return format == "yolo" or (format == "coco" and self.images)

    def check(self, format: str) -> None:
        if self.spacing < 1:
            raise LtmsError(f"Control points are at least one frame apart, not {self.spacing}.")
        check_format(format, FORMATS)
        if self.renumber and format not in MASK_FORMATS:
            raise LtmsError(f"Only masks can be renumbered, not '{format}'.")
        if self.every < 1:
            raise LtmsError(f"--every is at least 1, not {self.every}.")
        if self.val is not None and not 0 <= self.val < 1:
            raise LtmsError(f"--val is a share from 0 to below 1, such as 0.2, not {self.val}.")
        for name in ("every", "confirmed", "images", "polygons", "val"):
            if format not in TRAINING_FORMATS and getattr(self, name) != getattr(PLAIN, name):
                raise LtmsError(f"--{name} is for the formats yolo and coco, not '{format}'.")
        for name, (flag, formats) in _ONLY_FOR.items():
            if format not in formats and getattr(self, name) != getattr(PLAIN, name):
                raise LtmsError(f"{flag} is for {', '.join(formats)}, not '{format}'.")
        if self.model not in get_args(Model):
            raise LtmsError(f"The model '{self.model}' is none of {', '.join(get_args(Model))}.")
        if self.val and not self.is_training_set(format):
            raise LtmsError("--val splits a training set. Add --images.")


PLAIN = ExportOptions()


def check_format(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise LtmsError(f"Unknown format '{name}'. Choose from: {', '.join(known)}.")


def output_path(path: PathLike, format: str, as_folder: bool = False) -> Path:
    """A name with no extension gets the format's, by which it is known again."""
    path, own = Path(path).expanduser(), "" if as_folder else FORMATS[format].suffix
    if not path.suffix[1:2].isalpha():
        return path if path.is_dir() else Path(f"{path}{own}")
    suffix = path.suffix.lower()
    meant = [name for name, one in FORMATS.items() if one.suffix == suffix]
    if meant and suffix != own and (own, suffix) != (".csv", ".txt"):
        if as_folder:
            raise FileError(path, "is a file's name, but this export is a folder.")
        writes = f"a {own} file" if own else "a folder"
        cause = f"'{format}' writes {writes}. For this name, use --format {' or '.join(meant)}."
        raise FileError(path, cause)
    return path
