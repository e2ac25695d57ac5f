"""What can be exported, with which options, and under what name."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.masks.registry import MASK_FORMATS
from napari_ltms.measure.analysis import DEFAULT_SPACING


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
        )
    }
)


TRAINING_FORMATS = ("yolo", "coco")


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
